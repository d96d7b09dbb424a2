// The operations behind random draws. Philox4x32-10 is from Salmon, Moraes, Dror and Shaw,
// "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
#pragma once

#include "runtime_kernels/traits.hpp"

namespace ingot::kernel {

/// Four 32-bit words, the first in the lowest bits.
struct PhiloxBlock {
  u64 low;
  u64 high;
};

struct WideProduct {
  INGOT_INLINE WideProduct(u32 x, u32 y) {
#if INGOT_SM > 0
    // Shown a 64-bit product, NVRTC does all of a round's arithmetic in 64 bits.
    low = x * y;
    high = __umulhi(x, y);
#else
    const u64 product = u64{x} * y;
    low = static_cast<u32>(product);
    high = static_cast<u32>(product >> 32);
#endif
  }

  u32 low;
  u32 high;
};

INGOT_INLINE PhiloxBlock philox(PhiloxBlock counter, u64 key) {
  auto a = static_cast<u32>(counter.low);
  auto b = static_cast<u32>(counter.low >> 32);
  auto c = static_cast<u32>(counter.high);
  auto d = static_cast<u32>(counter.high >> 32);
  INGOT_UNROLL for (u32 round = 0; round < 10; ++round) {
    const WideProduct first(0xd2511f53, a);
    const WideProduct second(0xcd9e8d57, c);
    a = second.high ^ b ^ (static_cast<u32>(key) + round * 0x9e3779b9);
    b = second.low;
    c = first.high ^ d ^ (static_cast<u32>(key >> 32) + round * 0xbb67ae85);
    d = first.low;
  }
  return {u64{b} << 32 | a, u64{d} << 32 | c};
}

namespace op {

// Where a kernel takes both halves of a block, the compiler shares the rounds between them.

INGOT_INLINE u64 philox_low(u64 position, u64 stream, u64 key) {
  return philox({position, stream}, key).low;
}

INGOT_INLINE u64 philox_high(u64 position, u64 stream, u64 key) {
  return philox({position, stream}, key).high;
}

INGOT_INLINE i64 philox_block(i64 word) { return word >> 2; }

INGOT_INLINE u64 philox_words(u64 word, u64 low, u64 high) {
  const u64 half = word % 4 < 2 ? low : high;
  return word % 2 == 0 ? half : half >> 32;
}

/// From 32-bit parts, which both a GPU and the CPU's vectors multiply.
INGOT_INLINE u64 multiply_high(u64 x, u64 y) {
  constexpr u64 low = 0xffffffff;
  const u64 middle = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32);
  const u64 other_middle = (x & low) * (y >> 32) + (middle & low);
  return (x >> 32) * (y >> 32) + (middle >> 32) + (other_middle >> 32);
}

}  // namespace op
}  // namespace ingot::kernel
