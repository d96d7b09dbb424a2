#include "record/handle.hpp"

#include <cstring>
#include <map>

#include "core/device.hpp"
#include "core/fail.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"

namespace ingot::record {
namespace {

using detail::Access;

/// What a default or moved-from Array is.
const Handle& empty_handle() {
  const Device device = default_device();
  const graph::Lock lock;
  static auto* const by_device = new std::map<int, Array>;
  const auto [entry, is_new] = by_device->try_emplace(device.is_cpu() ? -1 : device.index());
  if (is_new) entry->second = make_array(graph::make_empty(float64, 0), {0}, device);
  return *Access::raw(entry->second);
}

bool holds(Dtype dtype, const Constant& integer) {
  // The cast keeps the low bits, so only a change of sign can survive the way back.
  const bool changes_sign =
      is_signed(dtype) != is_signed(integer.dtype) && integer.as<int64_t>() < 0;
  return !changes_sign && integer.cast(dtype).cast(integer.dtype).bytes == integer.bytes;
}

/// The storage's bytes in the dtype through which elements of `dtype` are read.
graph::NodeRef bytes_for(const graph::Storage& storage, Dtype dtype) {
  return graph::make_bitcast(storage.node, graph::access_dtype(*storage.node, dtype));
}

graph::NodeRef where_outside(const detail::Border& border, const graph::Layout& layout,
                             graph::NodeRef outside, graph::NodeRef inside) {
  const Dtype dtype = inside->dtype;
  const std::array choice{graph::make_view(border.is_outside->node, layout), std::move(outside),
                          std::move(inside)};
  return graph::make_map(graph::Op::where, dtype, element_count(layout.shape), choice);
}

}  // namespace

Constant weak_as(std::string_view operation, const Constant& number, Dtype dtype) {
  if (number.dtype == dtype) return number;
  if (is_integer(number.dtype) && is_integer(dtype) && !holds(dtype, number)) {
    fail<ValueError>("{}: the number {} is out of range for {}", operation,
                     number.dtype == uint64 ? std::to_string(number.as<uint64_t>())
                                            : std::to_string(number.as<int64_t>()),
                     dtype);
  }
  return number.cast(dtype);
}

const Handle& resolved_handle_of(const Array& a) {
  if (Access::raw(a) == nullptr) return empty_handle();
  host::resolve(a);
  return *Access::raw(a);
}

void check_writable(std::string_view operation, const Handle& handle) {
  if (handle.is_read_only) {
    fail<ValueError>("{}: the array of shape {} is a read-only view", operation,
                     handle.layout.shape);
  }
  if (handle.storage->is_external && handle.storage->is_abandoned) {
    fail<ValueError>("{}: the shared memory was released with the last array over it", operation);
  }
}

graph::NodeRef read(const Handle& handle, const graph::Layout& layout, graph::Gather purpose) {
  const graph::NodeRef stored = bytes_for(*handle.storage, handle.dtype);
  if (!handle.positions) {
    return graph::make_cast(graph::make_view(stored, layout), handle.dtype);
  }
  graph::NodeRef chosen = graph::make_cast(
      graph::make_gather(stored, graph::make_view(handle.positions->node, layout), purpose),
      handle.dtype);
  // A write ignores what is outside the border.
  if (!handle.border || purpose == graph::Gather::for_write) return chosen;
  const graph::NodeRef fills =
      graph::make_view(bytes_for(*handle.border->fills, handle.dtype), layout);
  return where_outside(*handle.border, layout, graph::make_cast(fills, handle.dtype),
                       std::move(chosen));
}

graph::NodeRef read_operand(std::string_view operation, const Handle& handle, const Shape& shape,
                            Dtype dtype) {
  // A number gets a node for each use, so that arrays on different devices never share one.
  if (handle.is_weak()) {
    return graph::make_scalar(weak_as(operation, handle.storage->node->constant, dtype));
  }
  const auto read_as = [&](const graph::Layout& layout) {
    const graph::NodeRef& stored = handle.storage->node;
    const bool is_plain = !handle.positions && handle.dtype == dtype && stored->dtype == dtype;
    return is_plain ? graph::make_view(stored, layout)
                    : graph::make_cast(read(handle, layout), dtype);
  };
  const bool is_as_shown = handle.layout.shape == shape || element_count(handle.layout.shape) == 1;
  return is_as_shown ? read_as(handle.layout) : read_as(handle.layout.broadcast_to(shape));
}

graph::NodeRef positions_of(const Handle& handle) {
  if (handle.positions) return graph::make_view(handle.positions->node, handle.layout);
  const int64_t size = graph::size_as(*handle.storage->node, handle.dtype);
  check_shape("index", {size}, int64);
  return graph::make_view(graph::make_iota(size), handle.layout);
}

graph::NodeRef unless_outside(const detail::Border* border, const graph::Layout& layout,
                              graph::NodeRef positions, int64_t replacement) {
  if (border == nullptr) return positions;
  return where_outside(*border, layout, make_position(replacement), std::move(positions));
}

graph::NodeRef make_position(int64_t position) {
  Constant value{int64};
  std::memcpy(value.bytes.data(), &position, sizeof position);
  return graph::make_scalar(value);
}

Device common_device(std::string_view operation, const Handle& first, const Handle& second) {
  if (first.is_weak()) return second.device;
  if (!second.is_weak()) check_one_device(operation, first.device, second.device);
  return first.device;
}

}  // namespace ingot::record
