// Guesses which numbers of a skeleton change from one evaluation to the next, and how they move
// together. A wrong guess costs a plan, and never a result.
//
//   seen:  (600, 499, 1)  (600, 498, 2)     =>    (600, 498 - s, 2 + s)
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tape.hpp"

namespace ingot::evaluation {

class Symbols {
 public:
  /// None of the numbers moves.
  explicit Symbols(std::span<const int64_t> numbers);

  int count() const { return static_cast<int>(pivots_.size()); }

  /// Takes `numbers` as the hints, with as few more symbols as it takes to cover the old ones too.
  void widen(std::span<const int64_t> numbers);

  /// The numbers, for planning. The tape has count() symbols.
  std::vector<SymInt> on(Tape& tape) const;

  /// Sets the shifts of the symbols that give `numbers`, or returns false if there are none.
  bool solve(std::span<const int64_t> numbers, Guards::Shifts& shifts) const;

 private:
  struct Mover {
    /// Among the numbers.
    size_t place;
    /// It moves by this times the shift of its symbol. A symbol's coefficients have no common
    /// factor.
    int64_t coefficient;
    int symbol;
  };

  std::vector<int64_t> hints_;
  /// In the order of their places.
  std::vector<Mover> movers_;
  /// For each symbol, which of the movers has its smallest coefficient.
  std::vector<size_t> pivots_;
};

}  // namespace ingot::evaluation
