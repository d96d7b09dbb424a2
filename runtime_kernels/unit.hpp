// Powers of two to measure floats in, so that their squares and products stay in range. Such a
// change of unit rounds nothing. All works on the bits, since frexp and ldexp do not vectorise.
#pragma once

#include "runtime_kernels/arithmetic.hpp"

namespace ingot::kernel {

/// A power of two, of f32 or f64. Both it and its inverse are normal numbers.
template <class T>
struct Unit {
  using Bits = traits::Bits<T>;
  using Exponent = traits::Choose<sizeof(T) == 4, i32, i64>;
  static constexpr int greatest_exponent = sizeof(T) == 4 ? 126 : 1022;

  /// In this unit, a normal `x` is from 1/2 to 8 in magnitude. Its exponent field is that of `x`
  /// but for ending in 01, which keeps it clear of both ends of the range with no comparison.
  static INGOT_INLINE Unit of(T x) {
    constexpr Bits kept = traits::sign_mask<T> - (Bits{4} << shift);
    return {op::bitcast<T>((op::bitcast<Bits>(x) & kept) | (Bits{1} << shift))};
  }

  static INGOT_INLINE Unit with_exponent(Exponent exponent) {
    return {op::bitcast<T>(one + (static_cast<Bits>(exponent) << shift))};
  }

  /// The few bits in which the results of of() differ.
  static constexpr Bits code_mask = (greatest_exponent + 2) / 2 - 1;
  INGOT_INLINE Bits code() const { return bits() >> (shift + 2); }
  static INGOT_INLINE Unit with_code(Bits code) { return of(op::bitcast<T>(code << (shift + 2))); }

  INGOT_INLINE Exponent exponent() const {
    return static_cast<Exponent>((bits() >> shift) - (one >> shift));
  }
  INGOT_INLINE T inverse() const { return op::bitcast<T>(2 * one - bits()); }

  /// This unit in a `larger` one. It is 0 rather than subnormal, which would slow a CPU.
  INGOT_INLINE T in(Unit larger) const {
    const auto ratio = static_cast<Exponent>(one + bits() - larger.bits());
    return op::bitcast<T>(op::maximum(ratio, Exponent{0}));
  }

  T value;

 private:
  static constexpr int shift = traits::fraction_bits<T>;
  static constexpr Bits one = Bits{greatest_exponent + 1} << shift;

  INGOT_INLINE Bits bits() const { return op::bitcast<Bits>(value); }
};

}  // namespace ingot::kernel
