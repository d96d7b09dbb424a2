// Index arithmetic: affine sums of variables with known ranges. Extents have hints, so interval
// analysis alone removes the divisions and wraps that a chain of views would otherwise need.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/symbolic.hpp"
#include "graph/kinds.hpp"
#include "graph/layout.hpp"

namespace ingot::schedule {

/// Bit i stands for a kernel's axis i.
using AxisSet = uint64_t;
using VariableId = int;

constexpr AxisSet only(int axis) { return AxisSet{1} << axis; }
constexpr bool contains(AxisSet set, int axis) { return (set & only(axis)) != 0; }
constexpr bool is_subset(AxisSet part, AxisSet whole) { return (part & ~whole) == 0; }

struct Term {
  VariableId variable;
  SymInt coefficient;
  auto operator<=>(const Term&) const = default;
};

struct Affine {
  SymInt constant = 0;
  /// In order of variable, with no zero coefficient.
  std::vector<Term> terms;

  static Affine of(VariableId variable) { return {0, {{variable, 1}}}; }
  auto operator<=>(const Affine&) const = default;
};

Affine operator+(const Affine& a, const Affine& b);
Affine operator+(Affine a, SymInt constant);
Affine operator*(Affine a, SymInt factor);

/// Both ends are included.
struct Range {
  SymInt low = 0;
  SymInt high = 0;
};

struct Variable {
  enum class Kind : uint8_t {
    axis,       ///< Counts along the axis `source`.
    datum,      ///< The checked index that the value `source` holds.
    quotient,   ///< operand / bound, of an operand that is never negative.
    remainder,  ///< operand % bound, likewise.
    clamp,      ///< The nearest index to operand in [0, bound).
    fold,       ///< min(operand, bound - operand)
  };

  Kind kind;
  int source = -1;
  Affine operand;
  SymInt bound = 0;
  Range range;
  AxisSet axes = 0;

  bool is_derived() const { return kind != Kind::axis && kind != Kind::datum; }
};

/// Owns variables. Equal expressions get equal Affines, so they can be compared and shared.
class IndexAlgebra {
 public:
  /// A division that would vanish if `axis` were two axes, the inner one of `inner_extent`.
  struct Split {
    int axis;
    SymInt inner_extent;
  };

  Affine leaf(Variable::Kind kind, int source, SymInt extent, AxisSet axes);

  /// Both round towards minus infinity.
  Affine quotient(const Affine& dividend, SymInt divisor);
  Affine remainder(const Affine& dividend, SymInt divisor);
  Affine clamp(const Affine& index, SymInt extent);
  Affine fold(const Affine& index, SymInt mirror);
  /// The index in [0, extent) that `boundary` gives to `index`.
  Affine confine(const Affine& index, SymInt extent, graph::Boundary boundary);
  /// The operation of a derived variable, on another operand.
  Affine derive(Variable::Kind kind, const Affine& operand, SymInt bound);

  /// The position in `layout` of the element with row-major number `index`.
  Affine through(const graph::SymLayout& layout, Affine index);

  /// Whether `a` at one point can equal `b` at any other. It errs towards yes.
  bool may_meet(const Affine& a, const Affine& b) const;
  Range range(const Affine& index) const;
  AxisSet axes(const Affine& index) const;
  /// A bound on the size of any partial sum of `index`.
  SymInt magnitude(const Affine& index) const;

  const Variable& operator[](VariableId id) const { return variables_[id]; }
  VariableId size() const { return static_cast<VariableId>(variables_.size()); }
  const std::vector<Split>& helpful_splits() const { return helpful_splits_; }

  std::string text(const Affine& index) const;

 private:
  /// dividend = divisor * whole + rest, where the least value of `rest` lies in [0, divisor).
  struct Division {
    Affine whole;
    Affine rest;
  };

  Division divide(const Affine& dividend, SymInt divisor) const;
  void note_helpful_splits(const Affine& rest, SymInt divisor);
  Affine intern(Variable variable);

  std::vector<Variable> variables_;
  std::map<std::tuple<Variable::Kind, int, Affine, SymInt>, VariableId> known_;
  std::vector<Split> helpful_splits_;
};

}  // namespace ingot::schedule
