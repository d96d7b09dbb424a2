// What planning relied on, and how to work out its numbers again: see symbolic.hpp.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "core/symbolic.hpp"

namespace ingot {

/// A finished Tape. It says whether a plan serves other values of its symbols.
class Guards {
 public:
  /// For each term, how far it is from its hint. The symbols come first, from place 1 on.
  using Shifts = std::vector<int64_t>;

  size_t term_count() const { return terms_.size(); }
  /// Works out the rest of `shifts` from those of the symbols. False if a guard fails.
  bool hold(Shifts& shifts) const;
  /// Of a number that Tape::finish() was given, once the guards hold.
  static int64_t value(SymInt number, const Shifts& shifts) {
    return number.hint_ + shifts[number.term_];
  }

 private:
  friend class Tape;
  friend class SymInt;

  enum class Op : uint8_t { symbol, sum, product, quotient, remainder, gcd };

  /// A term that is no sum, and its coefficient.
  using Summand = std::pair<int32_t, int64_t>;

  struct Term {
    Op op = Op::symbol;
    /// Of a sum. Sums are flat, so that most comparisons cancel down to bounds on one symbol.
    std::vector<Summand> summands = {};
    /// Of any other operation.
    SymInt left = 0;
    SymInt right = 0;
    int64_t hint = 0;
    /// Its guard.
    int64_t least_shift = std::numeric_limits<int64_t>::min();
    int64_t greatest_shift = std::numeric_limits<int64_t>::max();
  };

  /// False if it overflows or divides by zero.
  static bool compute(const Term& term, const Shifts& shifts, int64_t& shift);

  std::vector<Term> terms_{1};
  /// The terms that a guard or a number needs, in rising order.
  std::vector<int32_t> live_;
};

/// While it lives, it follows this thread's arithmetic on the SymInts that it made.
class Tape {
 public:
  explicit Tape(int symbols);
  Tape(Tape&&) = delete;
  ~Tape();

  /// A number that moves from `hint` by `coefficient` times the shift of a symbol, from 1 on.
  SymInt linear(int64_t hint, int symbol, int64_t coefficient);

  /// `kept` are the numbers that will be worked out again.
  Guards finish(std::span<const SymInt> kept) &&;

 private:
  friend class SymInt;
  using Op = Guards::Op;
  using Summand = Guards::Summand;

  static Tape& current();
  std::vector<Summand> summands_of(int32_t term) const;
  int32_t sum(std::vector<Summand> summands);
  SymInt apply(Op op, SymInt left, SymInt right, int64_t hint);
  /// `number` stays on the side of `bound` where it is, if that is at or above it or else below.
  void guard_side(SymInt number, int64_t bound);

  Guards guards_;
  Tape* outer_;
  std::map<std::vector<Summand>, int32_t> sums_;
  std::map<std::tuple<Op, int32_t, int64_t, int32_t, int64_t>, int32_t> operations_;
};

}  // namespace ingot
