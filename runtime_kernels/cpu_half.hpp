// 16-bit floats in CPU loops, which hold them as rounded f32. An f16 is converted a strip at a
// time, since compilers do not vectorise with the instructions that do it.
#pragma once

#include "runtime_kernels/cast.hpp"

namespace ingot::kernel::half {

/// The value of `cast<f32>(cast<Half>(x))`, without packing a vector's lanes in between.
template <class Half>
INGOT_INLINE f32 round_to(f32 x) {
  if constexpr (traits::is_same<Half, bf16>) {
    const u32 bits = op::bitcast<u32>(x);
    return x != x ? x : op::bitcast<f32>((bits + 0x7fff + ((bits >> 16) & 1)) & 0xffff0000);
  } else {
    return widen(to_f16(x));
  }
}

}  // namespace ingot::kernel::half

namespace ingot::kernel::lanes {

// Each through_f16 makes f16 of `x` if it is not that already, and stores it as the type of `out`.
// They do not overlap.

#ifdef __F16C__

#ifdef __AVX512F__
inline constexpr int converted_at_once = 16;
#else
inline constexpr int converted_at_once = 8;
#endif

using Packed = i16 __attribute__((vector_size(2 * converted_at_once)));
using Unpacked = f32 __attribute__((vector_size(4 * converted_at_once)));

// The conversions are assembly, since compilers have no builtins for them in common.

INGOT_INLINE Packed load_packed(const f16* x) {
  Packed packed;
  __builtin_memcpy(&packed, x, sizeof(packed));
  return packed;
}

INGOT_INLINE Packed load_packed(const f32* x) {
  constexpr int to_nearest = 0;
  Unpacked unpacked;
  __builtin_memcpy(&unpacked, x, sizeof(unpacked));
  Packed packed;
  __asm__("vcvtps2ph %2, %1, %0" : "=v"(packed) : "v"(unpacked), "i"(to_nearest));
  return packed;
}

INGOT_INLINE void store_packed(f16* out, Packed x) { __builtin_memcpy(out, &x, sizeof(x)); }

INGOT_INLINE void store_packed(f32* out, Packed x) {
  Unpacked unpacked;
  __asm__("vcvtph2ps %1, %0" : "=v"(unpacked) : "v"(x));
  __builtin_memcpy(out, &unpacked, sizeof(unpacked));
}

template <class To, class From>
static __attribute__((noinline)) void pad_through_f16(To* out, const From* x, i64 count) {
  From padded[converted_at_once] = {};
  To results[converted_at_once];
  __builtin_memcpy(padded, x, count * sizeof(From));
  store_packed(results, load_packed(padded));
  __builtin_memcpy(out, results, count * sizeof(To));
}

template <class To, class From>
static __attribute__((noinline)) void through_f16(To* out, const From* x, i64 count) {
  const i64 last = count - converted_at_once;
  if (last < 0) return pad_through_f16(out, x, count);
  for (i64 i = 0; i < last; i += converted_at_once) store_packed(out + i, load_packed(x + i));
  store_packed(out + last, load_packed(x + last));  // It may overlap the vector before.
}

#else

template <class To, class From>
static __attribute__((noinline)) void through_f16(To* out, const From* x, i64 count) {
  for (i64 i = 0; i < count; ++i) out[i] = op::cast<To>(op::cast<f16>(x[i]));
}

#endif

}  // namespace ingot::kernel::lanes
