// NumPy's advanced indexing: integer arrays and masks among the indices.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/data_error.hpp"
#include "host/assignment.hpp"
#include "host/element.hpp"
#include "ops/indexing/basic.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/indexing/uncompacted.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

/// Indices that have been checked against their parent. Later writes to them do not affect it.
/// The result's axes are those that no array indexes, with the arrays' broadcast shape among them.
class AdvancedIndex {
 public:
  /// A mask that stands with other arrays waits for its count here, to check that they broadcast.
  AdvancedIndex(std::string_view operation, const Array& parent, Indices indices, DataError error);

  /// A view of the parent that holds every element which may be chosen.
  const Array& elements() const { return run_.elements; }

  /// From now on it serves only to write, and does not keep the parent's elements.
  void loosen() { run_.elements = host::loose_view(run_.elements); }

  /// Whether gather() and select() wait for the device to count a mask.
  bool waits() const { return lone_mask_.has_value(); }

  /// A copy of the chosen ones from `source`, which is elements() or a copy of it.
  Array gather(const Array& source) const;

  /// The same uncompacted, if a mask over all the axes chooses them.
  std::optional<Uncompacted> uncompacted(const Array& source) const;

  /// The chosen elements as a view of the parent.
  Array select() const;

  /// A write restated over all the elements that the mask covers, which needs no count. It is
  /// possible when the only array is a mask, and `value` does not vary along it. If the parent is a
  /// selection, `value` must not vary at all.
  std::optional<host::Assignment> as_masked_write(const Array& value) const;
  /// The same, of a `value` that is uncompacted under the same mask.
  std::optional<host::Assignment> as_write_under_same_mask(const Array& value) const;

 private:
  /// An integer array or a mask, and the axes that it indexes.
  struct Chooser {
    Array array;
    graph::Layout axes;
  };

  std::vector<Chooser> separate(Indices indices);
  Array positions(std::vector<Chooser> choosers) const;
  Array positions() const;
  graph::Layout with_chosen_axes(const graph::Layout& chosen) const;
  Array before_later_axes(const Array& a) const;
  Array under_mask(const Array& source) const;

  std::string_view operation_;
  DataError error_;
  Run run_;
  /// The axes that no array indexes.
  graph::Layout others_;
  /// How many of them come before the chosen axes.
  int place_ = 0;
  bool may_repeat_ = false;
  /// A mask that is the only array. Its positions are found on demand, as that waits.
  std::optional<Chooser> lone_mask_;
  /// In elements(), when there is no lone mask.
  Array positions_;
};

/// What `a(rows)` holds until it is read or assigned to.
class PendingSubscript final : public record::Subscript {
 public:
  explicit PendingSubscript(AdvancedIndex index)
      : index_(std::move(index)),
        snapshot_(index_.waits() ? index_.elements().copy() : index_.gather(index_.elements())) {
    index_.loosen();
  }

  Array read() override { return index_.waits() ? index_.gather(snapshot_) : snapshot_; }
  const Array& source() const override { return snapshot_; }
  std::optional<Uncompacted> uncompacted() const { return index_.uncompacted(snapshot_); }
  const AdvancedIndex& index() const { return index_; }

 private:
  AdvancedIndex index_;
  /// The chosen elements where possible, since holding them all makes a write copy the parent.
  Array snapshot_;
};

}  // namespace ingot::ops
