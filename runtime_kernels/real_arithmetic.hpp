// Arithmetic and bit operations on bools, integers and real floats. Integers wrap.
#pragma once

#include "runtime_kernels/cast.hpp"

namespace ingot::kernel::op {

template <class T>
INGOT_INLINE T add(T a, T b) {
  if constexpr (half::has_arithmetic<T>) {
    return half::add(a, b);
  } else if constexpr (traits::is_floating<T>) {
    return cast<T>(native(a) + native(b));
  } else if constexpr (traits::is_bool<T>) {
    return a | b;
  } else {
    return narrow<T>(traits::Wrapping<T>(a) + traits::Wrapping<T>(b));
  }
}

template <class T>
INGOT_INLINE T subtract(T a, T b) {
  if constexpr (half::has_arithmetic<T>) {
    return half::subtract(a, b);
  } else if constexpr (traits::is_floating<T>) {
    return cast<T>(native(a) - native(b));
  } else {
    return narrow<T>(traits::Wrapping<T>(a) - traits::Wrapping<T>(b));
  }
}

/// Keeps a product from being fused with what follows. Even with contraction off, g++ 12 makes one
/// instruction of products that are added and subtracted in turn, as those of complex numbers are.
template <class T>
INGOT_INLINE T rounded(T product) {
#if !INGOT_SM && !defined(__clang__) && __GNUC__ >= 12
  return __builtin_assoc_barrier(product);
#else
  return product;
#endif
}

template <class T>
INGOT_INLINE T multiply(T a, T b) {
  if constexpr (half::has_arithmetic<T>) {
    return half::multiply(a, b);
  } else if constexpr (traits::is_floating<T>) {
    return cast<T>(rounded(native(a) * native(b)));
  } else if constexpr (traits::is_bool<T>) {
    return a & b;
  } else {
    return narrow<T>(traits::Wrapping<T>(a) * traits::Wrapping<T>(b));
  }
}

template <class T>
INGOT_INLINE T divide(T a, T b) {
  return cast<T>(native(a) / native(b));
}

#if INGOT_SM
/// One correction brings the quotient close enough to round to the right f16, with no slow path.
INGOT_INLINE f16 divide(f16 a, f16 b) {
  f32 inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(native(b)));
  const f32 estimate = native(a) * inverse;
  const f32 rest = ::fmaf(-native(b), estimate, native(a));
  return cast<f16>(::fabsf(rest) > 0 ? ::fmaf(rest, inverse, estimate) : estimate);
}
#endif

template <class T>
INGOT_INLINE T reciprocal(T x) {
  return cast<T>(1 / native(x));
}

/// `one / x`, rounded towards zero.
template <class T>
INGOT_INLINE T integer_reciprocal(T one, T x) {
  return (x == one) | (traits::is_signed<T> & (x == static_cast<T>(-1))) ? x : T{0};
}

template <class T>
INGOT_INLINE T fma(T a, T b, T c) {
  if constexpr (traits::is_same<T, f16>) {
#if INGOT_SM
    T result;
    asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(result.bits) : "h"(a.bits), "h"(b.bits), "h"(c.bits));
    return result;
#else
    return cast<T>(cast<f64>(a) * cast<f64>(b) + cast<f64>(c));  // f32 would round twice.
#endif
  } else if constexpr (traits::is_same<T, f64>) {
    return INGOT_LIBC(fma)(a, b, c);
  } else if constexpr (traits::is_floating<T>) {
    return cast<T>(INGOT_LIBC(fmaf)(native(a), native(b), native(c)));
  } else {
    return add(multiply(a, b), c);
  }
}

template <class T>
INGOT_INLINE T negative(T x) {
  if constexpr (traits::is_half<T>) {
    return {static_cast<u16>(x.bits ^ traits::sign_mask<T>)};
  } else if constexpr (traits::is_floating<T>) {
#if INGOT_SM
    return -x;
#else
    // g++ moves a minus sign into an fma, which changes the sign of a zero.
    return op::bitcast<T>(op::bitcast<traits::Bits<T>>(x) ^ traits::sign_mask<T>);
#endif
  } else {
    return subtract(T{0}, x);
  }
}

template <class T>
INGOT_INLINE T copysign(T magnitude, T sign) {
  if constexpr (traits::is_half<T>) {
    constexpr u16 mask = traits::sign_mask<T>;
    return {static_cast<u16>((magnitude.bits & ~mask) | (sign.bits & mask))};
  } else if constexpr (traits::is_same<T, f32>) {
    return INGOT_LIBC(copysignf)(magnitude, sign);
  } else {
    return INGOT_LIBC(copysign)(magnitude, sign);
  }
}

template <class T>
INGOT_INLINE T abs(T x) {
  if constexpr (traits::is_half<T>) {
    return copysign(x, T{0});
  } else if constexpr (traits::is_same<T, f32>) {
    return INGOT_LIBC(fabsf)(x);
  } else if constexpr (traits::is_same<T, f64>) {
    return INGOT_LIBC(fabs)(x);
  } else if constexpr (traits::is_signed<T>) {
    return x < 0 ? negative(x) : x;
  } else {
    return x;
  }
}

/// NaN for NaN, and +0 for either zero.
template <class T>
INGOT_INLINE T sign(T x) {
  if constexpr (traits::is_floating<T>) {
    const auto value = native(x);
    const auto unit = value == value ? copysign(traits::Native<T>{1}, value) : value;
    return cast<T>(value == 0 ? 0 : unit);
  } else if constexpr (traits::is_signed<T>) {
    return static_cast<T>((x > 0) - (x < 0));
  } else {
    return x != 0;
  }
}

template <class T>
INGOT_INLINE T conj(T x) {
  return x;
}

template <class T>
INGOT_INLINE T bitwise_and(T a, T b) {
  return static_cast<T>(a & b);
}

template <class T>
INGOT_INLINE T bitwise_or(T a, T b) {
  return static_cast<T>(a | b);
}

template <class T>
INGOT_INLINE T bitwise_xor(T a, T b) {
  return static_cast<T>(a ^ b);
}

template <class T>
INGOT_INLINE T invert(T x) {
  if constexpr (traits::is_bool<T>) {
    return !x;
  } else {
    return static_cast<T>(~x);
  }
}

// A count that is negative, or as large as the width, shifts every bit out.

template <class T>
INGOT_INLINE T left_shift(T x, T count) {
  constexpr int last = traits::bit_count<T> - 1;
  const T shifted = static_cast<T>(traits::Wrapping<T>(x) << (count & last));
  return traits::Bits<T>(count) <= last ? shifted : T{0};
}

template <class T>
INGOT_INLINE T right_shift(T x, T count) {
  constexpr int last = traits::bit_count<T> - 1;
  const bool is_within = traits::Bits<T>(count) <= last;
  const T shifted = static_cast<T>(x >> (is_within ? count : T{last}));
  return traits::is_signed<T> || is_within ? shifted : T{0};
}

}  // namespace ingot::kernel::op
