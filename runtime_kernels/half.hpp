// The 16-bit floats: conversions, and the GPU's own instructions for them.
//
// The portable conversions select among integers rather than branch or use _Float16, so that the
// loops around them vectorise. All of them round to nearest, ties to even.
#pragma once

#include "runtime_kernels/traits.hpp"

namespace ingot::kernel::op {

template <class To, class From>
INGOT_INLINE To bitcast(From x) {
  static_assert(sizeof(To) == sizeof(From));
  if constexpr (traits::is_bool<To>) {
    return static_cast<u8>(x) != 0;  // A bool may hold nothing but 0 or 1.
  } else {
    To result;
    INGOT_LIBC(memcpy)(&result, &x, sizeof(To));
    return result;
  }
}

}  // namespace ingot::kernel::op

namespace ingot::kernel::half {

INGOT_INLINE f32 widen(bf16 x) { return op::bitcast<f32>(u32{x.bits} << 16); }

INGOT_INLINE bf16 to_bf16(f32 x) {
#if INGOT_SM >= 80
  bf16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
  return result;
#else
  const u32 bits = op::bitcast<u32>(x);
  const u32 rounded = bits + 0x7fff + ((bits >> 16) & 1);
  return {static_cast<u16>((x != x ? 0x7fc00000 : rounded) >> 16)};
#endif
}

#if INGOT_SM

INGOT_INLINE f32 widen(f16 x) {
  f32 result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x.bits));
  return result;
}

INGOT_INLINE f16 to_f16(f32 x) {
  f16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
  return result;
}

INGOT_INLINE f16 to_f16(f64 x) {
  f16 result;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(result.bits) : "d"(x));
  return result;
}

#else

/// The difference between the exponent biases of f32 and f16, in the place of an f32's exponent.
inline constexpr i32 rebias = (127 - 15) << 23;
/// The bits of the least normal f16, as an f32.
inline constexpr i32 least_normal = rebias + (1 << 23);

INGOT_INLINE f32 widen(f16 x) {
  const i32 shifted = (x.bits & 0x7fff) << 13;
  const i32 normal = shifted + (shifted >= (0x7c00 << 13) ? 2 * rebias : rebias);
  // Give a subnormal the leading 1 that it lacks, and take that away again as a float.
  const f32 subnormal = op::bitcast<f32>(shifted + least_normal) - op::bitcast<f32>(least_normal);
  const i32 magnitude = shifted < (1 << 23) ? op::bitcast<i32>(subnormal) : normal;
  return op::bitcast<f32>(static_cast<u32>(magnitude) | ((x.bits & 0x8000U) << 16));
}

INGOT_INLINE f16 to_f16(f32 x) {
  const u32 bits = op::bitcast<u32>(x);
  const i32 magnitude = static_cast<i32>(bits & 0x7fffffff);
  // The last place of 0.5f is worth the least subnormal f16, so the addition does the rounding.
  const i32 subnormal = op::bitcast<i32>(op::bitcast<f32>(magnitude) + 0.5f) - 0x3f000000;
  const i32 normal = (magnitude - rebias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  const i32 rounded = magnitude < least_normal ? subnormal : normal;
  const i32 limit = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;  // NaN or infinity
  const i32 limited = rounded < limit ? rounded : limit;
  return {static_cast<u16>(static_cast<u32>(limited) | ((bits >> 16) & 0x8000))};
}

/// Rounds once: the bits that f32 lacks only set its last one, so they can still break a tie.
INGOT_INLINE f16 to_f16(f64 x) {
  constexpr u64 dropped = (u64{1} << 29) - 1;
  const u64 bits = op::bitcast<u64>(x);
  const u64 sticky = (bits | ((bits & dropped) + dropped)) & ~dropped;
  return to_f16(static_cast<f32>(op::bitcast<f64>(sticky)));
}

#endif

/// Whether the functions below exist for T. Each gives the bits of the same work done in f32.
template <class T>
inline constexpr bool has_arithmetic = (traits::is_same<T, f16> && INGOT_SM > 0) ||
                                       (traits::is_same<T, bf16> && INGOT_SM >= 90);
template <class T>
inline constexpr bool has_extrema = traits::is_half<T>&& INGOT_SM >= 80;

#if INGOT_SM
#define INGOT_HALF_INSTRUCTION(name, instruction)                                          \
  template <class T>                                                                       \
  INGOT_INLINE T name(T a, T b) {                                                          \
    T result;                                                                              \
    if constexpr (traits::is_same<T, f16>) {                                               \
      asm(instruction ".f16 %0, %1, %2;" : "=h"(result.bits) : "h"(a.bits), "h"(b.bits));  \
    } else {                                                                               \
      asm(instruction ".bf16 %0, %1, %2;" : "=h"(result.bits) : "h"(a.bits), "h"(b.bits)); \
    }                                                                                      \
    return result;                                                                         \
  }
#else
#define INGOT_HALF_INSTRUCTION(name, instruction) \
  template <class T>                              \
  T name(T a, T b);
#endif

// Naming the rounding mode keeps the assembler from contracting.
INGOT_HALF_INSTRUCTION(add, "add.rn")
INGOT_HALF_INSTRUCTION(subtract, "sub.rn")
INGOT_HALF_INSTRUCTION(multiply, "mul.rn")
INGOT_HALF_INSTRUCTION(maximum, "max.NaN")
INGOT_HALF_INSTRUCTION(minimum, "min.NaN")
#undef INGOT_HALF_INSTRUCTION

}  // namespace ingot::kernel::half
