// Pinned host memory, and the copies between it and a device that do not wait.
#include <cstdlib>
#include <limits>

#include "core/fail.hpp"
#include "eval/data_errors.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "host/assignment.hpp"
#include "host/events.hpp"
#include "host/stored_value.hpp"
#include "host/transfer.hpp"
#include "ingot/streams.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/transfers.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::detail {
namespace {

/// Enough for any vector load.
constexpr std::align_val_t host_alignment{64};

void check_host_range(std::string_view operation, const Array& a, size_t count, Dtype dtype) {
  if (dtype != a.dtype() && !(dtype == uint16 && is_half(a.dtype()))) {
    fail<TypeError>("{}: the array has dtype {}, and the range holds {}", operation, a.dtype(),
                    dtype);
  }
  if (static_cast<int64_t>(count) != a.size()) {
    fail<ShapeError>("{}: an array of shape {} does not fit a range of {} elements", operation,
                     a.shape(), count);
  }
}

}  // namespace

void* allocate_pinned(size_t bytes, Device device) {
  const runtime::cuda::Context* context = runtime::backend(device).context();
  void* block = nullptr;
  if (bytes <= static_cast<size_t>(std::numeric_limits<int64_t>::max() / 2)) {
    block = context != nullptr ? context->allocate_pinned(std::max<int64_t>(bytes, 1))
                               : ::operator new(bytes, host_alignment, std::nothrow);
  }
  if (block == nullptr) fail<OutOfMemory>("PinnedAllocator: no room for {} bytes", bytes);
  return block;
}

void free_pinned(void* block, Device device) noexcept {
  if (const runtime::cuda::Context* context = runtime::backend(device).context()) {
    context->free_pinned(block);
  } else {
    ::operator delete(block, host_alignment);
  }
}

Event upload(const Array& target, const HostElements& source) {
  check_host_range("upload", target, source.count, source.dtype);
  record::check_writable("upload", record::handle_of(target));
  const Device device = target.device();
  const Shape& shape = target.shape();
  const Dtype dtype = target.dtype();
  runtime::Backend& backend = runtime::backend(device);
  // Fresh memory has no readers to wait for, and a whole array takes it over with no more copying.
  std::unique_ptr<Allocation> memory = backend.allocate(target.size() * info(dtype).bytes);
  if (memory->bytes() == 0) return {};
  if (const runtime::OrderedUse use(*memory, Allocation::Access::write); device.is_cpu()) {
    backend.upload(memory->address(), source.data, memory->bytes());
  } else {
    runtime::cuda::start_upload(*backend.context(), memory->address(), source.data,
                                memory->bytes());
  }

  Array values;
  {
    const graph::Lock lock;
    values = record::make_array(graph::make_buffer(std::move(memory), dtype, element_count(shape)),
                                shape, device);
  }
  try {
    host::assign("upload", target, values);
  } catch (...) {
    // The caller gets no event to tell when the memory is free.
    evaluation::wait_for_stream(backend);
    throw;
  }
  // Only now, since other code takes it to mean that shared memory holds the elements.
  return host::record_copy(device, nullptr);
}

Event download(const Array& source, void* target, size_t count, Dtype dtype) {
  check_host_range("download", source, count, dtype);
  if (count == 0) return {};
  const Array dense = host::dense_form("download", source);
  const record::Handle& handle = record::handle_of(dense);
  const host::StoredValue value(*handle.storage);
  if (value.taint()) evaluation::settle_finished_work(handle.device);
  const Allocation& memory = value.memory();
  const std::byte* first = memory.address() + handle.layout.offset * info(dtype).bytes;
  const int64_t bytes = source.size() * info(dtype).bytes;
  runtime::Backend& backend = runtime::backend(handle.device);
  if (const runtime::OrderedUse use(memory, Allocation::Access::read); handle.device.is_cpu()) {
    backend.download(target, first, bytes);
  } else {
    runtime::cuda::start_download(*backend.context(), target, first, bytes);
  }
  return host::record_copy(
      handle.device, evaluation::derive_taint(
                         handle.device, {.causes = {{value.taint()}}, .reports_again = true}));
}

}  // namespace ingot::detail
