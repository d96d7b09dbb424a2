#include "host/transfer.hpp"

#include <algorithm>
#include <cstring>

#include "eval/data_errors.hpp"
#include "eval/evaluate.hpp"
#include "eval/host_wait.hpp"
#include "eval/turn.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "host/stored_value.hpp"
#include "record/derivative.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::host {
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

/// One element of a buffer is read where it lies, with no kernel. This gives that buffer or
/// nothing, and `offset` then counts in it.
std::vector<NodeRef> parent_of_element(const Storage& storage, int64_t& offset) {
  const auto is_in_buffer = [&] {
    const graph::Node& node = *storage.node;
    return node.is_element && !node.is_running && node.kind == graph::Kind::view &&
           !node.input(0)->is_pending();
  };
  if (const graph::Lock lock; !is_in_buffer()) return {};
  // An evaluation that is under way may have found the buffer unused, and be writing to it.
  const evaluation::Turn turn;
  const graph::Lock lock;
  if (!is_in_buffer()) return {};
  const graph::Node& node = *storage.node;
  offset += graph::unpack_layout(node.parameters.words()).offset * info(node.dtype).bytes;
  return {NodeRef(node.input(0))};
}

/// What to evaluate in order to read some bytes of the storage. `offset` then counts in that. Needs
/// the graph's Lock.
NodeRef node_to_read(const Storage& storage, int64_t& offset, int64_t bytes, Demand demand) {
  const graph::Node& node = *storage.node;
  if (!node.is_pending()) return storage.node;
  const int64_t item_bytes = info(node.dtype).bytes;
  if (demand == Demand::whole_node && !is_vast_beside(storage, bytes)) return storage.node;
  const int64_t first = offset / item_bytes;
  offset %= item_bytes;
  return graph::make_view(storage.node, {first, {ceil_div(offset + bytes, item_bytes)}, {1}});
}

/// Gives whether it could. It takes a turn, lest another thread's write copy the memory meanwhile.
bool upload_in_place(const Storage& storage, int64_t first, int64_t count, Dtype dtype,
                     const std::byte* host) {
  const evaluation::Turn turn;
  evaluation::HeldNodes buffer;
  {
    const graph::Lock lock;
    if (!is_overwritable(storage, dtype)) return false;
    storage.node->mask_counts.reset();
    buffer.nodes.push_back(storage.node);
  }
  const Allocation& memory = *buffer.nodes.front()->allocation;
  const runtime::OrderedUse use(memory, Allocation::Access::write);
  const int64_t item_bytes = info(dtype).bytes;
  runtime::backend(storage.device)
      .upload(memory.address() + first * item_bytes, host, count * item_bytes);
  return true;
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

void store_together(const Storage& first, const Storage& second) {
  const auto is_stored_by_a_read = [](const Storage& storage) {
    return is_pending(storage) && !constant_of(storage) && !is_vast_beside(storage, 0);
  };
  if (first.device != second.device) return;
  if (!is_stored_by_a_read(first) || !is_stored_by_a_read(second)) return;
  evaluation::evaluate_nodes(first.device, [&](std::vector<NodeRef>& roots) {
    roots.insert(roots.end(), {first.node, second.node});
  });
}

Array dense_form(std::string_view operation, const Array& a) {
  const bool is_dense = !record::is_selection(a) && !record::shows_bytes_as_bools(a) &&
                        record::layout(a).is_contiguous() && a.size() > 0;
  return is_dense ? a : record::copy(operation, a, a.shape(), a.dtype());
}

graph::TaintRef fetch_unchecked(const Storage& storage, int64_t offset, int64_t bytes,
                                std::byte* host, Demand demand) {
  if (const std::optional<Constant> value = constant_of(storage)) {
    repeat_bytes(*value, offset, bytes, host);
    return nullptr;
  }
  const evaluation::HeldNodes parent(parent_of_element(storage, offset));
  const StoredValue value(storage.device, [&] {
    return parent.nodes.empty() ? node_to_read(storage, offset, bytes, demand) : parent.nodes[0];
  });
  if (runtime::has_side_streams) runtime::await_uses(value.memory(), Allocation::Access::read);
  evaluation::download(runtime::backend(storage.device), host, value.address() + offset, bytes);
  if (!value.taint()) return nullptr;
  const graph::Lock lock;
  value.taint()->settle();
  return value.taint()->is_clear() ? nullptr : value.taint();
}

void fetch_bytes(const Storage& storage, int64_t offset, int64_t bytes, std::byte* host) {
  evaluation::throw_if_tainted(fetch_unchecked(storage, offset, bytes, host, Demand::whole_node));
}

bool is_overwritable(const Storage& storage, Dtype dtype) {
  const graph::Lock lock;
  graph::Node& node = *storage.node;
  return (node.dtype != bool_ || dtype == bool_) && !node.is_pending() && node.references == 1 &&
         node.use_count == 0 && !node.is_tainted() && !record::is_on_tape(node);
}

void send_elements(Storage& storage, const Storage* positions, const Layout& layout, Dtype dtype,
                   const std::byte* host, const detail::Border* border) {
  const int64_t count = element_count(layout.shape);
  if (positions == nullptr && layout.is_contiguous() &&
      upload_in_place(storage, layout.offset, count, dtype, host)) {
    return;
  }
  const Array sent = record::from_host(host, {count}, dtype, storage.device);
  const NodeRef& values = record::handle_of(sent).storage->node;
  const graph::Lock lock;
  if (positions == nullptr) {
    storage.node = graph::make_update(storage.node, values, layout);
    return;
  }
  storage.node = graph::make_scatter(
      storage.node, values,
      record::unless_outside(border, layout, graph::make_view(positions->node, layout),
                             record::nowhere),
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

}  // namespace ingot::host
