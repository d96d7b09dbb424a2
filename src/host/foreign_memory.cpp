// Arrays over memory that is not Ingot's: adopt_memory() of sharing.hpp.
#include <algorithm>

#include "eval/callbacks.hpp"
#include "eval/evaluate.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/shared_buffers.hpp"
#include "host/sharing.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::host {
namespace {

using graph::Layout;
using graph::NodeRef;
using graph::Storage;

/// The streams' last uses of memory that has no array over it any more, and that was not waited
/// for. A later array over the same bytes must follow them.
class DroppedRanges {
 public:
  static void add(const Allocation& memory) {
    std::vector<Range> merged;
    {
      // Many become one that covers them all, which only makes later work wait for more.
      constexpr size_t most_ranges = 64;
      const graph::Lock lock;
      for (const Range& range : all()) {
        const bool joins = all().size() >= most_ranges || overlap(*range, memory);
        if (joins && range->device() == memory.device()) merged.push_back(range);
      }
    }
    uintptr_t first = start_of(memory);
    uintptr_t end = first + memory.bytes();
    for (const Range& range : merged) {
      first = std::min(first, start_of(*range));
      end = std::max(end, start_of(*range) + range->bytes());
    }
    auto hull = std::make_shared<Allocation>(
        memory.device(), memory.address() - (start_of(memory) - first), end - first);
    runtime::inherit_uses(*hull, memory);
    for (const Range& range : merged) runtime::inherit_uses(*hull, *range);

    const graph::Lock lock;
    std::erase_if(all(), [&](const Range& range) { return std::ranges::count(merged, range) > 0; });
    all().push_back(std::move(hull));
  }

  static void pass_uses_to(const Allocation& memory) {
    const std::vector<Range> ranges = [] {
      const graph::Lock lock;
      return all();
    }();
    for (const Range& range : ranges) {
      if (range->device() == memory.device() && overlap(*range, memory)) {
        runtime::inherit_uses(memory, *range);
      }
    }
  }

 private:
  using Range = std::shared_ptr<const Allocation>;

  static uintptr_t start_of(const Allocation& memory) {
    return reinterpret_cast<uintptr_t>(memory.address());
  }
  static bool overlap(const Allocation& a, const Allocation& b) {
    return start_of(a) < start_of(b) + b.bytes() && start_of(b) < start_of(a) + a.bytes();
  }

  /// Never destroyed, since global arrays outlive static destructors.
  static std::vector<Range>& all() {
    static auto* const ranges = new std::vector<Range>;
    return *ranges;
  }
};

/// Calls `visit` with each other shared allocation that has bytes in common with `memory`.
void for_each_alias(const Allocation& memory, const auto& visit) {
  evaluation::HeldNodes buffers;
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
      if (!release) DroppedRanges::add(*this);
    }
    if (!release) return;
    evaluation::Callbacks::run_when_unlocked(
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
    make_external(*storage);
    storage->is_borrowed = !release;
    auto* handle = new record::Handle(storage, dtype, device, shown);
    handle->is_read_only = is_read_only;
    a = detail::Access::adopt(handle);
  }
  if (runtime::has_side_streams) {
    for_each_alias(memory, [&](const Allocation& alias) { runtime::inherit_uses(memory, alias); });
    DroppedRanges::pass_uses_to(memory);
  }
  memory.release = std::move(release);
  return a;
}

}  // namespace ingot::host
