// record::compress: count each tile of the mask, sum the counts, then move each tile's elements.
#include "graph/lock.hpp"
#include "record/calls.hpp"
#include "record/handle.hpp"

namespace ingot::record {
namespace {

using graph::Routine;

/// `a` shows all of its node, in order.
bool is_lazy_iota(const Array& a) {
  const Handle& handle = handle_of(a);
  const graph::Lock lock;
  return handle.storage->node->kind == graph::Kind::iota;
}

}  // namespace

Array compress(const Array& values, const Array& mask) {
  const Dtype dtype = values.dtype();
  if (mask.size() == 0) return uninitialized({0}, dtype, mask.device());
  // Both passes read this one node, so a lazy mask is computed once.
  const Array flags = copy("index", mask, mask.shape(), bool_);
  const Array elements = copy("index", values, values.shape(), dtype);

  const int64_t tiles = ceil_div(mask.size(), graph::mask_tile);
  const Array ends =
      scan(Routine::cumulative_sum, call(Routine::count_tiles, {flags}, {tiles}, int64), 0, int64);
  const Shape shape{view(ends, {tiles - 1, {}, {}}).item<int64_t>()};
  if (is_lazy_iota(elements)) return call(Routine::compress, {flags, ends}, shape, dtype);
  return call(Routine::compress, {flags, ends, elements}, shape, dtype);
}

}  // namespace ingot::record
