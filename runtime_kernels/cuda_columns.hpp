// Merging the totals that many blocks each keep for the same columns.
#pragma once

#include "runtime_kernels/cuda_reduce.hpp"

namespace ingot::kernel {

/// Blocks merge in groups, up a tree: the last of a group to arrive merges it in a fixed order, and
/// goes on. One block alone would take too long, since each brings a whole row of totals.
template <int threads>
class BlockTree {
 public:
  INGOT_INLINE explicit BlockTree(int blocks) : place_(blockIdx.x), count_(blocks) {}

  INGOT_INLINE bool is_at_root() const { return count_ == 1; }

  INGOT_INLINE void climb() {
    place_ /= fan_in;
    count_ = (count_ + fan_in - 1) / fan_in;
    first_counter_ += count_;
    spacing_ *= fan_in;
  }

  template <int lanes, class State>
  INGOT_INLINE void publish(const State (&states)[lanes], char* partials) const {
    INGOT_UNROLL for (int lane = 0; lane < lanes; ++lane) {
      *slot<State, lanes>(partials, place_, lane) = StateWords<State>::of(states[lane]);
    }
  }

  INGOT_INLINE bool is_last_of_group(u32* counters) const {
    return is_last_block(counters + first_counter_ + place_ / fan_in, end() - begin());
  }

  template <class Accumulator, int lanes, class State>
  INGOT_INLINE void collect(State (&states)[lanes], char* partials) const {
    // Several blocks' loads at once, since the rest of the GPU is waiting for this one.
    constexpr int batch = lanes * StateWords<State>::count > 16 ? 2 : 4;
    reset<Accumulator>(states);
    INGOT_ROLLED for (int place = begin(); place < end(); place += batch) {
      State fetched[batch * lanes];
      INGOT_UNROLL for (int i = 0; i < batch * lanes; ++i) {
        const int from = place + i / lanes;
        fetched[i] = from < end() ? slot<State, lanes>(partials, from, i % lanes)->fetch()
                                  : Accumulator::identity();
      }
      INGOT_UNROLL for (int i = 0; i < batch * lanes; ++i) {
        states[i % lanes] = Accumulator::merge(states[i % lanes], fetched[i]);
      }
    }
  }

 private:
  static constexpr int fan_in = 8;

  INGOT_INLINE int begin() const { return place_ / fan_in * fan_in; }
  INGOT_INLINE int end() const { return begin() + fan_in < count_ ? begin() + fan_in : count_; }

  /// A group's totals take the place of its first member's.
  template <class State, int lanes>
  INGOT_INLINE StateWords<State>* slot(char* partials, int place, int lane) const {
    StateWords<State>* of_block =
        reinterpret_cast<StateWords<State>*>(partials) + i64{place * spacing_} * lanes * threads;
    return of_block + threadIdx.x + lane * threads;
  }

  int place_;
  int count_;
  int spacing_ = 1;
  int first_counter_ = 0;
};

}  // namespace ingot::kernel
