// Merging accumulators across the threads of a block, and across blocks. The order of merges
// depends on the mapping alone, and every thread of a row ends with the very same bits.
#pragma once

#include "runtime_kernels/accumulators.hpp"

namespace ingot::kernel {

inline constexpr int warp_size = 32;

template <class Accumulator, int lanes, class State>
INGOT_INLINE void reset(State (&states)[lanes]) {
  INGOT_UNROLL for (State& state : states) state = Accumulator::identity();
}

/// Merges `batch` into `totals`, and leaves it empty.
template <class Accumulator, int lanes, class State>
INGOT_INLINE void drain(State (&totals)[lanes], State (&batch)[lanes]) {
  INGOT_UNROLL for (int lane = 0; lane < lanes; ++lane) {
    totals[lane] = Accumulator::merge(totals[lane], batch[lane]);
  }
  reset<Accumulator>(batch);
}

/// A state as the 32-bit words that shuffles and uncached loads move.
template <class State>
struct StateWords {
  static constexpr int count = (sizeof(State) + 3) / 4;
  u32 words[count];

  static INGOT_INLINE StateWords of(State state) {
    StateWords result{};
    INGOT_LIBC(memcpy)(result.words, &state, sizeof(State));
    return result;
  }

  INGOT_INLINE State state() const {
    State result;
    INGOT_LIBC(memcpy)(&result, words, sizeof(State));
    return result;
  }

  /// The same, of words in global memory that another block wrote.
  INGOT_INLINE State fetch() const {
    StateWords fetched;
    INGOT_UNROLL for (int word = 0; word < count; ++word) fetched.words[word] =
        __ldcg(words + word);
    return fetched.state();
  }
};

/// The state that thread `lane` of this warp holds.
template <class State>
INGOT_INLINE State shuffle(State state, int lane) {
  auto moved = StateWords<State>::of(state);
  INGOT_UNROLL for (u32& word : moved.words) word = __shfl_sync(0xffffffffU, word, lane, warp_size);
  return moved.state();
}

/// Merges among the `threads` threads of a warp that are `stride` apart.
template <class Accumulator, int threads, int stride, class State>
INGOT_INLINE State merge_in_warp(State state) {
  if constexpr (threads > 1 && requires { typename Accumulator::InOneUnit; }) {
    // Agreeing on a unit first scales each state once, and not at every merge.
    auto unit = Accumulator::unit_of(state);
    unit =
        unit.with_code(merge_in_warp<Maximum<u32>, threads, stride>(static_cast<u32>(unit.code())));
    const auto own = Accumulator::in(unit, state);
    state = Accumulator::with_unit(
        unit, merge_in_warp<typename Accumulator::InOneUnit, threads, stride>(own));
  } else if constexpr (threads > 1) {
    const int lane = threadIdx.x % warp_size;
    INGOT_UNROLL for (int distance = threads / 2 * stride; distance >= stride; distance /= 2) {
      state = Accumulator::merge(state, shuffle(state, lane ^ distance));
    }
    // A merge need not commute exactly, so all take the first thread's result.
    state = shuffle(state, lane & ~((threads - 1) * stride));
  }
  return state;
}

/// Increments `counter`, wrapping after `last`, as a release and an acquire across the GPU.
INGOT_INLINE u32 count_in(u32* counter, u32 last) {
#if INGOT_SM >= 70
  u32 before;
  asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(counter), "r"(last)
               : "memory");
#else
  __threadfence();
  const u32 before = atomicInc(counter, last);
  __threadfence();
#endif
  return before;
}

/// Whether all the other `blocks` that share `counter` have been here. It wraps back to zero.
INGOT_INLINE bool is_last_block(u32* counter, int blocks) {
  __shared__ bool is_last;
  // The barriers extend the one thread's release and acquire to its whole block.
  __syncthreads();
  if (threadIdx.x == 0) is_last = count_in(counter, blocks - 1) == static_cast<u32>(blocks - 1);
  __syncthreads();
  return is_last;
}

/// In a block of `block` threads, `threads` that are `stride` apart share a row. All are powers
/// of 2.
template <int block, int threads, int stride>
struct RowThreads {
  static constexpr int per_warp = stride >= warp_size ? 1 : warp_size / stride;
  static constexpr int in_warp = threads < per_warp ? threads : per_warp;
  /// The warps that a row's threads lie in.
  static constexpr int warps = threads / in_warp;
  /// Room for the widest state, from one thread of each row in each warp.
  static constexpr int slots = block / in_warp;
  static constexpr int scratch_words = 8 * slots;

  static INGOT_INLINE int rank() { return threadIdx.x / stride % threads; }

  static INGOT_INLINE u32* scratch() {
    __shared__ u32 words[scratch_words];
    return words;
  }

  template <class Accumulator, int lanes, class State>
  static INGOT_INLINE void merge(State (&states)[lanes]) {
    INGOT_UNROLL for (State& state : states) {
      state = merge_in_warp<Accumulator, in_warp, stride>(state);
    }
    if constexpr (warps > 1) {
      constexpr int batch = 8 / StateWords<State>::count;
      INGOT_UNROLL for (int first = 0; first < lanes; first += batch) {
        merge_warps<Accumulator, batch>(states + first, lanes - first);
      }
    }
  }

  /// Leaves this block's partial results where collect() finds them.
  template <int lanes, class State>
  static INGOT_INLINE void publish(const State (&states)[lanes], char* partials, int split) {
    if (rank() != 0) return;
    INGOT_UNROLL for (int lane = 0; lane < lanes; ++lane) {
      *partial<State, lanes>(partials, split, lane) = StateWords<State>::of(states[lane]);
    }
  }

  /// Leaves each thread with a share of the published results, for merge() to finish.
  template <class Accumulator, int lanes, class State>
  static INGOT_INLINE void collect(State (&states)[lanes], char* partials, int splits) {
    const auto fetch = [&](int split, int lane) {
      if (split >= splits) return Accumulator::identity();
      return partial<State, lanes>(partials, split, lane)->fetch();
    };
    // Nothing waits for these first loads here, so those of sibling reductions overlap.
    INGOT_UNROLL for (int lane = 0; lane < lanes; ++lane) states[lane] = fetch(rank(), lane);
    // Several loads at once, since the rest of the GPU is waiting for this block.
    constexpr int words = lanes * StateWords<State>::count;
    constexpr int batch = words > 8 ? 1 : words > 2 ? 2 : 4;
    INGOT_ROLLED for (int split = rank() + threads; split < splits; split += batch * threads) {
      State fetched[batch * lanes];
      INGOT_UNROLL for (int i = 0; i < batch * lanes; ++i) {
        fetched[i] = fetch(split + i / lanes * threads, i % lanes);
      }
      INGOT_UNROLL for (int i = 0; i < batch * lanes; ++i) {
        states[i % lanes] = Accumulator::merge(states[i % lanes], fetched[i]);
      }
    }
  }

 private:
  static constexpr int rows = block / threads;

  /// Among the block's rows.
  static INGOT_INLINE int row() {
    return threadIdx.x / (stride * threads) * stride + threadIdx.x % stride;
  }

  template <class State, int lanes>
  static INGOT_INLINE StateWords<State>* partial(char* partials, int split, int lane) {
    return reinterpret_cast<StateWords<State>*>(partials) + (split * lanes + lane) * rows + row();
  }

  template <class Accumulator, int batch, class State>
  static INGOT_INLINE void merge_warps(State* states, int count) {
    const auto slot = [](int lane, int warp) {
      return reinterpret_cast<StateWords<State>*>(scratch()) + lane * slots + warp * rows + row();
    };
    __syncthreads();
    INGOT_UNROLL for (int lane = 0; lane < batch; ++lane) {
      if (lane >= count || rank() % in_warp != 0) continue;
      *slot(lane, rank() / in_warp) = StateWords<State>::of(states[lane]);
    }
    __syncthreads();
    constexpr int mergers = warps < in_warp ? warps : in_warp;
    // A barrier costs as much as a few cheap merges, so the tree stops short for narrow states.
    constexpr int most_left = mergers * (StateWords<State>::count == 1 ? 16 : 2);
    constexpr int left = warps < most_left ? warps : most_left;
    INGOT_ROLLED for (int half = warps / 2; half >= left; half /= 2) {
      INGOT_UNROLL for (int lane = 0; lane < batch; ++lane) {
        if (lane >= count || rank() >= half) continue;
        *slot(lane, rank()) = StateWords<State>::of(
            Accumulator::merge(slot(lane, rank())->state(), slot(lane, rank() + half)->state()));
      }
      __syncthreads();
    }
    // Each warp merges what is left for itself, which spares another barrier.
    INGOT_UNROLL for (int lane = 0; lane < batch; ++lane) {
      if (lane >= count) continue;
      State state = slot(lane, rank() % mergers)->state();
      INGOT_UNROLL for (int warp = mergers; warp < left; warp += mergers) {
        state = Accumulator::merge(state, slot(lane, warp + rank() % mergers)->state());
      }
      states[lane] = merge_in_warp<Accumulator, mergers, stride>(state);
    }
  }
};

}  // namespace ingot::kernel
