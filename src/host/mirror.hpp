// The host's side of a storage: a window of pages that it has read, and writes that it has not
// sent. Every access to single elements goes through it. Call these without the graph's Lock.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "eval/callbacks.hpp"
#include "host/transfer.hpp"
#include "host/write_log.hpp"
#include "record/handle.hpp"

namespace ingot::host {

using record::Handle;

/// A loop that collects its stores in a buffer of its own, until anything else uses the storage.
class StoreBuffer {
 public:
  /// Writes the finished stores to the mirror. It may be called again if it throws.
  virtual void drain() = 0;

 protected:
  ~StoreBuffer() = default;
};

/// The storage's value is its node, then the log, then the attached buffer. The pages show the node
/// and the log together, and are dropped when the graph writes to the storage. Other code
/// may read or write a shared storage at any time, so that has neither pages nor a log.
class HostMirror final : public graph::HostState {
 public:
  /// Made on first use.
  static HostMirror& of(graph::Storage& storage);

  explicit HostMirror(graph::Storage& storage);

  /// `position` counts elements of the value's dtype. It gives the element's taint, or null if it
  /// is healthy. Only healthy pages are kept.
  [[nodiscard]] graph::TaintRef load_unchecked(int64_t position, Constant& value, Demand demand);
  /// The same, but it throws the element's data error.
  Constant load(int64_t position, Dtype dtype, Demand demand = Demand::whole_node);
  void store(int64_t position, const Constant& value);

  /// Does all that could make the next store() of this dtype fail, unless the memory is shared.
  void prepare_store(Dtype dtype);

  /// Writes many elements at once, as send_elements does.
  void store_box(const Handle& target, const graph::Layout& box, const std::byte* elements);

  /// Attaching and detaching both count as writes, so that every other loop reads again, and the
  /// buffer's own loop notices when it has been drained.
  void attach(StoreBuffer& buffer);
  void drain_buffer();
  /// Lets go of `buffer`, if it is attached, without its stores.
  void abandon(const StoreBuffer& buffer);

  /// Makes the node the storage's whole value.
  void settle();
  /// The same, and no thread logs another write until `next` has returned.
  void settle_then(const std::function<void()>& next);
  /// The same, for a caller that is about to evaluate the node.
  void settle_stored();

  /// Lets go of the pages and the log, for a storage whose value no one needs any more.
  void forget();

 private:
  using Page = std::vector<std::byte>;

  void make_room_for(Dtype dtype);
  void set_buffer(StoreBuffer* buffer);
  /// Null unless it has been fetched.
  std::byte* find_page(int64_t number);
  void drop_pages();
  void drop_stale_pages();
  void count_write();
  void apply_log_to_stored();
  [[nodiscard]] graph::TaintRef fetch_page(int64_t number, Demand demand);

  graph::Storage& storage_;
  const int64_t storage_bytes_;
  const int page_shift_;
  /// Threads may read one array together. Draining a buffer comes back in to store.
  evaluation::DeferringMutex<std::recursive_mutex> mutex_;
  std::unordered_map<int64_t, Page> pages_;
  /// A loop stays on one page for long.
  std::pair<const int64_t, Page>* last_found_ = nullptr;
  /// The storage's count of writes that the pages are right for.
  uint64_t writes_seen_ = 0;
  WriteLog log_;
  StoreBuffer* buffer_ = nullptr;
};

/// The element at `offset` of the sequence that the handle's layout is over.
Constant load_element(const Handle& handle, int64_t offset);
/// Where that element lies in the storage, or `nowhere` if it is outside the parent. There is no
/// answer if a data error is in the way, so that a kernel must make the write and pass that on.
std::optional<int64_t> position_to_store(const Handle& handle, int64_t offset);
/// `value` has the handle's dtype.
void store_element(const Handle& handle, int64_t offset, const Constant& value);

}  // namespace ingot::host
