#include "eval/host_transfer.hpp"

#include <algorithm>
#include <cstring>

#include "eval/evaluate.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "runtime/stream_order.hpp"

namespace ingot::evaluation {
namespace {

using graph::Layout;
using graph::NodeRef;
using graph::Storage;

/// A pending array of more bytes than this is not stored just to read a small part of it.
constexpr int64_t vast_bytes = int64_t{1} << 30;

bool is_vast_beside(const Storage& storage, int64_t bytes) {
  const graph::Lock lock;
  return storage.node->is_pending() && storage.node->bytes() > std::max(vast_bytes, 16 * bytes);
}

/// `offset` need not fall between elements, since a view may show parts of them.
void repeat_bytes(const Constant& value, int64_t offset, int64_t bytes, std::byte* host) {
  const int64_t period = info(value.dtype).bytes;
  for (int64_t index = 0; index < std::min(period, bytes); ++index) {
    host[index] = value.bytes[(offset + index) % period];
  }
  for (int64_t filled = period; filled < bytes; filled *= 2) {
    std::memcpy(host + filled, host, std::min(filled, bytes - filled));
  }
}

}  // namespace

std::optional<Constant> constant_of(const Storage& storage) {
  const graph::Lock lock;
  const graph::Node* node = storage.node.get();
  while (node->kind == graph::Kind::view) node = node->input(0);
  return node->kind == graph::Kind::scalar ? std::optional(node->constant) : std::nullopt;
}

bool is_pending(const Storage& storage) {
  const graph::Lock lock;
  return storage.node->is_pending();
}

const Allocation& stored_memory(const Storage& storage) {
  if (is_pending(storage)) {
    evaluate_nodes(storage.device,
                   [&](std::vector<NodeRef>& roots) { roots.push_back(storage.node); });
  }
  const graph::Lock lock;
  return *storage.node->allocation;
}

void store_together(const Storage& first, const Storage& second) {
  const auto is_stored_by_a_read = [](const Storage& storage) {
    return is_pending(storage) && !constant_of(storage) && !is_vast_beside(storage, 0);
  };
  if (first.device != second.device) return;
  if (!is_stored_by_a_read(first) || !is_stored_by_a_read(second)) return;
  evaluate_nodes(first.device, [&](std::vector<NodeRef>& roots) {
    roots.insert(roots.end(), {first.node, second.node});
  });
}

Array dense_form(std::string_view operation, const Array& a) {
  const bool is_dense = !record::is_selection(a) && !record::shows_bytes_as_bools(a) &&
                        record::layout(a).is_contiguous() && a.size() > 0;
  return is_dense ? a : record::copy(operation, a, a.shape(), a.dtype());
}

void fetch_bytes(const Storage& storage, int64_t offset, int64_t bytes, std::byte* host) {
  if (const std::optional<Constant> value = constant_of(storage)) {
    repeat_bytes(*value, offset, bytes, host);
  } else if (is_vast_beside(storage, bytes)) {
    fetch_bytes_alone(storage, offset, bytes, host);
  } else {
    const Allocation& memory = stored_memory(storage);
    if (runtime::has_side_streams) runtime::await_uses(memory, Allocation::Access::read);
    download(runtime::backend(storage.device), host, memory.address() + offset, bytes);
  }
}

void fetch_bytes_alone(const Storage& storage, int64_t offset, int64_t bytes, std::byte* host) {
  Array part;
  int64_t skipped = 0;
  {
    const graph::Lock lock;
    const int64_t item_bytes = info(storage.node->dtype).bytes;
    skipped = offset % item_bytes;
    const Layout items{offset / item_bytes, {ceil_div(skipped + bytes, item_bytes)}, {1}};
    part = make_array(graph::make_view(storage.node, items), items.shape, storage.device);
  }
  fetch_bytes(*handle_of(part).storage, skipped, bytes, host);
}

const Allocation* overwritable_memory(const Storage& storage, Dtype dtype) {
  const graph::Lock lock;
  const graph::Node& node = *storage.node;
  if (node.dtype == bool_ && dtype != bool_) return nullptr;
  const bool is_own = !node.is_pending() && node.references == 1 && node.use_count == 0;
  return is_own ? node.allocation.get() : nullptr;
}

void send_elements(Storage& storage, const Storage* positions, const Layout& layout, Dtype dtype,
                   const std::byte* host, const detail::Border* border) {
  const int64_t count = element_count(layout.shape);
  if (positions == nullptr && layout.is_contiguous()) {
    if (const Allocation* memory = overwritable_memory(storage, dtype)) {
      const runtime::OrderedUse use(*memory, Allocation::Access::write);
      const int64_t item_bytes = info(dtype).bytes;
      return runtime::backend(storage.device)
          .upload(memory->address() + layout.offset * item_bytes, host, count * item_bytes);
    }
  }
  const Array sent = record::from_host(host, {count}, dtype, storage.device);
  const NodeRef& values = handle_of(sent).storage->node;
  const graph::Lock lock;
  if (positions == nullptr) {
    storage.node = graph::make_update(storage.node, values, layout);
    return;
  }
  storage.node = graph::make_scatter(
      storage.node, values,
      unless_outside(border, layout, graph::make_view(positions->node, layout), nowhere),
      border != nullptr ? graph::Combine::assign_or_skip : graph::Combine::assign);
}

Layout leading_box(const Layout& layout, int64_t index, int64_t limit) {
  Layout box = layout;
  box.offset = layout.position(index);
  for (int axis = rank(layout.shape) - 1; axis >= 0; --axis) {
    const int64_t extent = layout.shape[axis];
    box.shape[axis] = std::min(extent - index % extent, limit);
    // Past an axis that is cut short, the box is one element thick.
    limit = box.shape[axis] == extent ? limit / extent : 1;
    index /= extent;
  }
  return box;
}

}  // namespace ingot::evaluation
