// How the tiles of a single-pass scan learn the total of the tiles before them.
//
// Each tile publishes its total as a leaf of a tree with 32 children to a node, and the last tile
// under a node publishes that node. What precedes a tile is then at most 31 nodes on each level:
// one load for a warp. Unlike a look-back that stops at whichever prefix is ready, this merges in
// an order that timing cannot change, and no tile waits on a chain longer than the tree is high.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/cuda_reduce.hpp"

namespace ingot::kernel {

INGOT_INLINE void clear_slots(u64* slots, i64 count) {
  const i64 slot = number_of_thread();
  if (slot < count) slots[slot] = 0;
}

/// Whole warps call its methods. A node holds what it carries into the element after it, so a
/// reader skips the nodes that end before `first_tile`, the tile in which its row starts.
template <class Accumulator>
class TileTree {
 public:
  using State = typename Accumulator::State;
  static constexpr int level_bits = 5;
  /// Enough for the largest grid.
  static constexpr int levels = 7;

  /// `slots` start as zeros. Tiles must start to run in the order of their numbers.
  INGOT_INLINE TileTree(u64* slots, u32 tile) : slots_(slots), tile_(tile) {}

  /// The total of the earlier siblings of this tile's ancestor on `level`. It waits for them.
  INGOT_INLINE State earlier_siblings(int level, u32 first_tile) const {
    const u32 own = tile_ >> level * level_bits;
    const u32 sibling = own - own % warp_size + threadIdx.x % warp_size;
    State state = Accumulator::identity();
    if (sibling < own && sibling >= first_tile >> level * level_bits) state = await(level, sibling);
    return merge_in_warp<Accumulator, warp_size, 1>(state);
  }

  /// Publishes the tile's leaf, and every node that the tile completes.
  INGOT_INLINE void publish(State total, u32 first_tile) const {
    for (int level = 0;; ++level) {
      const u32 own = tile_ >> level * level_bits;
      if (threadIdx.x % warp_size == 0) put(level, own, total);
      if (own % warp_size != warp_size - 1) return;
      total = Accumulator::merge(earlier_siblings(level, first_tile), total);
    }
  }

 private:
  using Words = StateWords<State>;
  /// Each word of a state shares a slot with this flag, so that no fence is needed between them.
  static constexpr u64 is_ready = u64{1} << 32;

  INGOT_INLINE volatile u64* slots_of(int level, u32 node) const {
    for (int lower = 0; lower < level; ++lower) node += gridDim.x >> lower * level_bits;
    return slots_ + u64{node} * Words::count;
  }

  INGOT_INLINE void put(int level, u32 node, State state) const {
    volatile u64* slots = slots_of(level, node);
    const Words given = Words::of(state);
    INGOT_UNROLL for (int i = 0; i < Words::count; ++i) slots[i] = is_ready | given.words[i];
  }

  INGOT_INLINE State await(int level, u32 node) const {
    const volatile u64* slots = slots_of(level, node);
    while (true) {
      Words found;
      u64 flags = is_ready;
      INGOT_UNROLL for (int i = 0; i < Words::count; ++i) {
        const u64 slot = slots[i];
        found.words[i] = static_cast<u32>(slot);
        flags &= slot;
      }
      if (flags != 0) return found.state();
#if INGOT_SM >= 70
      __nanosleep(100);  // Hundreds of blocks poll the same few cache lines.
#endif
    }
  }

  u64* slots_;
  u32 tile_;
};

}  // namespace ingot::kernel
