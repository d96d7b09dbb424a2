#include "random_programs/eager/rounding.hpp"

#include <algorithm>
#include <cmath>

namespace eager {
namespace {

using Real = long double;
using Reals = std::vector<Real>;

/// How many times the bound of pairwise summation is allowed.
constexpr Real few = 4;

struct Estimate {
  Real value = 0;
  Real error = 0;
};

/// The sum of `term(x)`, compensated, since a long double has few digits to spare over a double.
Real total_of(const Reals& row, const auto& term) {
  Real total = 0;
  Real lost = 0;
  for (const Real x : row) {
    const Real next = term(x);
    const Real rounded = total + next;
    lost += std::abs(total) > std::abs(next) ? total - rounded + next : next - rounded + total;
    total = rounded;
  }
  return total + lost;
}

/// Statistics of a row of reals, in arithmetic whose roundings are each at most `unit`.
class Estimator {
 public:
  Estimator(const Reals& row, Real unit)
      : row_(row),
        count_(row.size()),
        unit_(unit),
        summing_(few * unit * std::ceil(std::log2(std::max<Real>(count_, 2)))),
        total_(total_of(row, [](Real x) { return x; })),
        size_(total_of(row, [](Real x) { return std::abs(x); })),
        squares_(total_of(row, [](Real x) { return x * x; })) {}

  /// For rms and stddev, of their squares.
  Estimate of(Statistic statistic) const {
    switch (statistic) {
      case Statistic::sum: return {total_, summing_ * size_};
      case Statistic::kahan_sum:
        return {total_, unit_ * (2 * std::abs(total_) + few * count_ * unit_ * size_)};
      case Statistic::prod: return product();
      case Statistic::mean: return per_element(total_, summing_ * size_);
      case Statistic::rms: return per_element(squares_, summing_ * squares_);
      case Statistic::var:
      case Statistic::stddev: return variance();
      case Statistic::logsumexp: break;
    }
    return log_of_exponentials();
  }

 private:
  /// With room for the few operations that follow a sum.
  Estimate per_element(Real total, Real error) const {
    return {total / count_, (error + few * unit_ * std::abs(total)) / count_};
  }

  /// Every order rounds once for each factor.
  Estimate product() const {
    const Real range = total_of(row_, [](Real x) { return std::abs(std::log2(std::abs(x))); });
    require(!(range > 100), "the product might overflow");
    Real exact = 1;
    for (const Real x : row_) exact *= x;
    return {exact, 2 * count_ * unit_ * std::abs(exact)};
  }

  /// Merging centred moments loses the condition number. Subtracting sums of squares would lose its
  /// square.
  Estimate variance() const {
    const Real mean = total_ / count_;
    const Real spread = total_of(row_, [&](Real x) { return (x - mean) * (x - mean); });
    return per_element(spread, summing_ * (std::sqrt(spread * squares_) + summing_ * squares_));
  }

  /// The sum may be rescaled as it goes, which rounds as often again.
  Estimate log_of_exponentials() const {
    const Real top = *std::max_element(row_.begin(), row_.end());
    const Real excess = std::log(total_of(row_, [&](Real x) { return std::exp(x - top); }));
    return {top + excess, 2 * summing_ + few * unit_ * (1 + std::abs(top) + excess)};
  }

  const Reals& row_;
  Real count_;
  Real unit_;
  /// The error of a sum, as a share of the magnitudes of its terms.
  Real summing_;
  Real total_;
  Real size_;
  Real squares_;
};

Reals parts_of(const Numbers& row, Real Number::*part) {
  Reals parts;
  for (const Number& number : row) {
    const Real size = std::abs(parts.emplace_back(number.*part));
    require(!(size > 1e15L) && !(size > 0 && size < 1e-15L), "a square might not fit");
  }
  return parts;
}

/// The value plus `side` times its error.
Number end_of(Statistic statistic, Estimate real, Estimate imag, int side) {
  const Number end{real.value + side * real.error, imag.value + side * imag.error};
  if (statistic == Statistic::var) return {end.real + end.imag};
  if (statistic != Statistic::rms && statistic != Statistic::stddev) return end;
  return {std::sqrt(std::max<Real>(end.real + end.imag, 0))};
}

}  // namespace

std::optional<int64_t> Bounds::first_outside(const Numbers& numbers) const {
  const auto is_within = [](Real least, Real x, Real most) {
    return std::isnan(least) ? std::isnan(x) : least <= x && x <= most;
  };
  for (int64_t index = 0; index < low.size(); ++index) {
    const Number least = low.at(index);
    const Number most = high.at(index);
    if (!is_within(least.real, numbers.at(index).real, most.real) ||
        !is_within(least.imag, numbers.at(index).imag, most.imag)) {
      return index;
    }
  }
  return std::nullopt;
}

Bounds bounds_of(Statistic statistic, const Tensor& a, const Integers& axes, bool skips_nan) {
  require(a.type.is_inexact() || statistic >= Statistic::mean, "it does not round");
  const bool is_complex = a.type.kind == Kind::complex;
  require(!is_complex || (statistic != Statistic::prod && statistic != Statistic::logsumexp),
          "not modelled for complex numbers");
  const Type terms = a.type.is_inexact() ? a.type : f64;
  const Type type = statistic >= Statistic::rms ? part_type(terms) : terms;
  const Real unit = std::ldexp(1.0L, -promote(terms, f32).digits);

  Numbers lows;
  Numbers highs;
  for (Numbers& row : rows_of(astype(a, terms), axes)) {
    if (skips_nan) std::erase_if(row, std::mem_fn(&Number::is_nan));
    const auto estimate = [&](Real Number::*part) {
      return Estimator(parts_of(row, part), unit).of(statistic);
    };
    const Estimate real = estimate(&Number::real);
    const Estimate imag = is_complex ? estimate(&Number::imag) : Estimate{};
    lows.push_back(convert(end_of(statistic, real, imag, -1), promote(type, f64), type));
    highs.push_back(convert(end_of(statistic, real, imag, 1), promote(type, f64), type));
  }
  const Integers shape = reduced_shape(a.shape, axes, true);
  return {make_tensor(shape, type, lows), make_tensor(shape, type, highs)};
}

Bounds operator-(const Tensor& a, const Bounds& b) {
  return {apply(Binary::subtract, a, b.high), apply(Binary::subtract, a, b.low)};
}

}  // namespace eager
