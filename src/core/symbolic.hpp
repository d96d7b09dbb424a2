// Symbolic integers, by which one plan serves many extents and offsets.
//
// Planning runs on the numbers at hand, their *hints*, and so decides just as it would with plain
// integers. Meanwhile a Tape notes how each number follows from a few symbols, and turns each
// comparison into a *guard*. Wherever the guards hold, planning would take the same path again:
//
//   rows = n - 1 - k                  rows:   hint - s
//   if (rows > 32) ...           =>   guard:  s <= hint - 33
//   blocks = ceil_div(rows, 256)      blocks: a quotient, worked out at each launch
#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "core/shape.hpp"

namespace ingot {

/// An integer that may stand for other values than its hint. Only the Tape that made it can
/// compute with it, on that Tape's thread.
class SymInt {
 public:
  constexpr SymInt(int64_t constant = 0) : hint_(constant) {}

  bool is_constant() const { return term_ == 0; }
  /// The value, which the plan thereby relies on.
  int64_t specialized() const;
  /// The value with no guard, for people to read.
  int64_t hint() const { return hint_; }
  /// Whether the two are one expression, and so always equal. It guards nothing.
  bool is_same_as(SymInt other) const { return hint_ == other.hint_ && term_ == other.term_; }

  friend SymInt operator+(SymInt a, SymInt b) { return add(a, 1, b); }
  friend SymInt operator-(SymInt a, SymInt b) { return add(a, -1, b); }
  friend SymInt operator-(SymInt a) { return add(0, -1, a); }
  friend SymInt operator*(SymInt a, SymInt b) {
    return are_constant(a, b) ? a.hint_ * b.hint_ : multiply(a, b);
  }
  friend SymInt operator/(SymInt a, SymInt b) {
    return are_constant(a, b) ? a.hint_ / b.hint_ : divide(a, b, /*wants_remainder=*/false);
  }
  friend SymInt operator%(SymInt a, SymInt b) {
    return are_constant(a, b) ? a.hint_ % b.hint_ : divide(a, b, /*wants_remainder=*/true);
  }
  SymInt& operator+=(SymInt other) { return *this = *this + other; }
  SymInt& operator-=(SymInt other) { return *this = *this - other; }
  SymInt& operator*=(SymInt other) { return *this = *this * other; }
  SymInt& operator/=(SymInt other) { return *this = *this / other; }
  SymInt& operator%=(SymInt other) { return *this = *this % other; }

  // Each guards no more than its answer needs, so `<` is not left to `<=>`.
  friend bool operator<(SymInt a, SymInt b) {
    if (a.term_ != b.term_) guard_order(a, b);
    return a.hint_ < b.hint_;
  }
  friend bool operator>(SymInt a, SymInt b) { return b < a; }
  friend bool operator<=(SymInt a, SymInt b) { return !(b < a); }
  friend bool operator>=(SymInt a, SymInt b) { return !(a < b); }
  friend bool operator==(SymInt a, SymInt b) { return (a <=> b) == 0; }
  friend std::strong_ordering operator<=>(SymInt a, SymInt b) {
    if (a.hint_ >= b.hint_ && b < a) return std::strong_ordering::greater;
    return a < b ? std::strong_ordering::less : std::strong_ordering::equal;
  }

  friend SymInt abs(SymInt a) { return a < 0 ? -a : a; }
  friend SymInt gcd(SymInt a, SymInt b) { return common_divisor(a, b); }
  friend SymInt ceil_div(SymInt a, SymInt b) { return (a + b - 1) / b; }

 private:
  friend class Tape;
  friend class Guards;

  constexpr SymInt(int64_t hint, int32_t term) : hint_(hint), term_(term) {}

  static bool are_constant(SymInt a, SymInt b) { return (a.term_ | b.term_) == 0; }
  /// a + factor * b
  static SymInt add(SymInt a, int64_t factor, SymInt b) {
    return {a.hint_ + factor * b.hint_, b.is_constant() ? a.term_ : sum_term(a, factor, b)};
  }
  static int32_t sum_term(SymInt a, int64_t factor, SymInt b);
  static SymInt multiply(SymInt a, SymInt b);
  static SymInt divide(SymInt a, SymInt b, bool wants_remainder);
  static SymInt common_divisor(SymInt a, SymInt b);
  static void guard_order(SymInt a, SymInt b);

  int64_t hint_;
  /// The Tape's term that says how far it moves from its hint, or 0 if it does not.
  int32_t term_ = 0;
};

/// The power of two at or above `count`, and at or below it, once it is clamped to [1, most].
int ceil_pow2(SymInt count, int most);
int floor_pow2(SymInt count, int most);

/// A Shape of symbolic extents.
class SymShape {
 public:
  static constexpr int max_dimensions = Shape::max_dimensions;

  SymShape() = default;
  SymShape(std::initializer_list<SymInt> extents) : extents_(extents) {}

  SymInt operator[](int axis) const { return extents_[axis < 0 ? axis + size() : axis]; }
  SymInt& operator[](int axis) { return extents_[axis < 0 ? axis + size() : axis]; }
  size_t size() const { return extents_.size(); }
  auto begin() const { return extents_.begin(); }
  auto end() const { return extents_.end(); }
  void push_back(SymInt extent) { extents_.push_back(extent); }
  bool operator==(const SymShape&) const = default;

  Shape hint() const;
  Shape specialized() const;

  friend int rank(const SymShape& shape) { return static_cast<int>(shape.size()); }
  friend SymInt element_count(const SymShape& shape) {
    SymInt count = 1;
    for (const SymInt extent : shape) count *= extent;
    return count;
  }

 private:
  std::vector<SymInt> extents_;
};

}  // namespace ingot
