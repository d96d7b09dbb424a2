#include "record/taped_arrays.hpp"

#include "graph/observer.hpp"
#include "record/recording.hpp"

namespace ingot::record {
namespace {

Elements in_row_major_order(const Handle& handle) {
  Elements elements{read_full(handle), graph::Layout::row_major(handle.layout.shape),
                    handle.device};
  graph::show_new_nodes();
  return elements;
}

bool is_strided(const Handle& handle) {
  return !handle.positions && !handle.is_weak() && handle.dtype == handle.storage->node->dtype;
}

}  // namespace

Elements Elements::of(const Handle& handle) {
  if (is_strided(handle)) return {handle.storage->node, handle.layout, handle.device};
  return in_row_major_order(handle);
}

Elements Elements::dense(const Handle& handle) {
  // Only read-only views repeat elements.
  const bool shows_all =
      !handle.is_read_only && element_count(handle.layout.shape) == handle.storage->node->size;
  return shows_all ? of(handle) : in_row_major_order(handle);
}

Elements Elements::under_stand_in(const Handle& handle, graph::StandIn kind) {
  Elements elements = dense(handle);
  elements.node = graph::make_stand_in(elements.node, kind);
  return elements;
}

Array Elements::array() const {
  if (layout.is_contiguous() && element_count(layout.shape) == node->size) {
    return make_array(node, layout.shape, device);
  }
  return detail::Access::adopt(
      new Handle(graph::StorageRef(new graph::Storage(node, device)), node->dtype, device, layout));
}

}  // namespace ingot::record
