#include "ops/elementwise/apply.hpp"

#include <algorithm>
#include <string>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ops/indexing/uncompacted.hpp"
#include "ops/promotion.hpp"

namespace ingot::ops {
namespace {

const Array& array_of(const Array* operand) { return *operand; }
const Array& array_of(const record::Operand& operand) { return operand.array; }

/// "a", "a and b" or "a, b and c".
template <class Operand, class Property>
std::string list(std::initializer_list<Operand> operands, Property property) {
  std::string text;
  for (const Operand& operand : operands) {
    if (&operand != operands.begin()) text += &operand + 1 == operands.end() ? " and " : ", ";
    text += to_string(property(array_of(operand)));
  }
  return text;
}

/// Grows `common` so that `shape` broadcasts to it, if that can be done.
bool stretch(Shape& common, const Shape& shape) {
  Shape shorter = shape;
  if (rank(shorter) > rank(common)) std::swap(shorter, common);
  for (int axis = -rank(shorter); axis < 0; ++axis) {
    if (common[axis] == 1) common[axis] = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != common[axis]) return false;
  }
  return true;
}

template <class Operand>
Shape broadcast(std::string_view operation, std::initializer_list<Operand> operands) {
  Shape common;
  for (const Operand& operand : operands) {
    if (!stretch(common, array_of(operand).shape())) {
      fail<ShapeError>("{}: shapes {} do not broadcast together", operation,
                       list(operands, [](const Array& a) { return a.shape(); }));
    }
  }
  return common;
}

/// The one shape of all the operands that are not 0-d, or null. Most calls have one.
const Shape* shared_shape(std::initializer_list<record::Operand> operands) {
  const Shape* shared = nullptr;
  for (const record::Operand& operand : operands) {
    const Shape& shape = operand.array.shape();
    if (shared == nullptr || rank(*shared) == 0) {
      shared = &shape;
    } else if (rank(shape) != 0 && shape != *shared) {
      return nullptr;
    }
  }
  return shared;
}

Dtype widened(const Promotion& promotion, graph::DtypeRule::Widen widen) {
  using enum graph::DtypeRule::Widen;
  const Dtype common = promotion.result();
  switch (widen) {
    case to_int8: return common == bool_ ? int8 : common;
    case to_float: return promotion.inexact_result();
    case to_float64: return is_inexact(common) ? common : float64;
    case never: break;
  }
  return common;
}

}  // namespace

void reject_dtypes(std::string_view operation, Operands operands) {
  fail<TypeError>("{}: not defined for {}", operation,
                  list(operands, [](const Array& a) { return a.dtype(); }));
}

Dtype operand_dtype(std::string_view operation, graph::Op op, Operands operands) {
  Promotion promotion;
  for (const Array* operand : operands) promotion.add(*operand);
  const graph::DtypeRule& rule = info(op).rule;
  const Dtype dtype = widened(promotion, rule.widen);
  if (!rule.computes_in(dtype)) reject_dtypes(operation, operands);
  return dtype;
}

Shape common_shape(std::string_view operation, Operands operands) {
  return broadcast(operation, operands);
}

Array map(std::string_view operation, graph::Op op, std::initializer_list<record::Operand> operands,
          Dtype result) {
  const auto is_subscript = [](const record::Operand& operand) {
    return record::unread_subscript_of(operand.array) != nullptr;
  };
  if (std::ranges::any_of(operands, is_subscript)) {
    if (auto mapped = map_uncompacted(operation, op, operands, result)) return *std::move(mapped);
  }
  if (const Shape* shape = shared_shape(operands)) {
    return record::map(operation, op, operands, *shape, result);
  }
  const Shape shape = broadcast(operation, operands);
  check_shape(operation, shape, result);
  return record::map(operation, op, operands, shape, result);
}

Array apply(graph::Op op, const Array& x) {
  if (auto result = record::map_if_alike(op, x)) return *std::move(result);
  const graph::OpInfo& row = info(op);
  const Dtype dtype = operand_dtype(row.name, op, {&x});
  return map(row.name, op, {{x, dtype}}, row.rule.result_for(dtype));
}

Array apply(graph::Op op, const Array& a, const Array& b) {
  if (auto result = record::map_if_alike(op, a, b)) return *std::move(result);
  const graph::OpInfo& row = info(op);
  const Dtype dtype = operand_dtype(row.name, op, {&a, &b});
  return map(row.name, op, {{a, dtype}, {b, dtype}}, row.rule.result_for(dtype));
}

}  // namespace ingot::ops
