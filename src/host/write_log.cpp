#include "host/write_log.hpp"

#include <algorithm>
#include <cstring>

#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "host/stored_value.hpp"
#include "host/transfer.hpp"

namespace ingot::host {
namespace {

using graph::Layout;
using graph::Storage;

constexpr size_t most_entries = size_t{1} << 15;
/// So many uploads, or updates within a kernel, cost about as much as a scatter and its operands.
constexpr size_t few_writes = 4;

}  // namespace

bool WriteLog::has_room_for(Dtype added) const {
  return is_empty() || (entries_.size() < most_entries && info(added).bytes == info(dtype()).bytes);
}

void WriteLog::apply_to(Storage& storage) {
  if (is_empty()) return;
  sort_and_keep_latest();
  const bool is_in_place = is_overwritable(storage, dtype());
  const size_t most_uploads = storage.device.is_cpu() ? most_entries : few_writes;
  if (!is_in_place && entries_.size() <= few_writes) {
    record_each(storage);
  } else if (!send_runs(storage, is_in_place ? most_uploads : 1)) {
    scatter(storage);
  }
  entries_ = std::vector<Entry>();
}

void WriteLog::sort_and_keep_latest() {
  if (!std::ranges::is_sorted(entries_, {}, &Entry::position)) {
    std::ranges::stable_sort(entries_, {}, &Entry::position);
  }
  const auto is_same = [](const Entry& a, const Entry& b) { return a.position == b.position; };
  entries_.erase(entries_.begin(), std::unique(entries_.rbegin(), entries_.rend(), is_same).base());
}

/// As ordinary updates they need no transfer, which suits a loop that sets a boundary on each step.
void WriteLog::record_each(Storage& storage) const {
  const graph::Lock lock;
  for (const auto& [position, value] : entries_) {
    storage.node = graph::make_update(storage.node, graph::make_scalar(value), Layout{position});
  }
}

bool WriteLog::send_runs(Storage& storage, size_t most_runs) const {
  std::vector<size_t> ends;
  for (size_t end = 1; end <= entries_.size(); ++end) {
    if (end < entries_.size() && entries_[end].position == entries_[end - 1].position + 1) continue;
    if (ends.size() == most_runs) return false;
    ends.push_back(end);
  }
  const std::vector<std::byte> values = packed_values();
  size_t first = 0;
  for (const size_t end : ends) {
    send_elements(storage, nullptr, {entries_[first].position, {end - first}, {1}}, dtype(),
                  &values[first * info(dtype()).bytes]);
    first = end;
  }
  return true;
}

void WriteLog::scatter(Storage& storage) const {
  std::vector<int64_t> list(entries_.size());
  std::ranges::transform(entries_, list.begin(), &Entry::position);
  const Array positions = record::from_host(list.data(), {list.size()}, int64, storage.device);
  send_elements(storage, record::handle_of(positions).storage.get(), record::layout(positions),
                dtype(), packed_values().data());

  // These writes may heal a spoilt array, but a scatter does not tell where it wrote.
  if (const graph::Lock lock; !graph::may_spoil(*storage.node, graph::Damage::made_up)) return;
  StoredValue(storage).note_overwritten(std::move(list), dtype());
}

std::vector<std::byte> WriteLog::packed_values() const {
  const size_t item_bytes = info(dtype()).bytes;
  std::vector<std::byte> values(entries_.size() * item_bytes);
  for (size_t index = 0; index < entries_.size(); ++index) {
    std::memcpy(&values[index * item_bytes], entries_[index].value.bytes.data(), item_bytes);
  }
  return values;
}

}  // namespace ingot::host
