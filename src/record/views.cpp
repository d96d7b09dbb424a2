// The primitives that share a storage: strided views, and selections with their borders.
#include "core/fail.hpp"
#include "record/recording.hpp"

namespace ingot::record {
namespace {

using detail::Access;
using detail::Border;
using graph::NodeRef;

/// A selection's positions, with each element split into `parts`. Needs the graph's lock.
graph::StorageRef positions_of_parts(const Handle& selection, int64_t parts) {
  const Shape shape{selection.positions->node->size, parts};
  const int64_t elements = graph::size_as(*selection.storage->node, selection.dtype);
  NodeRef positions =
      graph::make_offset(graph::make_view(graph::make_iota(parts), {0, shape, {0, 1}}),
                         graph::make_view(selection.positions->node, {0, shape, {1, 0}}),
                         {elements, parts, DataError::bad_index});
  return graph::StorageRef(new graph::Storage(std::move(positions), selection.device));
}

/// A selection's border, with each element split into `parts`. Needs the graph's lock.
std::shared_ptr<const Border> border_of_parts(const Handle& selection, int64_t parts) {
  const NodeRef& wholes = selection.border->is_outside->node;
  NodeRef is_outside = graph::make_view(wholes, {0, {wholes->size, parts}, {1, 0}});
  return std::make_shared<Border>(
      Border{graph::StorageRef(new graph::Storage(std::move(is_outside), selection.device)),
             selection.border->fills});
}

/// A selection's border as arrays of its shape.
struct BorderArrays {
  static BorderArrays of(const Handle& selection) {
    const auto shown = [&](const graph::StorageRef& storage, Dtype dtype) {
      const graph::Lock lock;
      return Access::adopt(new Handle(storage, dtype, selection.device, selection.layout));
    };
    return {shown(selection.border->is_outside, bool_),
            shown(selection.border->fills, selection.dtype)};
  }

  /// Of fresh row-major arrays. Needs the graph's lock.
  std::shared_ptr<const Border> border() const {
    return std::make_shared<Border>(
        Border{Access::raw(is_outside)->storage, Access::raw(fills)->storage});
  }

  Array is_outside;
  Array fills;
};

}  // namespace

bool is_selection(const Array& a) { return static_cast<bool>(unsettled_handle_of(a).positions); }

Array view(const Array& a, const graph::Layout& layout, bool read_only) {
  const Handle& parent = unsettled_handle_of(a);
  const graph::Lock lock;
  Handle* handle = make_view(parent, parent.dtype, layout);
  handle->is_read_only |= read_only;
  return Access::adopt(handle);
}

Array reinterpret(const Array& a, Dtype dtype, const graph::Layout& layout) {
  const Handle& parent = unsettled_handle_of(a);
  const int64_t parts = info(parent.dtype).bytes / info(dtype).bytes;
  ensure(!parent.positions || parts > 0, "a selection's items never grow");
  const graph::Lock lock;
  Handle* handle = make_view(parent, dtype, layout);
  if (parent.positions && parts > 1) handle->positions = positions_of_parts(parent, parts);
  if (parent.border && parts > 1) handle->border = border_of_parts(parent, parts);
  return Access::adopt(handle);
}

Array select(std::string_view operation, const Array& a, const Array& positions, bool may_repeat) {
  const Handle& parent = handle_of(a);
  const Handle& where = handle_of(positions);
  const Shape& shape = where.layout.shape;
  // As an array for a moment, so that deep nests of selections are flushed like any other chain.
  const Array stored = recorded(shape, [&] {
    const Device device = common_device(operation, parent, where);
    return Result{
        graph::make_gather(positions_of(parent), read_full(where), graph::Gather::positions),
        device};
  });
  BorderArrays chosen;
  if (parent.border) {
    const BorderArrays all = BorderArrays::of(parent);
    chosen = {gather(operation, all.is_outside, positions, graph::Gather::positions),
              gather(operation, all.fills, positions)};
  }
  const graph::Lock lock;
  Handle* handle = make_view(parent, parent.dtype, graph::Layout::row_major(shape));
  if (parent.border) handle->border = chosen.border();
  handle->may_repeat |= may_repeat;
  handle->positions = Access::raw(stored)->storage;
  return Access::adopt(handle);
}

Array with_border(const Array& selection, const Array& is_outside, const Array& fill) {
  constexpr std::string_view operation = "view";
  const Handle& inner = handle_of(selection);
  const Shape& shape = inner.layout.shape;
  const Dtype dtype = inner.dtype;
  BorderArrays outer{copy(operation, is_outside, shape, bool_, inner.device),
                     copy(operation, fill, shape, dtype)};
  if (inner.border) {
    const BorderArrays old = BorderArrays::of(inner);
    outer = {
        map(operation, graph::Op::bitwise_or, {{outer.is_outside, bool_}, {old.is_outside, bool_}},
            shape, bool_),
        map(operation, graph::Op::where,
            {{outer.is_outside, bool_}, {outer.fills, dtype}, {old.fills, dtype}}, shape, dtype)};
  }
  const graph::Lock lock;
  Handle* handle = make_view(inner, dtype, inner.layout);
  handle->border = outer.border();
  return Access::adopt(handle);
}

Array old_values(const Array& target) {
  if (!is_selection(target)) return target;
  const Handle& handle = handle_of(target);
  return recorded(handle.layout.shape, [&] {
    return Result{read(handle, handle.layout, graph::Gather::for_write), handle.device};
  });
}

std::optional<Array> outside_of(const Array& a) {
  const Handle& handle = unsettled_handle_of(a);
  return handle.border ? std::optional(BorderArrays::of(handle).is_outside) : std::nullopt;
}

}  // namespace ingot::record
