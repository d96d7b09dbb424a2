// Conversions between all element types, and selection. The host converts with these too.
#pragma once

#include "runtime_kernels/half.hpp"

namespace ingot::kernel::op {

/// Selects member by member, since a choice between structs does not vectorise.
template <class T>
INGOT_INLINE T where(bool condition, T a, T b) {
  if constexpr (traits::is_half<T>) {
    return {where(condition, a.bits, b.bits)};
  } else if constexpr (traits::is_complex<T>) {
    return {where(condition, a.re, b.re), where(condition, a.im, b.im)};
  } else {
    return condition ? a : b;
  }
}

/// Rounds an f32 or f64 towards zero. Values out of range saturate, and NaN gives 0.
template <class To, class From>
INGOT_INLINE To saturate(From x) {
  constexpr To lowest = traits::lowest<To>;
  constexpr To highest = traits::highest<To>;
#if INGOT_SM
  // Only these conversions give 0 for NaN.
  if constexpr (traits::is_same<From, f32> && sizeof(To) <= 4) {
    if constexpr (traits::is_signed<To>) {
      return static_cast<To>(::max(::min(__float2int_rz(x), i32{highest}), i32{lowest}));
    } else {
      return static_cast<To>(::min(__float2uint_rz(x), u32{highest}));
    }
  } else
#endif
  {
    constexpr From low = static_cast<From>(lowest);
    // NOLINTNEXTLINE(bugprone-integer-division): `highest` is odd, and its half rounds down.
    constexpr From beyond = 2 * static_cast<From>(highest / 2 + 1);  // Exact: a power of two.
#if INGOT_SM
    const From number = x == x ? x : 0;
#else
    // Fractions too, since g++ turns a cast there and back into trunc(), which would keep a -0.
    const From number = (x >= 1) | (x <= -1) ? x : 0;
#endif
    const From raised = number > low ? number : low;
    const To converted = static_cast<To>(raised < beyond ? raised : 0);
    return raised < beyond ? converted : highest;
  }
}

/// `x` as a To. An integer keeps its low bits.
template <class To, class From>
INGOT_INLINE To narrow(From x) {
#if INGOT_SM
  // In 16-bit registers, CUDA 13.0 can forget to wrap: -i16(-32768) comes out as 32768, and a sum
  // with the low byte of a 64-bit value loses its sign extension. The empty asm keeps `x` in 32
  // bits and hides its origin. Arithmetic on u8 keeps its masks, so it is left alone.
  if constexpr (sizeof(To) < 4 && (!traits::is_same<To, u8> || sizeof(From) == 8)) {
    auto bits = static_cast<u32>(x);
    asm("" : "+r"(bits));
    return static_cast<To>(bits);
  } else
#endif
  {
    return static_cast<To>(x);
  }
}

/// As astype converts. A complex number loses its imaginary part, unless it becomes a bool.
template <class To, class From>
INGOT_INLINE To cast(From x) {
  using namespace traits;
  if constexpr (is_same<To, From>) {
    return x;
  } else if constexpr (is_complex<To>) {
    using Part = decltype(To::re);
    if constexpr (is_complex<From>) {
      return {cast<Part>(x.re), cast<Part>(x.im)};
    } else {
      return {cast<Part>(x), 0};
    }
  } else if constexpr (is_complex<From>) {
    if constexpr (is_bool<To>) {
      return (x.re != 0) | (x.im != 0);
    } else {
      return cast<To>(x.re);
    }
  } else if constexpr (is_bool<From> && is_floating<To>) {
    return where(x, cast<To>(1), cast<To>(0));  // g++ vectorises this, but not the conversion.
  } else if constexpr (is_half<From>) {
    return cast<To>(half::widen(x));
  } else if constexpr (is_same<To, f16>) {
    // An integer that f32 must round is infinite as an f16 anyway.
    return half::to_f16(static_cast<Choose<is_same<From, f64>, f64, f32>>(x));
  } else if constexpr (is_same<To, bf16>) {
    return half::to_bf16(static_cast<f32>(x));
  } else if constexpr (is_bool<To>) {
    return x != 0;
  } else if constexpr (is_floating<From> && !is_floating<To>) {
    return saturate<To>(x);
  } else {
    return narrow<To>(x);
  }
}

/// `x` as a built-in type.
template <class T>
INGOT_INLINE traits::Native<T> native(T x) {
  return cast<traits::Native<T>>(x);
}

}  // namespace ingot::kernel::op
