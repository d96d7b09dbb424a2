// Index arithmetic and the checks on indices that come from data.
#pragma once

#include "runtime_kernels/traits.hpp"

namespace ingot::kernel {

/// Divides numbers in [0, 2^31) with a multiplication and a shift, which the host works out.
struct Divisor {
  u32 value;
  u32 multiplier;
  u32 shift;
};

template <class Index>
INGOT_INLINE Index quotient(Index n, Divisor divisor) {
  const auto number = static_cast<u32>(n);
  const auto high = static_cast<u32>(u64{number} * divisor.multiplier >> 32);
  return static_cast<Index>((high + number) >> divisor.shift);
}

template <class Index>
INGOT_INLINE Index quotient(Index n, i64 divisor) {
  using Unsigned = traits::Bits<Index>;
  return static_cast<Index>(static_cast<Unsigned>(n) / static_cast<Unsigned>(divisor));
}

template <class Index>
INGOT_INLINE Index modulo(Index n, Divisor divisor) {
  return n - quotient(n, divisor) * static_cast<Index>(divisor.value);
}

template <class Index>
INGOT_INLINE Index modulo(Index n, i64 divisor) {
  return n - quotient(n, divisor) * static_cast<Index>(divisor);
}

/// Takes the fastest digit off `number`.
template <class Index, class Base>
INGOT_INLINE Index take_digit(Index& number, Base base) {
  const Index digit = modulo(number, base);
  number = quotient(number, base);
  return digit;
}

template <class Index>
INGOT_INLINE Index smaller(Index a, Index b) {
  return a < b ? a : b;
}

/// For n in [0, 2 * extent).
template <class Index>
INGOT_INLINE Index wrap(Index n, Index extent) {
  return n >= extent ? n - extent : n;
}

template <class Index>
INGOT_INLINE Index clamp(Index n, Index extent) {
  return n < 0 ? 0 : smaller<Index>(n, extent - 1);
}

template <class Index>
INGOT_INLINE Index fold(Index n, Index mirror) {
  return smaller<Index>(n, mirror - n);
}

template <class T>
INGOT_INLINE bool is_nonzero(T x) {
  return x != 0;
}

template <class T>
INGOT_INLINE bool is_nonnegative([[maybe_unused]] T x) {
  if constexpr (traits::is_signed<T>) {
    return x >= 0;
  } else {
    return true;
  }
}

/// A negative index counts from the end.
template <class T, class Index>
INGOT_INLINE u64 from_start(T x, Index extent) {
  return static_cast<u64>(x) + (is_nonnegative(x) ? 0 : static_cast<u64>(extent));
}

template <class T, class Index>
INGOT_INLINE bool is_index(T x, Index extent) {
  return from_start(x, extent) < static_cast<u64>(extent);
}

template <class Index>
INGOT_INLINE bool is_position(i64 x, Index size) {
  return static_cast<u64>(x) < static_cast<u64>(size);
}

template <class T, class Index>
INGOT_INLINE Index position(T x, bool is_valid, Index extent) {
  return is_valid ? static_cast<Index>(from_start(x, extent)) : 0;
}

/// Turns the position of a bad index into one that every later check rejects.
template <class T>
INGOT_INLINE T guard(T x, [[maybe_unused]] bool is_valid) {
  if constexpr (traits::is_same<T, i64>) {
    return is_valid ? x : -1;
  } else {
    return x;
  }
}

}  // namespace ingot::kernel
