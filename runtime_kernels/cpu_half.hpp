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

// Neither needs more alignment than an element has.
using Packed = i16 __attribute__((vector_size(2 * converted_at_once), aligned(2)));
using Unpacked = f32 __attribute__((vector_size(4 * converted_at_once), aligned(4)));

INGOT_INLINE Packed load_packed(const f16* x) { return *reinterpret_cast<const Packed*>(x); }

INGOT_INLINE Packed load_packed(const f32* x) {
  constexpr int to_nearest = 0;
  const Unpacked unpacked = *reinterpret_cast<const Unpacked*>(x);
#ifdef __AVX512F__
  return __builtin_ia32_vcvtps2ph512_mask(unpacked, to_nearest, Packed{}, 0xffff);
#else
  return __builtin_ia32_vcvtps2ph256(unpacked, to_nearest);
#endif
}

INGOT_INLINE void store_packed(f16* out, Packed x) { *reinterpret_cast<Packed*>(out) = x; }

INGOT_INLINE void store_packed(f32* out, Packed x) {
#ifdef __AVX512F__
  constexpr int current_rounding = 4;
  *reinterpret_cast<Unpacked*>(out) =
      __builtin_ia32_vcvtph2ps512_mask(x, Unpacked{}, 0xffff, current_rounding);
#else
  *reinterpret_cast<Unpacked*>(out) = __builtin_ia32_vcvtph2ps256(x);
#endif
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
