#include "ops/promotion.hpp"

#include "core/dtype.hpp"
#include "record/handle.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {
namespace {

/// The common dtype of two numbers. An integer yields to any float, and to an integer beyond int64.
Dtype promote_numbers(Dtype first, Dtype second) {
  if (is_inexact(first) && is_inexact(second)) return result_type(first, second);
  if (first == bool_ || is_inexact(second)) return second;
  return first == int64 && second == uint64 ? second : first;
}

/// A number counts only if it is of a later kind than the arrays, and then keeps their precision.
Dtype promote_with_number(Dtype arrays, Dtype number) {
  if (is_inexact(arrays)) return is_complex(number) ? result_type(arrays, complex64) : arrays;
  return arrays == bool_ || is_inexact(number) ? number : arrays;
}

}  // namespace

void Promotion::add(const Array& operand) {
  if (record::is_weak(operand)) {
    weak_ = promote_numbers(weak_, operand.dtype());
  } else {
    add(operand.dtype());
  }
}

void Promotion::add(Dtype dtype) {
  if (is_inexact(dtype)) {
    inexact_ = inexact_ == bool_ ? dtype : result_type(inexact_, dtype);
  } else {
    exact_ = result_type(exact_, dtype);
    if (info(dtype).bytes > info(widest_exact_).bytes) widest_exact_ = dtype;
  }
}

Dtype Promotion::result() const {
  Dtype arrays = exact_;
  if (inexact_ != bool_) {
    arrays = widest_exact_ == bool_ ? inexact_ : result_type(inexact_, widest_exact_);
  }
  return promote_with_number(arrays, weak_);
}

Dtype Promotion::inexact_result() const {
  const Dtype common = result();
  if (inexact_ != bool_ || is_inexact(weak_)) return common;
  return inexact_dtype(exact_ == bool_ ? common : widest_exact_);
}

Dtype promote(std::span<const Array> operands) {
  Promotion promotion;
  for (const Array& operand : operands) promotion.add(operand);
  return promotion.result();
}

Dtype inexact_dtype(Dtype dtype) { return is_inexact(dtype) ? dtype : result_type(dtype, float16); }

int side_of_range(const Array& a, Dtype dtype) {
  if (!is_integer(dtype) || !record::is_weak(a) || !is_integer(a.dtype())) return 0;
  const Constant value = record::weak_value(a);
  const int unused_bits = 64 - 8 * info(dtype).bytes + (is_signed(dtype) ? 1 : 0);
  const uint64_t highest = ~uint64_t{0} >> unused_bits;
  if (is_signed(value.dtype) && value.as<int64_t>() < 0) {
    return is_signed(dtype) && ~value.as<uint64_t>() <= highest ? 0 : -1;
  }
  return value.as<uint64_t>() <= highest ? 0 : 1;
}

bool is_number(const Array& a, double value) {
  return record::is_weak(a) && !is_complex(a.dtype()) &&
         record::weak_as("", record::weak_value(a), float64).as<double>() == value;
}

}  // namespace ingot::ops
