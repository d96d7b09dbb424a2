// Finds the last writer of each position, with a hash table of writers that their positions key.
// Which slot a position gets depends on timing, but the writer that ends up in it does not.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"

namespace ingot::kernel {

/// A slot holds its writer plus one.
inline constexpr u64 free_slot = 0;

/// Runs of this many neighbouring positions get neighbouring slots, so that the threads which take
/// a row of an array share their cache lines.
inline constexpr u64 run_of_slots = 32;

/// One multiplication would crowd the positions of some strides together, so its bits are mixed.
INGOT_INLINE u64 first_slot(i64 position, i64 slot_bits) {
  constexpr u64 golden_fraction = 0x9e3779b97f4a7c15;
  const u64 product = static_cast<u64>(position) / run_of_slots * golden_fraction;
  const u64 start = (product ^ product >> 32) * golden_fraction >> (64 - slot_bits);
  return (start + static_cast<u64>(position) % run_of_slots) & ((u64{1} << slot_bits) - 1);
}

/// The step clears the run that is in the way. It is odd, and so comes to every slot.
INGOT_INLINE u64 next_slot(u64 slot, i64 slot_bits) {
  return (slot + run_of_slots + 1) & ((u64{1} << slot_bits) - 1);
}

INGOT_INLINE void free_slots(u64* table, i64 slot_bits) {
  store(table + number_of_thread(), free_slot, number_of_thread() < i64{1} << slot_bits);
}

INGOT_INLINE void claim_slots(u64* table, i64 slot_bits, const i64* positions, i64 size) {
  const i64 writer = number_of_thread();
  if (writer >= size) return;
  const i64 position = load(positions + writer);
  const u64 claim = static_cast<u64>(writer) + 1;
  for (u64 slot = first_slot(position, slot_bits);; slot = next_slot(slot, slot_bits)) {
    const u64 held = atomicCAS(table + slot, free_slot, claim);
    if (held == free_slot) return;
    if (load(positions + (held - 1)) != position) continue;
    if (held < claim) atomicMax(table + slot, claim);
    return;
  }
}

INGOT_INLINE void find_last_writers(i64* out, const u64* table, i64 slot_bits, const i64* positions,
                                    i64 size) {
  const i64 writer = number_of_thread();
  if (writer >= size) return;
  const i64 position = load(positions + writer);
  for (u64 slot = first_slot(position, slot_bits);; slot = next_slot(slot, slot_bits)) {
    const auto last = static_cast<i64>(load(table + slot) - 1);
    if (load(positions + last) == position) return store(out + writer, last);
  }
}

}  // namespace ingot::kernel
