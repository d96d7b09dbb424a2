// Division in the text of a user's kernel, where dividing integers must not trap.
//
// C++ cannot overload the operators of numbers, so the code generator puts a marker between them:
//
//   a / b   becomes   a / !ingot_checked / b
//   a % b   becomes   a / !ingot_checked % b
//   a /= b  becomes   a /= !ingot_checked = b,  or for a bit-field  a /= ~ingot_checked = b
//
// Precedence and grouping stay as they were, so nothing needs to be parsed. In an `#if` the marker
// is 1, which changes nothing.
#pragma once

#include "runtime_kernels/user.hpp"

namespace ingot::kernel::user {

// The address of the kernel's flags. Each thread sets it before it runs any of the text, whose
// lambdas and structs could not see an argument. Where only floats divide, that store is dead, and
// NVRTC drops it unless it is of a pointer.
#ifdef __CUDACC_RTC__
static __shared__ u64 error_flags;
#else
static thread_local u64 error_flags;
#endif

template <class Check, class A>
struct Dividend {
  A value;
};

template <class Check, class B>
struct Divisor {
  B value;
};

/// A division by zero writes `error` to the flag of that number.
template <int flag, i32 error>
struct Checked {
  template <class B>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  INGOT_INLINE constexpr Divisor<Checked, B> operator=(B b) const {
    return {b};
  }

  /// Whether the processor could trap on dividing by `b`: by 0, or the lowest number by -1.
  template <class T>
  static INGOT_INLINE constexpr bool may_trap(T b) {
    if (b == 0) reinterpret_cast<volatile i32*>(error_flags)[flag] = error;
    return b == 0 || (T(-1) < T(0) && b == T(-1));
  }
};

/// No reference binds to a bit-field, so its own operator divides it, by 1 in place of 0.
template <class Check>
struct CheckedForBitField {
  template <class B>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  INGOT_INLINE constexpr B operator=(B b) const {
    if constexpr (requires { 1 << b; }) return Check::may_trap(b) && b == 0 ? B(1) : b;
    return b;
  }
};

template <int flag, i32 error>
struct Marker {
  friend INGOT_INLINE constexpr Checked<flag, error> operator!(Marker /*marker*/) { return {}; }
  friend INGOT_INLINE constexpr CheckedForBitField<Checked<flag, error>> operator~(
      Marker /*marker*/) {
    return {};
  }
};

/// Whether numbers of these types divide as integers.
template <class A, class B>
inline constexpr bool are_integers = requires(A a, B b) {
  1 << a / b;
};

template <class A, int flag, i32 error>
INGOT_INLINE constexpr Dividend<Checked<flag, error>, A> operator/(
    A a, Checked<flag, error> /*marker*/) {
  return {a};
}

// By zero, the quotient is 0 and the remainder is the dividend, with which usual loops end.

template <class Check, class A, class B>
INGOT_INLINE constexpr auto operator/(Dividend<Check, A> a, B b) -> decltype(a.value / b) {
  if constexpr (are_integers<A, B>) {
    using T = decltype(a.value / b);
    if (Check::may_trap(T(b))) return b == 0 ? T(0) : T(~T(a.value) + 1ULL);
  }
  return a.value / b;
}

template <class Check, class A, class B>
INGOT_INLINE constexpr auto operator%(Dividend<Check, A> a, B b) -> decltype(a.value % b) {
  if constexpr (are_integers<A, B>) {
    if (Check::may_trap(decltype(a.value % b)(b))) return b == 0 ? a.value : 0;
  }
  return a.value % b;
}

template <class Check, class A, class B>
INGOT_INLINE constexpr auto operator/=(A& a, Divisor<Check, B> b) -> decltype(a /= b.value) {
  if constexpr (are_integers<A, B>) {
    a = a / Check() / b.value;
    return a;
  } else {
    return a /= b.value;
  }
}

template <class Check, class A, class B>
INGOT_INLINE constexpr auto operator%=(A& a, Divisor<Check, B> b) -> decltype(a %= b.value) {
  if constexpr (are_integers<A, B>) {
    a = a / Check() % b.value;
    return a;
  } else {
    return a %= b.value;
  }
}

}  // namespace ingot::kernel::user
