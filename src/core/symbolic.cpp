#include "core/symbolic.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/tape.hpp"

namespace ingot {

int64_t SymInt::specialized() const {
  if (is_constant()) return hint_;
  Tape::current().guard_side(*this, hint_);
  Tape::current().guard_side(*this, hint_ + 1);
  return hint_;
}

int32_t SymInt::sum_term(SymInt a, int64_t factor, SymInt b) {
  Tape& tape = Tape::current();
  std::vector<Tape::Summand> summands = tape.summands_of(a.term_);
  for (const auto& [term, coefficient] : tape.summands_of(b.term_)) {
    summands.emplace_back(term, factor * coefficient);
  }
  return tape.sum(std::move(summands));
}

SymInt SymInt::multiply(SymInt a, SymInt b) {
  if (b.term_ < a.term_) std::swap(a, b);
  if (a.is_constant()) return add(0, a.hint_, b);
  return Tape::current().apply(Tape::Op::product, a, b, a.hint_ * b.hint_);
}

SymInt SymInt::divide(SymInt a, SymInt b, bool wants_remainder) {
  Tape& tape = Tape::current();
  SymInt quotient = a.hint_ / b.hint_;
  if (b.is_constant()) {
    std::vector<Tape::Summand> summands = tape.summands_of(a.term_);
    const auto divides = [&](const auto& summand) { return summand.second % b.hint_ == 0; };
    if (std::ranges::all_of(summands, divides)) {
      for (Tape::Summand& summand : summands) summand.second /= b.hint_;
      quotient.term_ = tape.sum(std::move(summands));
    }
  }
  // Most divisions in an index are of a stride by itself, or by a longer one. Those stay linear.
  const SymInt remainder = a - quotient * b;
  if (!remainder.is_constant() && quotient.hint_ != 0) {
    return wants_remainder ? tape.apply(Tape::Op::remainder, a, b, remainder.hint_)
                           : tape.apply(Tape::Op::quotient, a, b, quotient.hint_);
  }
  const bool is_exact = remainder.is_constant() && remainder.hint_ == 0;
  if (!is_exact) tape.guard_side(a, 0);
  guard_order(abs(remainder), abs(b));
  return wants_remainder ? remainder : quotient;
}

SymInt SymInt::common_divisor(SymInt a, SymInt b) {
  const int64_t hint = std::gcd(a.hint_, b.hint_);
  const auto is_unit = [](SymInt x) { return x.is_constant() && std::abs(x.hint_) == 1; };
  if (are_constant(a, b) || is_unit(a) || is_unit(b)) return hint;
  return Tape::current().apply(Tape::Op::gcd, a, b, hint);
}

void SymInt::guard_order(SymInt a, SymInt b) { Tape::current().guard_side(a - b, 0); }

int ceil_pow2(SymInt count, int most) {
  const auto greatest = static_cast<int>(std::bit_ceil(static_cast<unsigned>(most)));
  int power = 1;
  while (power < greatest && power < count) power *= 2;
  return power;
}

int floor_pow2(SymInt count, int most) {
  int power = 1;
  while (2 * power <= most && 2 * power <= count) power *= 2;
  return power;
}

Shape SymShape::hint() const {
  Shape shape;
  for (const SymInt extent : extents_) shape.push_back(extent.hint());
  return shape;
}

Shape SymShape::specialized() const {
  for (const SymInt extent : extents_) extent.specialized();
  return hint();
}

}  // namespace ingot
