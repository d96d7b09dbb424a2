// NumPy 2's promotion of operands, some of which may be weak C++ numbers.
#pragma once

#include <span>

#include "ingot/array.hpp"

namespace ingot::ops {

/// The common dtype of the operands that it has been shown, in any order.
class Promotion {
 public:
  void add(const Array& operand);
  /// Counts an array of this dtype, which is not weak.
  void add(Dtype dtype);

  /// Of no operands, bool.
  Dtype result() const;
  /// What a function of floats computes in: the narrowest float that holds each operand.
  Dtype inexact_result() const;

 private:
  // Each starts as bool, which yields to every other dtype. Integers wait apart from floats because
  // promotion is not associative: float16 holds int8 and uint8, but not their common int16.
  Dtype exact_ = bool_;
  Dtype widest_exact_ = bool_;
  Dtype inexact_ = bool_;
  Dtype weak_ = bool_;
};

/// NumPy's result_type.
Dtype promote(std::span<const Array> operands);

template <std::same_as<Array>... Rest>
Dtype promote(const Array& first, const Rest&... rest) {
  Promotion promotion;
  promotion.add(first);
  (promotion.add(rest), ...);
  return promotion.result();
}

/// The narrowest float that holds a bool or an integer, as sqrt gives. Other dtypes are their own.
Dtype inexact_dtype(Dtype dtype);

/// -1 if `a` is a weak integer below the range of the integer `dtype`, 1 if above, else 0.
int side_of_range(const Array& a, Dtype dtype);

/// Whether `a` is a real C++ number with this value.
bool is_number(const Array& a, double value);

}  // namespace ingot::ops
