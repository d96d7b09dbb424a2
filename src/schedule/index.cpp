#include "schedule/index.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace ingot::schedule {
namespace {

SymInt floor_div(SymInt a, SymInt b) { return a / b - (a < 0 && a % b < 0 ? 1 : 0); }

/// The largest factor that the divisor shares with every coefficient.
SymInt common_factor(const Affine& index, SymInt divisor) {
  for (const Term& term : index.terms) divisor = gcd(divisor, term.coefficient);
  return divisor;
}

/// Rounds the constant down; the coefficients divide exactly.
Affine divided(Affine index, SymInt factor) {
  index.constant = floor_div(index.constant, factor);
  for (Term& term : index.terms) term.coefficient /= factor;
  return index;
}

}  // namespace

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum{a.constant + b.constant, a.terms};
  for (const Term& term : b.terms) {
    const auto place = std::find_if(sum.terms.begin(), sum.terms.end(), [&](const Term& other) {
      return other.variable >= term.variable;
    });
    if (place == sum.terms.end() || place->variable != term.variable) {
      sum.terms.insert(place, term);
    } else {
      place->coefficient += term.coefficient;
      if (place->coefficient == 0) sum.terms.erase(place);
    }
  }
  return sum;
}

Affine operator+(Affine a, SymInt constant) {
  a.constant += constant;
  return a;
}

Affine operator*(Affine a, SymInt factor) {
  if (factor == 0) return {};
  a.constant *= factor;
  for (Term& term : a.terms) term.coefficient *= factor;
  return a;
}

Affine IndexAlgebra::leaf(Variable::Kind kind, int source, SymInt extent, AxisSet axes) {
  return intern({.kind = kind, .source = source, .range = {0, extent - 1}, .axes = axes});
}

IndexAlgebra::Division IndexAlgebra::divide(const Affine& dividend, SymInt divisor) const {
  const auto with_rests_up_to = [&](SymInt largest) {
    Division division{.rest = {dividend.constant, {}}};
    for (const auto& [variable, coefficient] : dividend.terms) {
      SymInt whole = coefficient / divisor;
      SymInt rest = coefficient % divisor;
      if (abs(rest) > largest) {
        const SymInt sign = rest > 0 ? 1 : -1;
        whole += sign;
        rest -= sign * divisor;
      }
      if (whole != 0) division.whole.terms.push_back({variable, whole});
      if (rest != 0) division.rest.terms.push_back({variable, rest});
    }
    division.whole.constant = floor_div(range(division.rest).low, divisor);
    division.rest.constant -= division.whole.constant * divisor;
    return division;
  };
  Division plain = with_rests_up_to(divisor);
  if (range(plain.rest).high < divisor) return plain;
  // A step along an antidiagonal is a whole row less one element.
  Division nearest = with_rests_up_to(divisor / 2);
  return range(nearest.rest).high < divisor ? nearest : plain;
}

Affine IndexAlgebra::quotient(const Affine& dividend, SymInt divisor) {
  const auto [whole, rest] = divide(dividend, divisor);
  const SymInt highest = range(rest).high;
  if (highest < divisor) return whole;
  note_helpful_splits(rest, divisor);
  const SymInt factor = common_factor(rest, divisor);
  return whole + intern({.kind = Variable::Kind::quotient,
                         .operand = divided(rest, factor),
                         .bound = divisor / factor,
                         .range = {0, highest / divisor},
                         .axes = axes(rest)});
}

Affine IndexAlgebra::remainder(const Affine& dividend, SymInt divisor) {
  Affine rest = divide(dividend, divisor).rest;
  if (range(rest).high < divisor) return rest;
  note_helpful_splits(rest, divisor);
  const SymInt factor = common_factor(rest, divisor);
  const Affine coarse = intern({.kind = Variable::Kind::remainder,
                                .operand = divided(rest, factor),
                                .bound = divisor / factor,
                                .range = {0, divisor / factor - 1},
                                .axes = axes(rest)});
  return coarse * factor + (rest.constant - floor_div(rest.constant, factor) * factor);
}

Affine IndexAlgebra::clamp(const Affine& index, SymInt extent) {
  const Range given = range(index);
  if (given.low >= 0 && given.high < extent) return index;
  const Range clamped{std::clamp<SymInt>(given.low, 0, extent - 1),
                      std::clamp<SymInt>(given.high, 0, extent - 1)};
  if (clamped.low == clamped.high) return {clamped.low, {}};
  return intern({.kind = Variable::Kind::clamp,
                 .operand = index,
                 .bound = extent,
                 .range = clamped,
                 .axes = axes(index)});
}

Affine IndexAlgebra::fold(const Affine& index, SymInt mirror) {
  const Range given = range(index);
  if (2 * given.high <= mirror) return index;
  if (2 * given.low >= mirror) return index * -1 + mirror;
  return intern({.kind = Variable::Kind::fold,
                 .operand = index,
                 .bound = mirror,
                 .range = {std::min(given.low, mirror - given.high), mirror / 2},
                 .axes = axes(index)});
}

Affine IndexAlgebra::confine(const Affine& index, SymInt extent, graph::Boundary boundary) {
  if (extent == 1) return {};
  switch (boundary) {
    case graph::Boundary::wrap: return remainder(index, extent);
    case graph::Boundary::reflect: return fold(remainder(index, 2 * extent - 2), 2 * extent - 2);
    case graph::Boundary::symmetric: return fold(remainder(index, 2 * extent), 2 * extent - 1);
    case graph::Boundary::clamp: break;
  }
  return clamp(index, extent);
}

Affine IndexAlgebra::derive(Variable::Kind kind, const Affine& operand, SymInt bound) {
  switch (kind) {
    case Variable::Kind::quotient: return quotient(operand, bound);
    case Variable::Kind::remainder: return remainder(operand, bound);
    case Variable::Kind::clamp: return clamp(operand, bound);
    default: ensure(kind == Variable::Kind::fold, "only derived variables have an operation");
  }
  return fold(operand, bound);
}

Affine IndexAlgebra::through(const graph::SymLayout& layout, Affine index) {
  Affine position{layout.offset, {}};
  for (int axis = rank(layout.shape) - 1; axis > 0; --axis) {
    if (layout.strides[axis] != 0) {
      position = position + remainder(index, layout.shape[axis]) * layout.strides[axis];
    }
    index = quotient(index, layout.shape[axis]);
  }
  return rank(layout.shape) == 0 ? position : position + index * layout.strides[0];
}

bool IndexAlgebra::may_meet(const Affine& a, const Affine& b) const {
  // Seek x and y with a(x) - b(y) = 0: a sum of terms that vary independently.
  std::vector<Term> terms = a.terms;
  for (const Term& term : b.terms) terms.push_back({term.variable, -term.coefficient});
  const Affine difference{a.constant - b.constant, terms};
  const Range whole = range(difference);
  if (whole.low > 0 || whole.high < 0) return false;

  // A GCD dependence test: modulo a stride its multiples drop out, so a[0::2] never meets a[1::2].
  return std::none_of(terms.begin(), terms.end(), [&](const Term& stride) {
    const SymInt modulus = abs(stride.coefficient);
    if (modulus == 1) return false;
    Affine residue{difference.constant, terms};
    for (Term& term : residue.terms) term.coefficient %= modulus;
    const Range rest = range(residue);
    const SymInt past_a_multiple = (rest.low % modulus + modulus) % modulus;
    return past_a_multiple > 0 && past_a_multiple + (rest.high - rest.low) < modulus;
  });
}

Range IndexAlgebra::range(const Affine& index) const {
  Range total{index.constant, index.constant};
  for (const auto& [variable, coefficient] : index.terms) {
    const Range& own = variables_[variable].range;
    total.low += coefficient * (coefficient > 0 ? own.low : own.high);
    total.high += coefficient * (coefficient > 0 ? own.high : own.low);
  }
  return total;
}

AxisSet IndexAlgebra::axes(const Affine& index) const {
  AxisSet set = 0;
  for (const Term& term : index.terms) set |= variables_[term.variable].axes;
  return set;
}

SymInt IndexAlgebra::magnitude(const Affine& index) const {
  SymInt total = abs(index.constant);
  for (const auto& [variable, coefficient] : index.terms) {
    total += abs(coefficient) * std::max<SymInt>(variables_[variable].range.high, 1);
  }
  return total;
}

std::string IndexAlgebra::text(const Affine& index) const {
  std::string sum;
  for (const auto& [id, coefficient] : index.terms) {
    const Variable& variable = variables_[id];
    if (coefficient.hint() != 1) sum += fmt::format("{}*", coefficient.hint());
    const bool is_axis = variable.kind == Variable::Kind::axis;
    sum += fmt::format("{}{} + ", is_axis ? "i" : "k", is_axis ? variable.source : id);
  }
  if (index.constant.hint() == 0 && !sum.empty()) return sum.substr(0, sum.size() - 3);
  return sum + std::to_string(index.constant.hint());
}

void IndexAlgebra::note_helpful_splits(const Affine& rest, SymInt divisor) {
  for (const auto& [id, coefficient] : rest.terms) {
    const Variable& variable = variables_[id];
    if (variable.kind != Variable::Kind::axis || divisor % coefficient != 0) continue;
    const SymInt inner_extent = divisor / abs(coefficient);
    const SymInt extent = variable.range.high + 1;
    if (inner_extent < extent && extent % inner_extent == 0) {
      helpful_splits_.push_back({variable.source, inner_extent});
    }
  }
}

Affine IndexAlgebra::intern(Variable variable) {
  const auto [entry, is_new] = known_.try_emplace(
      {variable.kind, variable.source, variable.operand, variable.bound}, size());
  if (is_new) variables_.push_back(std::move(variable));
  return Affine::of(entry->second);
}

}  // namespace ingot::schedule
