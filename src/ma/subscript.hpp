// Advanced indexing of a masked array: a copy when read, and a reference when assigned to.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ingot/ma.hpp"

namespace ingot::ma {

/// A parent and plain indices into it. Later writes to the indices do not affect it.
class Subscript {
 public:
  Subscript(MaskedArray parent, std::span<const detail::MaskedIndex> indices);
  Subscript(Subscript&&) = delete;
  ~Subscript() = default;

  const MaskedArray& parent() const { return parent_; }

  /// Whether it is `parent(condition)`, whose shape has to be waited for.
  bool is_lone_condition() const {
    return indices_.size() == 1 && arrays_.size() == 1 && arrays_.front().dtype() == bool_;
  }

  /// From now on it serves only to write, and does not keep the parent's values.
  void loosen();

  /// `part(indices...)`, for the values or the mask of parent().
  Array of(const Array& part) const;

 private:
  MaskedArray parent_;
  /// What the arrays among `indices_` point to.
  std::vector<Array> arrays_;
  std::vector<detail::AnyIndex> indices_;
};

/// If `temporary` is `parent(rows)` and has not been read, that subscript, else null. The temporary
/// is then emptied, since what it keeps for reading would make a write copy the parent.
std::shared_ptr<const Subscript> take_subscript(MaskedArray& temporary);

}  // namespace ingot::ma
