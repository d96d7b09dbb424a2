// Comparisons, classification and extrema of bools, integers and real floats.
#pragma once

#include "runtime_kernels/real_arithmetic.hpp"

namespace ingot::kernel::op {

template <class T>
INGOT_INLINE bool equal(T a, T b) {
  return native(a) == native(b);
}

template <class T>
INGOT_INLINE bool not_equal(T a, T b) {
  return native(a) != native(b);
}

template <class T>
INGOT_INLINE bool less(T a, T b) {
  return native(a) < native(b);
}

template <class T>
INGOT_INLINE bool less_equal(T a, T b) {
  return native(a) <= native(b);
}

template <class T>
INGOT_INLINE bool greater(T a, T b) {
  return native(a) > native(b);
}

template <class T>
INGOT_INLINE bool greater_equal(T a, T b) {
  return native(a) >= native(b);
}

/// Of f32 or f64.
template <class T>
INGOT_INLINE T positive_infinity() {
  return static_cast<T>(bitcast<f32>(0x7f800000));
}

template <class T>
INGOT_INLINE bool isnan(T x) {
  return not_equal(x, x);
}

template <class T>
INGOT_INLINE bool isinf([[maybe_unused]] T x) {
  if constexpr (traits::is_floating<T>) {
    return abs(native(x)) == positive_infinity<traits::Native<T>>();
  } else {
    return false;
  }
}

template <class T>
INGOT_INLINE bool isfinite([[maybe_unused]] T x) {
  if constexpr (traits::is_floating<T>) {
    return abs(native(x)) < positive_infinity<traits::Native<T>>();
  } else {
    return true;
  }
}

template <class T>
INGOT_INLINE bool signbit(T x) {
  return bitcast<traits::Bits<T>>(x) >= traits::sign_mask<T>;
}

/// Floats of one sign are in the order of their bits.
template <class T>
INGOT_INLINE T nextafter(T x, T towards) {
  using Bits = traits::Bits<T>;
  const auto bits = op::bitcast<Bits>(x);
  const auto goal = op::bitcast<Bits>(towards);
  const auto from_zero = static_cast<Bits>((goal & traits::sign_mask<T>) | 1);
  const auto stepped = static_cast<Bits>(less(x, towards) == signbit(x) ? bits - 1 : bits + 1);
  const Bits moved = native(x) == 0 ? from_zero : stepped;
  const bool differs = less(x, towards) | less(towards, x);
  return op::bitcast<T>(differs ? moved : isnan(x) ? bits : goal);
}

// All four extrema put -0 below +0, as the GPU's instructions do, so that the order of their
// operands never shows. In maximum and minimum NaN wins; in fmax and fmin it loses.

template <class T>
INGOT_INLINE T minimum(T a, T b) {
  if constexpr (half::has_extrema<T>) {
    return half::minimum(a, b);
  } else if constexpr (traits::is_half<T>) {
    return where(isnan(a) | less(a, b) | (equal(a, b) & signbit(a)), a, b);
#if INGOT_SM >= 80
  } else if constexpr (traits::is_same<T, f32>) {
    T result;
    asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
#endif
  } else if constexpr (traits::is_floating<T>) {
    // The two choices differ only for zeros and NaN, where the union of their bits is right.
    using Bits = traits::Bits<T>;
    return bitcast<T>(bitcast<Bits>(a < b ? a : b) | bitcast<Bits>(b < a ? b : a));
  } else if constexpr (traits::is_bool<T>) {
    return a & b;
  } else {
    return a < b ? a : b;
  }
}

template <class T>
INGOT_INLINE T maximum(T a, T b) {
  if constexpr (half::has_extrema<T>) {
    return half::maximum(a, b);
#if INGOT_SM >= 80
  } else if constexpr (traits::is_same<T, f32>) {
    T result;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
#endif
  } else if constexpr (traits::is_floating<T>) {
    return negative(minimum(negative(a), negative(b)));
  } else if constexpr (traits::is_bool<T>) {
    return a | b;
  } else {
    return a > b ? a : b;
  }
}

template <class T>
INGOT_INLINE T fmin(T a, T b) {
#if INGOT_SM
  if constexpr (traits::is_floating<T>) {
    return cast<T>(::fmin(native(a), native(b)));
  } else
#endif
  {
    return minimum(where(isnan(a), b, a), where(isnan(b), a, b));
  }
}

template <class T>
INGOT_INLINE T fmax(T a, T b) {
#if INGOT_SM
  if constexpr (traits::is_floating<T>) {
    return cast<T>(::fmax(native(a), native(b)));
  } else
#endif
  {
    return maximum(where(isnan(a), b, a), where(isnan(b), a, b));
  }
}

template <class T>
INGOT_INLINE T unless_zero(T factor, T x) {
  return where(cast<bool>(factor), x, T{});
}

}  // namespace ingot::kernel::op
