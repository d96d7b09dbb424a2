// Rectangles of a row-major array, and where strided slices lie against them.
#pragma once

#include <optional>

#include "graph/layout.hpp"

namespace ingot::schedule {

struct Box {
  /// Of the whole array.
  SymShape array;
  SymShape starts;
  SymShape ends;

  /// The box that `layout` shows of an array of that shape, if it shows one in order.
  static std::optional<Box> of(const graph::SymLayout& layout, const SymShape& array);

  SymShape shape() const;
  graph::SymLayout layout() const;
  bool meets(const Box& other) const;

  /// Whether no element of `slice`, a layout over the array, is inside. It errs towards no.
  bool misses(const graph::SymLayout& slice) const;
  /// `slice` as a layout over the box's own elements, if it is all inside and strides can say so.
  std::optional<graph::SymLayout> find(const graph::SymLayout& slice) const;
};

/// The layout of a view of a view, if strides can say it. `outer` is over what `inner` shows.
std::optional<graph::SymLayout> composed(const graph::SymLayout& outer,
                                         const graph::SymLayout& inner);

/// Whether two layouts over one array may share an element. It errs towards yes.
bool may_meet(const graph::SymLayout& a, const graph::SymLayout& b);
bool may_meet(const graph::Layout& a, const graph::Layout& b);

}  // namespace ingot::schedule
