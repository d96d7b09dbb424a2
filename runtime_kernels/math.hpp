// Math functions of real numbers, from the device's C library. 16-bit floats compute as f32.
#pragma once

#include "runtime_kernels/arithmetic.hpp"

namespace ingot::kernel::libm {

// These two are no built-ins of the host's compilers, and its lgamma writes to a global.
#if INGOT_SM
INGOT_INLINE f32 exp10(f32 x) { return ::exp10f(x); }
INGOT_INLINE f64 exp10(f64 x) { return ::exp10(x); }
INGOT_INLINE f32 lgamma(f32 x) { return ::lgammaf(x); }
INGOT_INLINE f64 lgamma(f64 x) { return ::lgamma(x); }
#else
f32 exp10(f32 x) __asm__("exp10f");
f64 exp10(f64 x) __asm__("exp10");
f32 lgamma(f32 x, int* sign) __asm__("lgammaf_r");
f64 lgamma(f64 x, int* sign) __asm__("lgamma_r");

template <class T>
INGOT_INLINE T lgamma(T x) {
  int sign = 0;
  return lgamma(x, &sign);
}
#endif

}  // namespace ingot::kernel::libm

// The functions of one number that the C library, CUDA and libmvec all have. Each name here gets
// its `op::`, `lanes::` and `user::` forms.
// clang-format off
#define INGOT_EACH_LIBMVEC_UNARY(X)                  \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log1p)    \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan)       \
  X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) \
  X(erf) X(erfc)
// clang-format on

// Calls the C library's function for f64, or its twin for f32.
#define INGOT_CALL_LIBM(T, name, ...)                 \
  if constexpr (traits::is_same<T, f64>) {            \
    return INGOT_LIBC(name)(__VA_ARGS__);             \
  } else {                                            \
    return cast<T>(INGOT_LIBC(name##f)(__VA_ARGS__)); \
  }

#define INGOT_UNARY(name)               \
  template <class T>                    \
  INGOT_INLINE T name(T x) {            \
    INGOT_CALL_LIBM(T, name, native(x)) \
  }

#define INGOT_BINARY(name)                         \
  template <class T>                               \
  INGOT_INLINE T name(T a, T b) {                  \
    INGOT_CALL_LIBM(T, name, native(a), native(b)) \
  }

// Bools and integers are whole already.
#define INGOT_ROUNDING(name)                 \
  template <class T>                         \
  INGOT_INLINE T name(T x) {                 \
    if constexpr (!traits::is_floating<T>) { \
      return x;                              \
    } else {                                 \
      INGOT_CALL_LIBM(T, name, native(x))    \
    }                                        \
  }

namespace ingot::kernel::op {

INGOT_ROUNDING(floor)
INGOT_ROUNDING(ceil)
INGOT_ROUNDING(trunc)
INGOT_ROUNDING(rint)

INGOT_UNARY(sqrt)
INGOT_UNARY(cbrt)
INGOT_BINARY(hypot)
#if INGOT_SM
/// CUDA's is an ulp high where one side is negligible, which at the largest f64 is infinity.
INGOT_INLINE f64 hypot(f64 a, f64 b) {
  const f64 longer = ::fmax(::fabs(a), ::fabs(b));
  const bool is_flat = ::fabs(a) < longer * 0x1p-27 || ::fabs(b) < longer * 0x1p-27;
  return is_flat ? longer : ::hypot(a, b);
}
#endif
INGOT_EACH_LIBMVEC_UNARY(INGOT_UNARY)
INGOT_UNARY(log10)
INGOT_BINARY(atan2)

template <class T>
INGOT_INLINE T exp10(T x) {
  return cast<T>(libm::exp10(native(x)));
}

template <class T>
INGOT_INLINE T lgamma(T x) {
  return cast<T>(libm::lgamma(native(x)));
}

/// By the power series of i0, or by its asymptotic series where that gets below a rounding.
template <class T>
INGOT_OUTLINE T scaled_i0(T x) {
  constexpr T two_pi = 6.283185307179586;
  const T size = abs(x);
  const bool is_near = size < 20;
  const T half = size / 2;
  T sum = 1;
  T term = 1;
  INGOT_ROLLED for (T k = 1; term > sum * 0x1p-56; ++k) {
    term *= is_near ? (half / k) * (half / k) : (k - 0.5) * (k - 0.5) / (2 * k) / size;
    sum += term;
  }
  return is_near ? sum * exp(-size) : sum / (sqrt(two_pi) * sqrt(size));
}

template <class T>
INGOT_INLINE T rsqrt(T x) {
#if INGOT_SM
  INGOT_CALL_LIBM(T, rsqrt, native(x))
#else
  return cast<T>(1 / sqrt(native(x)));
#endif
}

template <class T>
INGOT_INLINE T ldexp(T x, i64 exponent) {
  constexpr i64 ample = 1 << 14;  // Beyond this, every float overflows or vanishes.
  const int limited = static_cast<int>(minimum(maximum(exponent, -ample), ample));
  INGOT_CALL_LIBM(T, ldexp, native(x), limited)
}

template <class T>
INGOT_INLINE T frexp(T x, int* exponent) {
  INGOT_CALL_LIBM(T, frexp, native(x), exponent)
}

template <class T>
INGOT_INLINE T frexp_mantissa(T x) {
  int exponent = 0;
  return frexp(x, &exponent);
}

template <class T>
INGOT_INLINE i32 frexp_exponent(T x) {
  int exponent = 0;
  frexp(x, &exponent);
  return isfinite(x) ? exponent : 0;
}

/// Whether integer division by `b` could trap: by 0, or of the lowest value by -1.
template <class T>
INGOT_INLINE bool may_trap(T b) {
  return b == 0 || (traits::is_signed<T> && b == static_cast<T>(-1));
}

/// Of integers, rounded towards zero. `b` cannot trap.
template <class T>
INGOT_INLINE auto truncated_quotient(T a, T b) -> decltype(a / b) {
#ifndef __CUDACC_RTC__
  // A CPU has vectors only for dividing floats. With bits to spare, none rounds to a whole number.
  if constexpr (sizeof(T) <= 2) return static_cast<T>(static_cast<f32>(a) / static_cast<f32>(b));
  if constexpr (sizeof(T) == 4) return static_cast<T>(static_cast<f64>(a) / static_cast<f64>(b));
#endif
  return a / b;
}

template <class T>
INGOT_INLINE T truncated_rest(T a, T b) {
#ifndef __CUDACC_RTC__
  if constexpr (sizeof(T) <= 4) return static_cast<T>(a - truncated_quotient(a, b) * b);
#endif
  return static_cast<T>(a % b);
}

/// Takes the sign of the dividend.
template <class T>
INGOT_INLINE T fmod(T a, T b) {
  if constexpr (!traits::is_floating<T>) {
    return truncated_rest(a, may_trap(b) ? T{1} : b);
  } else {
    INGOT_CALL_LIBM(T, fmod, native(a), native(b))
  }
}

/// Whether a quotient that was rounded towards zero, and left `rest`, is above its floor.
template <class T>
INGOT_INLINE bool was_rounded_up(T rest, T divisor) {
  return (rest != 0) & (less(rest, T{0}) != less(divisor, T{0}));
}

/// Takes the sign of the divisor.
template <class T>
INGOT_INLINE T remainder(T a, T b) {
  if constexpr (traits::is_half<T>) {
    return cast<T>(remainder(native(a), native(b)));
  } else {
    const T rest = fmod(a, b);
    const T result = was_rounded_up(rest, b) ? add(rest, b) : rest;
    if constexpr (traits::is_floating<T>) {
      return copysign(result, b);
    } else {
      return result;
    }
  }
}

template <class T>
INGOT_INLINE T floor_divide(T a, T b) {
  if constexpr (traits::is_half<T>) {
    return cast<T>(floor_divide(native(a), native(b)));
  } else if constexpr (traits::is_floating<T>) {
    // As in Python: the quotient that goes with the exact remainder, snapped to a whole number.
    const T rest = fmod(a, b);
    const T quotient = (a - rest) / b - (was_rounded_up(rest, b) ? 1 : 0);
    const T whole = floor(quotient);
    if (b == 0) return a / b;
    if (quotient == 0) return copysign(T{0}, a / b);
    return quotient - whole > T{0.5} ? whole + 1 : whole;
  } else {
    if (may_trap(b)) return multiply(a, b);
    return static_cast<T>(truncated_quotient(a, b) -
                          (was_rounded_up(truncated_rest(a, b), b) ? 1 : 0));
  }
}

/// Of an integer, in a type that holds that of the lowest too.
template <class T>
INGOT_INLINE traits::Wrapping<T> unsigned_abs(T x) {
  return static_cast<traits::Bits<T>>(abs(x));
}

/// By Euclid's algorithm.
template <class T>
INGOT_INLINE T gcd(T a, T b) {
  auto divisor = unsigned_abs(a);
  for (auto rest = unsigned_abs(b); rest != 0;) {
    const auto next = divisor % rest;
    divisor = rest;
    rest = next;
  }
  return narrow<T>(divisor);
}

template <class T>
INGOT_INLINE T lcm(T a, T b) {
  const auto divisor = gcd(unsigned_abs(a), unsigned_abs(b));
  return narrow<T>(divisor == 0 ? 0 : unsigned_abs(a) / divisor * unsigned_abs(b));
}

template <class T>
INGOT_INLINE T pow(T base, T exponent) {
  if constexpr (!traits::is_floating<T>) {
    if (less(exponent, T{0})) return 0;
    T power = 1;
    for (; exponent != 0; exponent >>= 1) {
      if ((exponent & 1) != 0) power = multiply(power, base);
      base = multiply(base, base);
    }
    return power;
  } else {
    INGOT_CALL_LIBM(T, pow, native(base), native(exponent))
  }
}

/// The exponent is the same for all elements, so the branches cost next to nothing.
template <class T>
INGOT_INLINE T pow_with_shortcuts(T base, T exponent) {
  if (native(exponent) == 2) return multiply(base, base);
  if constexpr (traits::is_floating<T>) {
    if (native(exponent) == 0.5f) return sqrt(base);
    if (native(exponent) == -1) return reciprocal(base);
    if (native(exponent) == 1) return base;
  }
  return pow(base, exponent);
}

template <class T>
INGOT_OUTLINE T outlined_pow(T base, T exponent) {
  return pow_with_shortcuts(base, exponent);
}

template <class T>
INGOT_INLINE T scalar_pow(T base, T exponent) {
  if constexpr (INGOT_SM > 0 && traits::is_same<T, f64>) return outlined_pow(base, exponent);
  return pow_with_shortcuts(base, exponent);
}

}  // namespace ingot::kernel::op

#undef INGOT_CALL_LIBM
#undef INGOT_UNARY
#undef INGOT_BINARY
#undef INGOT_ROUNDING

namespace ingot::kernel::constants {

template <class T>
inline constexpr T half_pi = T(1.5707963267948966);
template <class T>
inline constexpr T ln2 = T(0.6931471805599453);
template <class T>
inline constexpr T ln10 = T(2.302585092994046);
template <class T>
inline constexpr T log2e = T(1.4426950408889634);
template <class T>
inline constexpr T log10e = T(0.4342944819032518);

}  // namespace ingot::kernel::constants

namespace ingot::kernel::fast {

using op::cos, op::exp, op::exp10, op::exp2, op::log, op::log10, op::log2, op::rsqrt, op::sin,
    op::sqrt, op::tan, op::tanh;

#if INGOT_SM

// Defines `name` for the floats narrower than f64, by the body that follows for f32.
#define INGOT_APPROXIMATE(name)                                                  \
  INGOT_INLINE f32 name(f32 x);                                                  \
  INGOT_INLINE f16 name(f16 x) { return op::cast<f16>(name(op::native(x))); }    \
  INGOT_INLINE bf16 name(bf16 x) { return op::cast<bf16>(name(op::native(x))); } \
  INGOT_INLINE f32 name(f32 x)

#define INGOT_INSTRUCTION(name, instruction)             \
  INGOT_APPROXIMATE(name) {                              \
    f32 result;                                          \
    asm(instruction " %0, %1;" : "=f"(result) : "f"(x)); \
    return result;                                       \
  }

INGOT_INSTRUCTION(sqrt, "sqrt.approx.ftz.f32")
INGOT_INSTRUCTION(rsqrt, "rsqrt.approx.ftz.f32")
INGOT_INSTRUCTION(exp2, "ex2.approx.ftz.f32")
INGOT_INSTRUCTION(log2, "lg2.approx.ftz.f32")
INGOT_INSTRUCTION(sin, "sin.approx.ftz.f32")
INGOT_INSTRUCTION(cos, "cos.approx.ftz.f32")
#if INGOT_SM >= 75
INGOT_INSTRUCTION(tanh, "tanh.approx.f32")
#endif

INGOT_APPROXIMATE(exp) { return exp2(x * constants::log2e<f32>); }
INGOT_APPROXIMATE(exp10) { return exp2(x * (constants::ln10<f32> * constants::log2e<f32>)); }
INGOT_APPROXIMATE(log) { return log2(x) * constants::ln2<f32>; }
INGOT_APPROXIMATE(log10) { return log2(x) * (constants::ln2<f32> * constants::log10e<f32>); }
INGOT_APPROXIMATE(tan) { return divide(sin(x), cos(x)); }

#undef INGOT_APPROXIMATE
#undef INGOT_INSTRUCTION

#endif

}  // namespace ingot::kernel::fast
