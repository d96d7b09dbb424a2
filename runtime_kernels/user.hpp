// What the text of a user's kernel may name, alike on every device: the types of <cstdint>, the
// functions of <cmath>, and arithmetic on complex numbers.
#pragma once

#include "runtime_kernels/accumulators.hpp"
#include "runtime_kernels/complex.hpp"

// Text that does not return would otherwise compile, and do anything.
#ifdef __CUDACC_RTC__
#pragma nv_diag_error implicit_return_from_non_void_function
#else
#pragma GCC diagnostic error "-Wreturn-type"
#endif

namespace ingot::kernel::user {

namespace std = user;

using int8_t = i8;
using int16_t = i16;
using int32_t = i32;
using int64_t = i64;
using uint8_t = u8;
using uint16_t = u16;
using uint32_t = u32;
using uint64_t = u64;

inline constexpr f64 pi = 3.141592653589793;

template <class T>
INGOT_INLINE T highest() {
  return extreme<T, true>();
}
template <class T>
INGOT_INLINE T lowest() {
  return extreme<T, false>();
}
template <class T>
INGOT_INLINE T nan() {
  return not_a_number<T>();
}

/// What C++ makes of two numbers; with a complex one, that one's type.
template <class A, class B>
INGOT_INLINE auto common(A a, B b) {
  if constexpr (traits::is_complex<A>) {
    return a;
  } else if constexpr (traits::is_complex<B>) {
    return b;
  } else {
    return a + b;
  }
}
template <class A, class B>
using Common = decltype(common(A{}, B{}));

/// As in <cmath>, integers count as double.
template <class T>
using Inexact = traits::Choose<traits::is_floating<T> || traits::is_complex<T>, T, f64>;

// With `auto` results, NVRTC would not say which of the user's lines made a bad call.
#define INGOT_OF_ONE(name)                    \
  template <class A>                          \
  INGOT_INLINE Inexact<A> name(A x) {         \
    return op::name(op::cast<Inexact<A>>(x)); \
  }                                           \
  INGOT_INLINE f32 name##f(f32 x) { return op::name(x); }

#define INGOT_OF_TWO(name)                            \
  template <class A, class B>                         \
  INGOT_INLINE Inexact<Common<A, B>> name(A a, B b) { \
    using T = Inexact<Common<A, B>>;                  \
    return op::name(op::cast<T>(a), op::cast<T>(b));  \
  }                                                   \
  INGOT_INLINE f32 name##f(f32 a, f32 b) { return op::name(a, b); }

#define INGOT_OF_COMMON(spelling, name)                                    \
  template <class A, class B>                                              \
  INGOT_INLINE Common<A, B> spelling(A a, B b) {                           \
    return op::name(op::cast<Common<A, B>>(a), op::cast<Common<A, B>>(b)); \
  }

#define INGOT_COMPLEX_OPERATOR(spelling, name)                                                  \
  template <class A, class B>                                                                   \
  requires(traits::is_complex<A> || traits::is_complex<B>) INGOT_INLINE auto operator spelling( \
      A a, B b) {                                                                               \
    return op::name(op::cast<Common<A, B>>(a), op::cast<Common<A, B>>(b));                      \
  }

#define INGOT_COMPLEX_UPDATE(spelling, name)                                   \
  template <class Part, class B>                                               \
  requires(traits::is_complex<B> || !__is_class(B)) INGOT_INLINE Complex<Part> \
  &operator spelling(Complex<Part>& a, B b) { return a = op::name(a, op::cast<Complex<Part>>(b)); }

// clang-format off
INGOT_OF_ONE(floor) INGOT_OF_ONE(ceil) INGOT_OF_ONE(trunc) INGOT_OF_ONE(rint)
INGOT_OF_ONE(sqrt) INGOT_OF_ONE(rsqrt) INGOT_OF_ONE(cbrt)
INGOT_OF_ONE(exp10) INGOT_OF_ONE(log10) INGOT_OF_ONE(lgamma)
INGOT_EACH_LIBMVEC_UNARY(INGOT_OF_ONE)

INGOT_OF_TWO(pow) INGOT_OF_TWO(hypot) INGOT_OF_TWO(atan2) INGOT_OF_TWO(fmod)
INGOT_OF_TWO(copysign) INGOT_OF_TWO(nextafter) INGOT_OF_TWO(fmin) INGOT_OF_TWO(fmax)
INGOT_OF_COMMON(min, minimum) INGOT_OF_COMMON(max, maximum)

INGOT_COMPLEX_OPERATOR(+, add) INGOT_COMPLEX_OPERATOR(-, subtract)
INGOT_COMPLEX_OPERATOR(*, multiply) INGOT_COMPLEX_OPERATOR(/, divide)
INGOT_COMPLEX_OPERATOR(==, equal) INGOT_COMPLEX_OPERATOR(!=, not_equal)
INGOT_COMPLEX_UPDATE(+=, add) INGOT_COMPLEX_UPDATE(-=, subtract)
INGOT_COMPLEX_UPDATE(*=, multiply) INGOT_COMPLEX_UPDATE(/=, divide)

#undef INGOT_OF_ONE
#undef INGOT_OF_TWO
#undef INGOT_OF_COMMON
#undef INGOT_COMPLEX_OPERATOR
#undef INGOT_COMPLEX_UPDATE

using op::abs, op::conj, op::imag, op::isfinite, op::isinf, op::isnan, op::ldexp, op::real,
    op::signbit;
// clang-format on

template <class Part>
INGOT_INLINE Complex<Part> operator-(Complex<Part> z) {
  return op::negative(z);
}

template <class A>
INGOT_INLINE auto fabs(A x) {
  return op::abs(op::cast<Inexact<A>>(x));
}
INGOT_INLINE f32 fabsf(f32 x) { return op::abs(x); }

/// Halves go away from zero, as in C++.
template <class A>
INGOT_INLINE auto round(A x) {
  const auto whole = trunc(x);
  return fabs(x - whole) >= 0.5F ? whole + copysign(1.0F, x) : whole;
}
INGOT_INLINE f32 roundf(f32 x) { return round(x); }

template <class A, class B, class C>
INGOT_INLINE auto fma(A a, B b, C c) {
  using T = Inexact<Common<Common<A, B>, C>>;
  return op::fma(op::cast<T>(a), op::cast<T>(b), op::cast<T>(c));
}
INGOT_INLINE f32 fmaf(f32 a, f32 b, f32 c) { return op::fma(a, b, c); }

template <class A, class B, class C>
INGOT_INLINE auto clamp(A x, B low, C high) {
  return min(max(x, low), high);
}

/// Completes a user's identity, map, merge and finish. Lanes past the end never reach `map`.
template <class Text>
struct Accumulator : Text {
  using T = typename Text::T;
  using State = typename Text::State;

  static INGOT_INLINE State add(State state, T x) { return Text::merge(state, Text::map(x)); }

  template <int count>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[count],
                                      const bool (&is_valid)[count]) {
    State states[count];
    INGOT_UNROLL for (int i = 0; i < count; ++i) {
      states[i] = is_valid[i] ? Text::map(x[i]) : Text::identity();
    }
    return Text::merge(state, merge_tree<Text>(states));
  }
};

}  // namespace ingot::kernel::user
