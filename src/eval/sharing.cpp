#include "eval/sharing.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "eval/callbacks.hpp"
#include "eval/evaluate.hpp"
#include "eval/host_transfer.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/shared_buffers.hpp"
#include "ingot/evaluation.hpp"
#include "runtime/stream_order.hpp"

namespace ingot::evaluation {
namespace {

using graph::Layout;
using graph::Node;
using graph::NodeRef;
using graph::Storage;

/// data() evaluates readers up to this size. Larger ones may be expansions that do not fit.
constexpr int64_t affordable_reader_bytes = int64_t{256} << 20;

/// Calls `visit` with each other shared allocation that has bytes in common with `memory`.
void for_each_alias(const Allocation& memory, const auto& visit) {
  HeldNodes buffers;
  {
    const graph::Lock lock;
    buffers.nodes = graph::buffers_overlapping(memory);
  }
  for (const NodeRef& buffer : buffers.nodes) {
    if (buffer->allocation.get() != &memory) visit(*buffer->allocation);
  }
}

class ForeignMemory final : public Allocation {
 public:
  using Allocation::Allocation;

  ~ForeignMemory() override {
    // A read through this array may still be under way when another writes to the memory.
    if (!uses.empty()) {
      for_each_alias(*this, [&](const Allocation& alias) { runtime::inherit_uses(alias, *this); });
    }
    if (!release) return;
    Callbacks::run_when_unlocked(
        [device = device(), uses = std::move(uses), release = std::move(release)] {
          runtime::finish_uses(device, uses);
          release();
        });
  }

  std::function<void()> release;
};

/// The dtype of a buffer for such elements. Kernels rely on elements being aligned, and on bools
/// being 0 or 1, so other memory counts as unsigned integers, which are converted when read.
Dtype stored_dtype(Dtype dtype, const std::byte* address) {
  const auto bits = reinterpret_cast<uintptr_t>(address);
  if (dtype != bool_ && bits % info(dtype).bytes == 0) return dtype;
  if (dtype == bool_ || bits % 2 != 0) return uint8;
  return bits % 4 != 0 ? uint16 : bits % 8 != 0 ? uint32 : uint64;
}

/// Needs the graph's Lock.
void make_shared(Storage& storage) {
  graph::fix(*storage.node);
  storage.is_weak = false;
  ++storage.writes;
  storage.is_shared = true;
}

/// Gives the storage a buffer that no other has, and that may hold any bytes.
void share_storage(Storage& storage) {
  while (true) {
    stored_memory(storage);
    const graph::Lock lock;
    if (storage.is_shared) return;
    const Node& node = *storage.node;
    if (node.is_pending()) continue;  // Another thread is sharing it too.
    if (node.references == 1 && node.dtype != bool_) return make_shared(storage);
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
    evaluate_nodes(device_, [&](std::vector<NodeRef>& roots) { roots.swap(readers_.nodes); });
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

 private:
  Device device_;
  HeldNodes buffers_;
  HeldNodes readers_;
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

}  // namespace

Array adopt_memory(std::byte* first, const Layout& layout, Dtype dtype, Device device,
                   bool is_read_only, std::function<void()>& release) {
  const bool is_empty = element_count(layout.shape) == 0;
  Layout shown = layout;
  shown.offset = is_empty ? 0 : -layout.lowest();
  const int64_t bytes = is_empty ? 0 : (shown.highest() + 1) * info(dtype).bytes;
  std::byte* start = first - shown.offset * info(dtype).bytes;
  auto owned = std::make_unique<ForeignMemory>(device, start, bytes);
  ForeignMemory& memory = *owned;
  // Other code's work on this stream may be filling it.
  if (runtime::has_side_streams) runtime::note_use(memory, Allocation::Access::write);

  const Dtype stored = stored_dtype(dtype, start);
  Array a;
  {
    const graph::Lock lock;
    const graph::StorageRef storage(new Storage(
        graph::make_buffer(std::move(owned), stored, bytes / info(stored).bytes), device));
    make_shared(*storage);
    auto* handle = new Handle(storage, dtype, device, shown);
    handle->is_read_only = is_read_only;
    a = detail::Access::adopt(handle);
  }
  if (runtime::has_side_streams) {
    for_each_alias(memory, [&](const Allocation& alias) { runtime::inherit_uses(memory, alias); });
  }
  memory.release = std::move(release);
  return a;
}

std::byte* share(std::string_view operation, const Array& a) {
  const HostCall call(operation);
  const Handle& handle = handle_of(a);
  if (handle.positions) {
    fail<ValueError>("{}: the selection of shape {} has no strided memory; use copy()", operation,
                     handle.layout.shape);
  }
  std::byte* first = nullptr;
  if (element_count(handle.layout.shape) > 0) {
    share_storage(*handle.storage);
    Change change(*handle.storage);
    {
      const graph::Lock lock;
      change.find_readers(affordable_reader_bytes);
    }
    change.run_readers();
    first = stored_address(*handle.storage) + handle.layout.offset * info(handle.dtype).bytes;
  }
  wait_for(runtime::backend(handle.device));
  throw_if_raised();
  // The caller's own kernels go to this stream, so the memory is not free before they end.
  if (first != nullptr && runtime::has_side_streams) {
    runtime::note_use(stored_memory(*handle.storage), Allocation::Access::read);
  }
  return first;
}

void write_shared(Storage& storage, Dtype dtype, const WriteBuilder& build) {
  Change change(storage);
  // The write is taken apart while the readers run, so that no other evaluation can start it.
  HeldNodes inputs;
  std::function<void(std::vector<NodeRef>&)> assemble;
  {
    const graph::Lock lock;
    const NodeRef write = build_aligned(storage, dtype, build);
    if (write->is_fixed) return;
    change.find_readers(0, write.get());
    // A second buffer over the same bytes has no other reader, so the scheduler writes in place.
    auto target = std::make_unique<Allocation>(storage.device, storage.node->allocation->address(),
                                               write->bytes());
    inputs.nodes.push_back(graph::make_buffer(std::move(target), write->dtype, write->size));
    for (int index = 1; index < write->input_count; ++index) {
      inputs.nodes.emplace_back(write->input(index));
    }
    assemble = [&inputs, kind = write->kind, code = write->code,
                parameters = write->parameters](std::vector<NodeRef>& roots) {
      const Node& old = *inputs.nodes.front();
      roots.push_back(graph::make_node(kind, code, old.dtype, old.size, inputs.nodes));
      roots.back()->parameters = parameters;
      inputs.nodes.clear();
    };
    ++storage.writes;
  }
  change.run([&] { evaluate_nodes(storage.device, assemble); });
}

void store_shared(Storage& storage, int64_t offset, const Constant& value) {
  Change change(storage);
  {
    const graph::Lock lock;
    change.find_readers();
    ++storage.writes;
  }
  change.run([&] {
    runtime::backend(storage.device)
        .upload(stored_address(storage) + offset, value.bytes.data(), info(value.dtype).bytes);
  });
}

}  // namespace ingot::evaluation
