// A storage's value in memory, held for a read. Call these without the graph's Lock.
#pragma once

#include <functional>
#include <vector>

#include "graph/storage.hpp"

namespace ingot::host {

/// While it lives, no thread's write to the storage frees the memory or takes it over, unless that
/// is shared.
class StoredValue {
 public:
  /// Evaluates the storage's node. It does not wait.
  explicit StoredValue(const graph::Storage& storage);
  /// The same for the node that `find` gives, which is called under the graph's Lock.
  StoredValue(Device device, const std::function<graph::NodeRef()>& find);
  StoredValue(StoredValue&&) noexcept = default;
  ~StoredValue();

  const Allocation& memory() const { return *node_->allocation; }
  std::byte* address() const { return memory().address(); }
  /// Null if it is known to be healthy.
  const graph::TaintRef& taint() const { return taint_; }

  /// Tells its taint that the elements at these positions hold true values.
  void note_overwritten(std::vector<int64_t> positions, Dtype dtype) const;

  // These two wait for the value if an error may yet turn out to be in it.

  /// The data error that spoils it, if any.
  DataError spoiler() const;
  /// Throws what a read of it must.
  void check() const;

 private:
  StoredValue() = default;

  graph::NodeRef node_;
  graph::TaintRef taint_;
};

/// If both storages are stored and tainted, it throws for them as for one array.
void check_together(const graph::Storage& first, const graph::Storage& second);

/// Waits for `memory`, which has that taint, unless the taint is null or settled.
void settle_taint(const Allocation& memory, const graph::TaintRef& taint);

}  // namespace ingot::host
