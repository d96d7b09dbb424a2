#include "host/read.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "host/element.hpp"
#include "host/mirror.hpp"
#include "host/stored_value.hpp"
#include "host/transfer.hpp"
#include "record/derivative.hpp"
#include "runtime/memory/host_room.hpp"

namespace ingot {
namespace host {
namespace {

using graph::Layout;

/// Elements that need picking out or converting reach the host at most this many at a time.
constexpr int64_t chunk_elements = int64_t{1} << 18;
/// Fetching the gaps of a view beats a kernel if they are this small, or this few times its size.
constexpr int64_t cheap_span_bytes = int64_t{256} << 10;
constexpr int64_t most_dilution = 4;
/// And so do this many extra transfers, to step over larger gaps.
constexpr int64_t few_transfers = 16;

int64_t span_of(const Layout& layout) { return layout.highest() - layout.lowest() + 1; }

/// How many elements to fetch at a time, gaps included, or 0 if a kernel had better pack them.
int64_t host_chunk(const Handle& handle, const Layout& layout) {
  if (handle.positions) return 0;
  const int64_t count = element_count(layout.shape);
  const int64_t cheap_span = cheap_span_bytes / info(handle.dtype).bytes;
  const bool is_sparse = span_of(layout) > std::max(cheap_span, most_dilution * count);
  // A kernel has to run anyway, and need compute only what the view shows.
  if (is_sparse && is_pending(*handle.storage) && !constant_of(*handle.storage)) return 0;

  const int64_t most_transfers = few_transfers + 4 * count / chunk_elements;
  for (int64_t limit = std::min(count, chunk_elements); limit * most_transfers >= count;
       limit /= 2) {
    const Layout box = leading_box(layout, 0, limit);
    const int64_t size = element_count(box.shape);
    if (span_of(box) <= std::max(cheap_span, most_dilution * size)) return size;
  }
  return 0;
}

/// Copies the elements of `box`, whose offset counts from `source`, one after another.
template <size_t item_bytes>
void pack_items(const Layout& box, const std::byte* source, std::byte* packed) {
  const int64_t count = element_count(box.shape);
  const int64_t length = box.shape[-1];
  const int64_t step = box.strides[-1] * int64_t{item_bytes};
  for (int64_t first = 0; first < count; first += length) {
    const std::byte* row = source + box.position(first) * item_bytes;
    for (int64_t index = 0; index < length; ++index, packed += item_bytes) {
      std::memcpy(packed, row + index * step, item_bytes);
    }
  }
}

void pack(const Layout& box, Dtype dtype, const std::byte* source, std::byte* packed) {
  switch (info(dtype).bytes) {
    case 1: return pack_items<1>(box, source, packed);
    case 2: return pack_items<2>(box, source, packed);
    case 4: return pack_items<4>(box, source, packed);
    case 8: return pack_items<8>(box, source, packed);
    default: return pack_items<16>(box, source, packed);
  }
}

void read_in_chunks(const Handle& handle, const Layout& layout, int64_t chunk, std::byte* host,
                    Dtype as) {
  const int64_t item_bytes = info(handle.dtype).bytes;
  std::vector<std::byte> spanned;
  std::vector<std::byte> packed;
  for (int64_t index = 0, count = element_count(layout.shape); index < count;) {
    Layout box = leading_box(layout, index, chunk).collapsed();
    const int64_t size = element_count(box.shape);
    spanned.resize(span_of(box) * item_bytes);
    fetch_bytes(*handle.storage, box.lowest() * item_bytes, std::ssize(spanned), spanned.data());
    const std::byte* elements = spanned.data();
    if (!box.is_contiguous()) {
      box.offset -= box.lowest();
      packed.resize(size * item_bytes);
      pack(box, handle.dtype, spanned.data(), packed.data());
      elements = packed.data();
    }
    convert(elements, handle.dtype, host + index * info(as).bytes, as, size);
    index += size;
  }
}

/// A row-major array of what `layout` shows.
Array packed_copy(const Array& a, const Layout& layout) {
  return record::copy("read", record::view(a, layout), layout.shape, a.dtype());
}

void read_settled(const Array& a, const Layout& layout, std::byte* host, Dtype as) {
  const Handle& handle = record::handle_of(a);
  // A bool is converted even to a bool, since a view may show any byte as one.
  if (!handle.positions && layout.is_contiguous() && as == handle.dtype && as != bool_) {
    const int64_t item_bytes = info(as).bytes;
    fetch_bytes(*handle.storage, layout.offset * item_bytes,
                element_count(layout.shape) * item_bytes, host);
  } else if (const int64_t chunk = host_chunk(handle, layout); chunk > 0) {
    read_in_chunks(handle, layout, chunk, host, as);
  } else {
    const Array packed = packed_copy(a, layout);
    read_settled(packed, record::layout(packed).collapsed(), host, as);
  }
}

Array moved_to_cpu(const Array& a) {
  std::unique_ptr<Allocation> memory =
      runtime::backend(Device::cpu()).allocate(a.size() * info(a.dtype()).bytes);
  read_elements(a, memory->address(), a.dtype());
  const Shape& shape = a.shape();
  const graph::Lock lock;
  return record::make_array(graph::make_buffer(std::move(memory), a.dtype(), element_count(shape)),
                            shape, Device::cpu());
}

Array moved_from_cpu(const Array& a, Device destination) {
  const Array dense = dense_form("to", a);
  const Handle& handle = record::handle_of(dense);
  const StoredValue value(*handle.storage);
  value.check();
  const std::byte* elements = value.address() + handle.layout.offset * info(handle.dtype).bytes;
  return record::from_host(elements, a.shape(), a.dtype(), destination);
}

Array moved(const Array& a, Device destination) {
  const Handle& handle = record::handle_of(a);
  const std::optional<Constant> value = constant_of(*handle.storage);
  if (value && value->dtype == a.dtype() && !handle.positions) {
    return record::filled(a.shape(), *value, destination);
  }
  const evaluation::HostCall call("to");
  const Array on_cpu = a.device().is_cpu() ? a : moved_to_cpu(a);
  return destination.is_cpu() ? on_cpu : moved_from_cpu(on_cpu, destination);
}

}  // namespace

void read_elements(const Array& a, const Layout& layout, void* host, Dtype as) {
  if (element_count(layout.shape) == 0) return;
  graph::Storage& storage = *record::unsettled_handle_of(a).storage;
  if (storage.has_host_writes) HostMirror::of(storage).settle_stored();
  read_settled(a, layout.collapsed(), static_cast<std::byte*>(host), as);
}

void read_elements(const Array& a, void* host, Dtype as) {
  read_elements(a, record::layout(a), host, as);
}

}  // namespace host

void detail::throw_no_host_room(const char* operation, const Shape& shape) {
  fail<OutOfMemory>("{}: the host has no room for the elements of shape {}", operation, shape);
}

void detail::make_host_room(const char* operation, const Shape& shape, size_t item_bytes) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(element_count(shape), item_bytes, &bytes) ||
      (bytes >= runtime::slack_bytes && !runtime::make_room(bytes))) {
    throw_no_host_room(operation, shape);
  }
}

void Array::read_item(const char* operation, void* element, Dtype as) const {
  const evaluation::HostCall call(operation);
  std::optional<Constant> value = host::load_if_element(*this);
  if (!value) {
    const record::Handle& handle = record::unsettled_handle_of(*this);
    if (element_count(handle.layout.shape) != 1) {
      fail<ValueError>("{}: the array has shape {}, not a single element", operation, shape());
    }
    value = host::load_element(handle, handle.layout.offset);
  }
  convert(value->bytes.data(), value->dtype, element, as, 1);
}

void Array::read_all(const char* operation, void* elements, size_t count, Dtype as) const {
  if (static_cast<int64_t>(count) != size()) {
    fail<ShapeError>("{}: an array of shape {} does not fit a range of {} elements", operation,
                     shape(), count);
  }
  const evaluation::HostCall call(operation);
  host::read_elements(*this, elements, as);
}

void Array::read_healthy(void* elements, size_t count, Dtype as) const {
  constexpr const char* operation = "copy_to";
  const evaluation::HostCall call(operation);
  const bool is_in_doubt = [&handle = record::handle_of(*this)] {
    const graph::Lock lock;
    return graph::may_spoil(*record::read(handle), graph::Damage::made_up);
  }();
  if (!is_in_doubt) return read_all(operation, elements, count, as);
  const Array dense = host::dense_form(operation, *this);
  host::StoredValue(*record::handle_of(dense).storage).check();
  dense.read_all(operation, elements, count, as);
}

Array Array::to(Device destination) const {
  if (destination == device()) return *this;
  return record::differentiable(
      "to", {*this}, graph::Keeps::nothing, [&] { return host::moved(*this, destination); },
      [origin = device()](record::Backward& pass) { pass.give(0, pass.gradient().to(origin)); });
}

}  // namespace ingot
