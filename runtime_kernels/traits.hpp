// Facts about the element types, and about the compiler at hand.
#pragma once

#include "runtime_kernels/prelude.hpp"

// INGOT_SM is 90 for sm_90, and 0 on the host. INGOT_LIBC(name) is a function of the C library,
// which both compilers know with no header.
#ifdef __CUDACC_RTC__
#define INGOT_SM (__CUDA_ARCH__ / 10)
#define INGOT_LIBC(name) ::name
#else
#define INGOT_SM 0
#define INGOT_LIBC(name) __builtin_##name
#endif

namespace ingot::kernel::traits {

template <class A, class B>
inline constexpr bool is_same = false;
template <class T>
inline constexpr bool is_same<T, T> = true;

template <bool condition, class Then, class Else>
struct Choice {
  using Type = Then;
};
template <class Then, class Else>
struct Choice<false, Then, Else> {
  using Type = Else;
};
template <bool condition, class Then, class Else>
using Choose = typename Choice<condition, Then, Else>::Type;

template <class T>
inline constexpr bool is_bool = is_same<T, bool>;
template <class T>
inline constexpr bool is_signed =
    is_same<T, i8> || is_same<T, i16> || is_same<T, i32> || is_same<T, i64>;
template <class T>
inline constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;
template <class T>
inline constexpr bool is_floating = is_half<T> || is_same<T, f32> || is_same<T, f64>;
template <class T>
inline constexpr bool is_complex = is_same<T, c64> || is_same<T, c128>;

/// The unsigned integer as wide as T.
template <class T>
using Bits =
    Choose<sizeof(T) <= 2, Choose<sizeof(T) == 1, u8, u16>, Choose<sizeof(T) == 4, u32, u64>>;

/// Arithmetic on integers T wraps in this type: it is unsigned, and C++ does not promote it to int.
template <class T>
using Wrapping = Choose<sizeof(T) == 8, u64, u32>;

/// The built-in type that holds every T: a 16-bit float computes as f32.
template <class T>
using Native = Choose<is_half<T>, f32, T>;

template <class T>
inline constexpr int bit_count = 8 * sizeof(T);
template <class T>
inline constexpr Bits<T> sign_mask = Bits<T>(Bits<T>(1) << (bit_count<T> - 1));

// The range of an integer type.
template <class T>
inline constexpr T lowest = is_signed<T> ? T(sign_mask<T>) : T(0);
template <class T>
inline constexpr T highest = T(~lowest<T>);

// Of f32 or f64.
template <class T>
inline constexpr int fraction_bits = sizeof(T) == 4 ? 23 : 52;
template <class T>
inline constexpr T least_normal = T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022);

}  // namespace ingot::kernel::traits
