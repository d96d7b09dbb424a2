// Division in the text of a user's kernel, where dividing integers must not trap.
//
// C++ cannot overload the operators of numbers, so the code generator puts a marker between them:
//
//   a / b   becomes   a / Checked() / b
//   a /= b  becomes   a /= Checked() = b
//
// and likewise for `%`. Precedence and grouping stay as they were, so nothing needs to be parsed.
#pragma once

#include "runtime_kernels/user.hpp"

namespace ingot::kernel::user {

#ifdef __CUDACC_RTC__
#define INGOT_AMBIENT static __shared__
#else
#define INGOT_AMBIENT static thread_local
#endif

// What a division by zero writes, and where. Each thread sets them before it runs any of the text,
// whose lambdas and structs could not see an argument. Where only floats divide, they vanish.
INGOT_AMBIENT i32 error_code;
INGOT_AMBIENT u64 error_flag;  // An address. NVRTC would keep even a dead store of a pointer.

#undef INGOT_AMBIENT

template <class A>
struct Dividend {
  A value;
};

template <class B>
struct Divisor {
  B value;
};

struct Checked {
  template <class B>
  INGOT_INLINE constexpr Divisor<B> operator=(
      B b) const {  // NOLINT(misc-unconventional-assign-operator)
    return {b};
  }
};

/// Whether numbers of these types divide as integers.
template <class A, class B>
inline constexpr bool are_integers = requires(A a, B b) {
  1 << a / b;
};

/// Whether the processor could trap on dividing by `b`: by 0, or the lowest number by -1.
template <class T>
INGOT_INLINE constexpr bool is_troublesome(T b) {
  if (b == 0) *reinterpret_cast<volatile i32*>(error_flag) = error_code;
  return b == 0 || (T(-1) < T(0) && b == T(-1));
}

template <class A>
INGOT_INLINE constexpr Dividend<A> operator/(A a, Checked /*marker*/) {
  return {a};
}

template <class A>
INGOT_INLINE constexpr Dividend<A> operator%(A a, Checked /*marker*/) {
  return {a};
}

// By zero, the quotient is 0 and the remainder is the dividend, with which usual loops end.

template <class A, class B>
INGOT_INLINE constexpr auto operator/(Dividend<A> a, B b) -> decltype(a.value / b) {
  if constexpr (are_integers<A, B>) {
    using T = decltype(a.value / b);
    if (is_troublesome<T>(b)) return b == 0 ? T(0) : T(~T(a.value) + 1ULL);
  }
  return a.value / b;
}

template <class A, class B>
INGOT_INLINE constexpr auto operator%(Dividend<A> a, B b) -> decltype(a.value % b) {
  if constexpr (are_integers<A, B>) {
    if (is_troublesome<decltype(a.value % b)>(b)) return b == 0 ? a.value : 0;
  }
  return a.value % b;
}

template <class A, class B>
INGOT_INLINE constexpr auto operator/=(A& a, Divisor<B> b) -> decltype(a /= b.value) {
  if constexpr (are_integers<A, B>) {
    return a = a / Checked() / b.value;
  } else {
    return a /= b.value;
  }
}

template <class A, class B>
INGOT_INLINE constexpr auto operator%=(A& a, Divisor<B> b) -> decltype(a %= b.value) {
  if constexpr (are_integers<A, B>) {
    return a = a % Checked() % b.value;
  } else {
    return a %= b.value;
  }
}

}  // namespace ingot::kernel::user
