#include "routines/scan/derivatives.hpp"

#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/scans.hpp"
#include "ingot/views.hpp"

namespace ingot::routines {
namespace {

/// The scan runs along axis 1 of this.
Shape shape_of_scan(graph::Words parameters) {
  return {parameters[0], parameters[1], parameters[2]};
}

/// Element i is element i + `distance` of `a`, or zero past the end.
Array ahead_by(const Array& a, int64_t distance) {
  return pad(a(_, slice(distance, _)), {{0, 0}, {0, distance}, {0, 0}});
}

}  // namespace

void pull_back_cumsum(Backward& pass, graph::Words parameters) {
  const Array g = pass.gradient().reshape(shape_of_scan(parameters));
  pass.give(0, flip(cumsum(flip(g, 1), 1), 1).reshape(pass.input_shape(0)));
}

/// Element i gets the product before it, times s(i) = g(i) + x(i + 1) s(i + 1). That recurrence is
/// solved by recursive doubling, which needs no division, and so no special case for zeros.
void pull_back_cumprod(Backward& pass, graph::Words parameters) {
  const Shape shape = shape_of_scan(parameters);
  const Dtype dtype = is_half(pass.result().dtype()) ? float32 : pass.result().dtype();
  const auto factors = [&](const Array& a) {
    return (is_complex(dtype) ? conj(a) : a).astype(dtype).reshape(shape);
  };
  Array sums = pass.gradient().astype(dtype).reshape(shape);
  Array links = ahead_by(factors(pass.input(0)), 1);
  for (int64_t distance = 1; distance < shape[1]; distance *= 2) {
    const Array later = ahead_by(sums, distance);
    sums = sums + record::unless_zero(later, links * later);
    links = links * ahead_by(links, distance);
  }
  const Array before =
      pad(factors(pass.result())(_, slice(_, -1)), {{0, 0}, {1, 0}, {0, 0}}, Pad::constant, 1);
  pass.give(0, record::unless_zero(sums, before * sums).reshape(pass.input_shape(0)));
}

}  // namespace ingot::routines
