#include "host/sharing.hpp"

#include <algorithm>
#include <tuple>

#include "core/fail.hpp"
#include "eval/data_errors.hpp"
#include "eval/evaluate.hpp"
#include "eval/host_wait.hpp"
#include "eval/turn.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "graph/shared_buffers.hpp"
#include "host/element.hpp"
#include "host/stored_value.hpp"
#include "host/write_lock.hpp"
#include "ingot/evaluation.hpp"
#include "record/derivative.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::host {
namespace {

using graph::Layout;
using graph::Node;
using graph::NodeRef;
using graph::Storage;

/// data() evaluates readers up to this size. Larger ones may be expansions that do not fit.
constexpr int64_t affordable_reader_bytes = int64_t{256} << 20;

/// Other code may write to it unseen, so gradients do not pass through it.
constexpr std::string_view shared_memory = "memory that data() or wrap shares with other code";

/// Gives the storage a buffer that no other has, and that may hold any bytes. It throws any data
/// error first, so shared memory is never spoilt.
void share_storage(Storage& storage) {
  while (true) {
    detach_elements(storage);
    StoredValue(storage).check();
    const graph::Lock lock;
    if (storage.is_external) return;
    const Node& node = *storage.node;
    // Another thread may have come between.
    if (node.is_pending() || storage.node->is_tainted() || storage.has_attached_elements) continue;
    if (node.references == 1 && node.dtype != bool_) return make_external(storage);
    storage.node = node.dtype == bool_ ? graph::make_bitcast(storage.node, uint8)
                                       : graph::make_copy(storage.node);
  }
}

/// A change to the memory of a shared storage, and so to every buffer that overlaps it.
class Change {
 public:
  explicit Change(const Storage& storage) : device_(storage.device) {
    const graph::Lock lock;
    buffers_.nodes = graph::buffers_overlapping(*storage.node->allocation);
  }

  /// Readers are evaluated while that takes no more memory than copies of the buffers, and `slack`.
  /// Needs the graph's Lock.
  void find_readers(int64_t slack = 0, const Node* write = nullptr) {
    for (const NodeRef& buffer : buffers_.nodes) slack += buffer->bytes();
    readers_.nodes = graph::release_from_readers(buffers_.nodes, slack, write);
  }

  void run_readers() {
    if (readers_.nodes.empty()) return;
    // A kernel that has begun reads the memory itself, even if its node has been moved to a copy.
    for (const NodeRef& buffer : buffers_.nodes) evaluation::Turn().await_readers(*buffer);
    evaluation::evaluate_nodes(device_,
                               [&](std::vector<NodeRef>& roots) { roots.swap(readers_.nodes); });
  }

  /// Calls `submit` between the readers and whatever comes later, on whichever streams.
  void run(const std::function<void()>& submit) {
    run_readers();
    std::vector<runtime::OrderedUse> uses;
    uses.reserve(buffers_.nodes.size());
    for (const NodeRef& buffer : buffers_.nodes) {
      uses.emplace_back(*buffer->allocation, Allocation::Access::write);
    }
    submit();
  }

  /// Needs the graph's Lock.
  void note_dependence(const Node& write) const {
    for (const NodeRef& buffer : buffers_.nodes) record::note_opaque(shared_memory, *buffer, write);
  }

  /// Makes the next read of the memory throw for the places that `write` skipped.
  void take_taint(const Node& write) const {
    if (!write.taint) return;
    for (const NodeRef& buffer : buffers_.nodes) {
      const graph::Lock lock;
      buffer->taint = evaluation::derive_taint(device_, {{{write.taint}}, buffer->taint});
    }
  }

 private:
  Device device_;
  evaluation::HeldNodes buffers_;
  evaluation::HeldNodes readers_;
};

/// A write of elements that the buffer is not aligned for goes to a copy, and back as a whole.
/// Needs the graph's Lock.
NodeRef build_aligned(Storage& storage, Dtype dtype, const WriteBuilder& build) {
  const NodeRef buffer = storage.node;
  if (graph::is_aligned_for(*buffer, dtype)) return build();
  storage.node = graph::make_copy(buffer);
  NodeRef written;
  try {
    written = build();
  } catch (...) {
    storage.node = buffer;
    throw;
  }
  storage.node = buffer;
  const Layout whole = Layout::row_major({buffer->size});
  return graph::make_update(
      buffer, graph::make_view(graph::make_bitcast(std::move(written), buffer->dtype), whole),
      whole);
}

/// Throws if a data error spoils what a write of `kind` and `code` would store. It evaluates and
/// waits only for those of the `inputs` that may do so.
void check_inputs(Device device, graph::Kind kind, uint8_t code, std::span<const NodeRef> inputs) {
  std::vector<std::pair<Node*, graph::Damage>> may_raise;
  {
    const graph::Lock lock;
    for (int index = 1; index < std::ssize(inputs); ++index) {
      const graph::Damage fate = graph::fate_of_bad_position(kind, code, index);
      if (graph::may_spoil(*inputs[index], fate)) may_raise.emplace_back(inputs[index].get(), fate);
    }
  }
  if (may_raise.empty()) return;
  evaluation::evaluate_nodes(device, [&](std::vector<NodeRef>& roots) {
    for (const auto& entry : may_raise) roots.emplace_back(entry.first);
  });
  for (const auto& [input, fate] : may_raise) {
    graph::TaintRef taint;
    if (const graph::Lock lock; input->is_tainted()) taint = input->taint;
    settle_taint(*input->allocation, taint);
    if (const graph::Lock lock; !taint || !taint->may_spoil(fate)) continue;
    evaluation::throw_if_tainted(taint);
  }
}

}  // namespace

void make_external(Storage& storage) {
  graph::fix(*storage.node);
  if (record::is_taping()) {
    // It is among these itself.
    for (const NodeRef& alias : graph::buffers_overlapping(*storage.node->allocation)) {
      record::note_opaque(shared_memory, *storage.node, *alias);
    }
  }
  storage.is_weak = false;
  storage.writes.add();
  storage.is_external = true;
}

std::byte* share(std::string_view operation, const Array& a) {
  const evaluation::HostCall call(operation);
  const record::Handle& handle = record::handle_of(a);
  if (handle.positions) {
    fail<ValueError>("{}: the selection of shape {} has no strided memory; use copy()", operation,
                     handle.layout.shape);
  }
  runtime::Backend& backend = runtime::backend(handle.device);
  if (element_count(handle.layout.shape) == 0) {
    evaluation::wait_for(backend);
    return nullptr;
  }
  share_storage(*handle.storage);
  Change change(*handle.storage);
  {
    const graph::Lock lock;
    change.find_readers(affordable_reader_bytes);
  }
  change.run_readers();
  evaluation::wait_for(backend);
  const StoredValue value(*handle.storage);
  // The caller's own kernels go to this stream, so the memory is not free before they end.
  if (runtime::has_side_streams) runtime::note_use(value.memory(), Allocation::Access::read);
  return value.address() + handle.layout.offset * info(handle.dtype).bytes;
}

void release_readers(Storage& storage) {
  Change change(storage);
  {
    const graph::Lock lock;
    change.find_readers();
  }
  change.run_readers();
}

void write_shared(Storage& storage, Dtype dtype, const WriteBuilder& build) {
  const WriteLock writing(storage);
  Change change(storage);
  // The write is taken apart while the readers run, so that no other evaluation can start it.
  evaluation::HeldNodes held;
  graph::Kind kind{};
  uint8_t code = 0;
  graph::Parameters parameters;
  {
    const graph::Lock lock;
    const NodeRef write = build_aligned(storage, dtype, build);
    if (write->is_external) return;
    change.note_dependence(*write);
    change.find_readers(0, write.get());
    // A second buffer over the same bytes has no other reader, so the scheduler writes in place.
    auto target = std::make_unique<Allocation>(storage.device, storage.node->allocation->address(),
                                               write->bytes());
    held.nodes.push_back(graph::make_buffer(std::move(target), write->dtype, write->size));
    held.nodes.back()->is_alias = true;
    for (int index = 1; index < write->input_count; ++index) {
      held.nodes.emplace_back(write->input(index));
    }
    std::tie(kind, code, parameters) = std::tie(write->kind, write->code, write->parameters);
    storage.writes.add();
  }
  change.run([&] {
    check_inputs(storage.device, kind, code, held.nodes);
    evaluation::evaluate_nodes(storage.device, [&](std::vector<NodeRef>& roots) {
      const Node& old = *held.nodes.front();
      roots.push_back(graph::make_node(kind, code, old.dtype, old.size, held.nodes));
      roots.back()->parameters = parameters;
      held.nodes = {roots.back()};
    });
    change.take_taint(*held.nodes.front());
  });
}

void store_shared(Storage& storage, int64_t offset, const Constant& value) {
  const WriteLock writing(storage);
  Change change(storage);
  {
    const graph::Lock lock;
    change.find_readers();
    storage.writes.add();
  }
  change.run([&] {
    runtime::backend(storage.device)
        .upload(StoredValue(storage).address() + offset, value.bytes.data(),
                info(value.dtype).bytes);
  });
}

}  // namespace ingot::host
