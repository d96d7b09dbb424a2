// The model's elementwise operations, reductions and updates.
#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "random_programs/eager/tensor.hpp"

namespace eager {
namespace {

Numbers operand(const Tensor& a, Type type, const Integers& shape) {
  return broadcast_to(a.type == type ? a : astype(a, type), shape).numbers();
}

/// Refuses terms unless every partial sum, in any order, fits in `digits` binary digits.
void require_exact_sum(std::span<const Number> terms, int digits) {
  constexpr long double per_unit = 4;
  long double bound = 0;
  for (const Number term : terms) {
    for (const long double part : {term.real * per_unit, term.imag * per_unit}) {
      if (!std::isfinite(part)) continue;
      require(part == std::rint(part), "the sum might round");
      bound += std::abs(part);
    }
  }
  require(bound <= std::ldexp(1.0L, digits), "the sum might round");
}

Type reduced_type(Reduction reduction, Type type) {
  switch (reduction) {
    case Reduction::sum:
    case Reduction::kahan_sum:
    case Reduction::prod:
      if (type.is_inexact()) return type;
      return type.kind == Kind::unsigned_integer ? u64 : i64;
    case Reduction::nanmin:
    case Reduction::nanmax:
    case Reduction::min:
    case Reduction::max: return type;
    case Reduction::any:
    case Reduction::all: return boolean;
    default: return i64;
  }
}

Number fold(Binary operation, Type type, Number result, std::span<const Number> row) {
  for (const Number number : row) result = apply(operation, type, result, number);
  return result;
}

/// Skips NaN, unless there is nothing else.
Number fold_numbers(Binary operation, Type type, std::span<const Number> row) {
  Numbers numbers(row.begin(), row.end());
  std::erase_if(numbers, std::mem_fn(&Number::is_nan));
  return numbers.empty() ? row.front() : fold(operation, type, numbers.front(), numbers);
}

/// The first NaN, else the first element that no other beats.
Number position_of_best(std::span<const Number> row, long double direction) {
  size_t best = 0;
  for (size_t index = 1; index < row.size() && !row[best].is_nan(); ++index) {
    if (row[index].is_nan() || direction * row[index].real > direction * row[best].real) {
      best = index;
    }
  }
  return {static_cast<long double>(best)};
}

Number sum_of(std::span<const Number> row, Type type) {
  if (!type.is_inexact()) return fold(Binary::add, type, {}, row);
  const Type wide = promote(type, f32);
  require_exact_sum(row, wide.digits);
  return convert(fold(Binary::add, wide, {}, row), wide, type);
}

Number reduce_row(Reduction reduction, Type type, std::span<const Number> row) {
  const auto count = std::count_if(row.begin(), row.end(), std::mem_fn(&Number::is_true));
  switch (reduction) {
    case Reduction::sum:
    case Reduction::kahan_sum: return sum_of(row, type);
    case Reduction::nanmin: return fold_numbers(Binary::minimum, type, row);
    case Reduction::nanmax: return fold_numbers(Binary::maximum, type, row);
    case Reduction::prod:
      require(type.is_integer(), "the product might round");
      return fold(Binary::multiply, type, {1}, row);
    case Reduction::min: return fold(Binary::minimum, type, row.front(), row);
    case Reduction::max: return fold(Binary::maximum, type, row.front(), row);
    case Reduction::argmin: return position_of_best(row, -1);
    case Reduction::argmax: return position_of_best(row, 1);
    case Reduction::any: return {count > 0 ? 1.0L : 0.0L};
    case Reduction::all: return {count == std::ssize(row) ? 1.0L : 0.0L};
    default: return {static_cast<long double>(count)};
  }
}

}  // namespace

Tensor astype(const Tensor& a, Type type) {
  require(a.size() > 0 || a.type.kind != Kind::complex, "nothing to convert");
  Numbers numbers = a.numbers();
  for (Number& number : numbers) number = convert(number, a.type, type);
  return make_tensor(a.shape, type, numbers);
}

Tensor apply(Unary operation, const Tensor& a) {
  apply(operation, a.type, Number{1});  // The type is checked even if `a` is empty.
  Numbers numbers = a.numbers();
  for (Number& number : numbers) number = apply(operation, a.type, number);
  return make_tensor(a.shape, a.type, numbers);
}

Tensor apply(Binary operation, const Tensor& a, const Tensor& b) {
  const Integers shape = broadcast_shapes(a.shape, b.shape);
  const Type type = promote(a.type, b.type);
  apply(operation, type, Number{1}, Number{1});
  const bool compares = operation >= Binary::less;
  const bool is_unconverted = compares && a.type.is_integer() && b.type.is_integer();
  Numbers left = operand(a, is_unconverted ? a.type : type, shape);
  const Numbers right = operand(b, is_unconverted ? b.type : type, shape);
  for (size_t index = 0; index < left.size(); ++index) {
    left[index] = apply(operation, type, left[index], right[index]);
  }
  return make_tensor(shape, compares ? boolean : type, left);
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Integers shape = broadcast_shapes(condition.shape, broadcast_shapes(a.shape, b.shape));
  const Type type = promote(a.type, b.type);
  const Numbers conditions = operand(condition, boolean, shape);
  const Numbers others = operand(b, type, shape);
  Numbers numbers = operand(a, type, shape);
  for (size_t index = 0; index < numbers.size(); ++index) {
    if (!conditions[index].is_true()) numbers[index] = others[index];
  }
  return make_tensor(shape, type, numbers);
}

Tensor make_complex(const Tensor& real, const Tensor& imag) {
  require(real.type == imag.type && (real.type == f32 || real.type == f64), "not parts");
  Tensor result = astype(real, real.type == f32 ? c64 : c128);
  eager::imag(result).assign(imag);
  return result;
}

Integers reduced_shape(const Integers& shape, const Integers& axes, bool keepdims) {
  Integers result;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const bool is_kept = std::ranges::count(axes, axis) == 0;
    if (is_kept || keepdims) result.push_back(is_kept ? shape[axis] : 1);
  }
  return result;
}

std::vector<Numbers> rows_of(const Tensor& a, const Integers& axes) {
  require(a.size() > 0, "empty");
  Integers order;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  order.insert(order.end(), axes.begin(), axes.end());
  const Numbers numbers = transpose(a, order).numbers();
  const int64_t length = a.size() / product(reduced_shape(a.shape, axes, false));
  std::vector<Numbers> rows;
  for (auto first = numbers.begin(); first != numbers.end(); first += length) {
    rows.emplace_back(first, first + length);
  }
  return rows;
}

Tensor reduce(Reduction reduction, const Tensor& a, const Integers& axes, bool keepdims) {
  require(a.type.kind != Kind::complex || reduction == Reduction::sum ||
              reduction == Reduction::kahan_sum,
          "no order is modelled");
  const Type type = reduced_type(reduction, a.type);
  Numbers results;
  for (const Numbers& row : rows_of(a, axes)) results.push_back(reduce_row(reduction, type, row));
  return make_tensor(reduced_shape(a.shape, axes, keepdims), type, results);
}

Tensor cumsum(const Tensor& a, int axis) {
  require(a.size() > 0, "empty");
  const Type type = reduced_type(Reduction::sum, a.type);
  const Type wide = type.is_inexact() ? promote(type, f32) : type;
  Numbers totals = operand(a, wide, a.shape);
  if (type.is_inexact()) require_exact_sum(totals, wide.digits);
  const int64_t apart = product({a.shape.begin() + axis + 1, a.shape.end()});
  for (int64_t index = 0; index < a.size(); ++index) {
    const bool is_first = index / apart % a.shape[axis] == 0;
    const Number before = is_first ? Number{} : totals[index - apart];
    const Number total = apply(Binary::add, wide, before, totals[index]);
    require(!is_first || identical(total, totals[index]), "a sum of -0.0 alone has either sign");
    totals[index] = total;
  }
  return astype(make_tensor(a.shape, wide, totals), type);
}

void update(Binary operation, const Tensor& target, const Tensor& other) {
  const Tensor result = apply(operation, target, other);
  require(result.type.kind <= target.type.kind, "the target cannot hold the result");
  target.assign(result);
}

void add_at(const Tensor& target, const Tensor& indices, const Tensor& values) {
  const Tensor chosen = view_take(target, indices, 0);
  const Type type = target.type.is_inexact() ? target.type : promote(target.type, values.type);
  const Numbers terms = operand(values, type, chosen.shape);
  require(std::ranges::equal(terms, operand(values, promote(type, values.type), chosen.shape),
                             identical),
          "devices differ on whether a term is rounded first");
  std::map<int64_t, Numbers> terms_by_address;
  for (int64_t index = 0; index < chosen.size(); ++index) {
    Numbers& list = terms_by_address[chosen.elements[index].address];
    if (list.empty()) list.push_back(chosen.at(index));
    list.push_back(terms[index]);
  }
  for (auto& [address, list] : terms_by_address) {
    if (target.type.is_inexact()) require_exact_sum(list, target.type.digits);
    const bool commutes = type == target.type || (type.is_integer() && target.type.is_integer());
    for (const Number term : std::span(list).subspan(1)) {
      require(commutes || identical(term, list.back()), "the order would show");
      const Number sum = apply(Binary::add, type, convert(list.front(), target.type, type), term);
      list.front() = convert(sum, type, target.type);
    }
  }
  Numbers totals;
  for (const Element& at : chosen.elements) totals.push_back(terms_by_address[at.address].front());
  chosen.assign(make_tensor(chosen.shape, target.type, totals));
}

}  // namespace eager
