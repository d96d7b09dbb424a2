// The model's sums of products.
#include <algorithm>
#include <cmath>
#include <map>

#include "random_programs/eager/functions.hpp"

namespace eager {
namespace {

constexpr int64_t most_terms = 400'000;

/// A sum of products, and for inexact types a bound on every number that could come up on the way.
class Total {
 public:
  explicit Total(Type type) : type_(type) {}

  void add_product_of(const Numbers& factors) {
    Number term{1};
    long double size = 1;
    for (const Number factor : factors) {
      term = multiplied(term, factor);
      size *= std::max(std::abs(factor.real) + std::abs(factor.imag), 1.0L);
    }
    bound_ += size;
    sum_ = type_.is_inexact() ? Number{sum_.real + term.real, sum_.imag + term.imag}
                              : apply(Binary::add, type_, sum_, term);
  }

  Number result(int digits) const {
    if (!type_.is_inexact()) return sum_;
    require(bound_ <= std::ldexp(1.0L, digits), "the product might round");
    return convert(sum_, promote(type_, f64), type_);
  }

 private:
  Number multiplied(Number x, Number y) const {
    if (!type_.is_inexact()) return apply(Binary::multiply, type_, x, y);
    require(y.real == std::rint(y.real) && y.imag == std::rint(y.imag), "the product might round");
    return {x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real};
  }

  Type type_;
  Number sum_;
  long double bound_ = 0;
};

/// What an average or a norm computes in.
Tensor widened(const Tensor& a, Type type) { return astype(astype(a, type), promote(type, f32)); }

}  // namespace

Tensor contracted(const std::vector<std::string>& inputs, const std::string& output,
                  const std::vector<Tensor>& operands, bool rounds_once) {
  // The output's letters come first, so each of its elements has a run of terms.
  std::string letters = output;
  std::map<char, int64_t> extents;
  Type type = operands.front().type;
  for (size_t number = 0; number < operands.size(); ++number) {
    type = promote(type, operands[number].type);
    for (size_t axis = 0; const char letter : inputs[number]) {
      extents[letter] = std::max(extents[letter], operands[number].shape[axis++]);
      if (letters.find(letter) == std::string::npos) letters += letter;
    }
  }
  Integers domain;
  for (const char letter : letters) domain.push_back(extents[letter]);
  require(product(domain) <= most_terms, "too large");
  std::vector<Numbers> elements;
  for (const Tensor& operand : operands) {
    require(operand.size() > 0, "empty");
    elements.push_back(astype(operand, type).numbers());
  }

  const Integers shape(domain.begin(), domain.begin() + std::ssize(output));
  std::vector<Total> totals(product(shape), Total(type));
  const int64_t run = product(domain) / product(shape);
  Integers at(domain.size());
  Numbers factors(operands.size());
  for (int64_t term = 0; term < run * std::ssize(totals); ++term) {
    for (size_t number = 0; number < operands.size(); ++number) {
      int64_t index = 0;
      for (size_t axis = 0; const int64_t extent : operands[number].shape) {
        index = index * extent + at[letters.find(inputs[number][axis++])] % extent;
      }
      factors[number] = elements[number][index];
    }
    totals[term / run].add_product_of(factors);
    for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == domain[axis];) at[axis] = 0;
  }
  Numbers results;
  const int digits = rounds_once ? promote(type, f32).digits : type.digits;
  for (const Total& total : totals) results.push_back(total.result(digits));
  return make_tensor(shape, type, results);
}

Tensor cross(const Tensor& a, const Tensor& b, int axis) {
  require(a.shape == b.shape && a.shape[axis] == 3, "not vectors in space");
  const auto term = [&](int i, int j) {
    return apply(Binary::multiply, indexed(a, axis, i), indexed(b, axis, j));
  };
  Tensor result = astype(a, promote(a.type, b.type));
  for (int i = 0; i < 3; ++i) {
    indexed(result, axis, i)
        .assign(apply(Binary::subtract, term(i + 1, i + 2), term(i + 2, i + 1)));
  }
  return result;
}

Tensor norm(const Tensor& a, double order, int axis) {
  const Type type = a.type.is_inexact() ? a.type : f64;
  Tensor terms = apply(Unary::absolute, widened(a, type));
  if (order == 2) terms = apply(Binary::multiply, terms, terms);
  const Tensor total = reduce(order > 2 ? Reduction::max : Reduction::sum, terms, {axis}, false);
  return astype(order == 2 ? apply(Unary::square_root, total) : total, type);
}

Tensor average(const Tensor& a, int axis, const Tensor& weights) {
  const Type type = promote(a.type.is_inexact() ? a.type : f64, weights.type);
  const Tensor shares = widened(weights, type);
  const Tensor whole = reduce(Reduction::sum, shares, {axis}, false);
  require(std::ranges::all_of(whole.numbers(), &Number::is_true), "the weights sum to zero");
  const Tensor terms = apply(Binary::multiply, widened(a, type), shares);
  return astype(apply(Binary::divide, reduce(Reduction::sum, terms, {axis}, false), whole), type);
}

}  // namespace eager
