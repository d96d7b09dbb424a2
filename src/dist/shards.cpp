#include "dist/shards.hpp"

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ops/indexing/basic.hpp"
#include "record/primitives.hpp"

namespace ingot::dist {

Split even_split(std::string_view operation, const Shape& shape, int axis) {
  const int along = normalize_axis(operation, axis, shape);
  return {along, job().even(shape[along])};
}

Array rows(const Array& a, int axis, Range range) {
  if (range == Range{0, a.shape(axis)}) return a;
  return ops::sliced(a, axis, slice(range.start, range.stop));
}

Array stand_in(const Array& model, const Shape& shape) {
  return broadcast_to(record::filled({}, Constant{model.dtype()}, model.device()), shape);
}

void refuse_sharded_axis(std::string_view operation, const ShardedArray& a) {
  fail<ValueError>(
      "{}: this is not supported across sharded axis {} of shape {}; call dist::reshard or "
      "dist::gather first",
      operation, *a.axis(), a.shape());
}

}  // namespace ingot::dist
