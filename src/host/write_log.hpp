// Single elements that the host has written to a storage, kept so that they travel together.
#pragma once

#include <vector>

#include "graph/storage.hpp"

namespace ingot::host {

class WriteLog {
 public:
  bool is_empty() const { return entries_.empty(); }

  /// A log is bounded, and its elements have one size.
  bool has_room_for(Dtype added) const;

  /// `position` counts elements of the value's dtype.
  void add(int64_t position, const Constant& value) { entries_.push_back({position, value}); }

  /// Makes the writes part of the storage's node, and empties the log unless it throws. It does not
  /// wait. Call it without the graph's Lock.
  void apply_to(graph::Storage& storage);

 private:
  struct Entry {
    int64_t position;
    Constant value;
  };

  Dtype dtype() const { return entries_.front().value.dtype; }
  void sort_and_keep_latest();
  void record_each(graph::Storage& storage) const;
  /// Sends each run of consecutive positions, unless there are too many.
  bool send_runs(graph::Storage& storage, size_t most_runs) const;
  void scatter(graph::Storage& storage) const;
  std::vector<std::byte> packed_values() const;

  std::vector<Entry> entries_;
};

}  // namespace ingot::host
