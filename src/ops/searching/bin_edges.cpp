#include "ops/searching/bin_edges.hpp"

#include <algorithm>
#include <cmath>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/shape.hpp"
#include "eval/host_wait.hpp"
#include "ingot/creation.hpp"
#include "ingot/elementwise.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/searching/interpolation.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {
namespace {

Array edges_rise(const Array& edges) { return all(edges(slice(_, -1)) < edges(slice(1, _))); }

/// Whether equal bins are more than a few roundings of `dtype` wide, so that their edges differ.
bool are_clearly_apart(int64_t count, double low, double high, Dtype dtype) {
  const auto rounded = [&](double value) {
    return record::weak_value(value).cast(dtype).as<double>();
  };
  // Rounding is coarsest at the end that is further from zero.
  const double furthest = std::max(std::abs(low), std::abs(high));
  const double width = (high - low) / static_cast<double>(count);
  return std::isfinite(rounded(furthest)) &&
         rounded(furthest - width / 8) < rounded(furthest - width / 16) &&
         rounded(furthest - width / 16) < rounded(furthest);
}

}  // namespace

BinEdges::BinEdges(const BinRules& rules, const Bins& bins, const Array& elements)
    : operation_(rules.operation),
      error_(std::holds_alternative<Array>(bins.value) ? rules.falling_edges : rules.bad_range) {
  if (const Array* edges = std::get_if<Array>(&bins.value)) {
    take_given(*edges, elements);
    return;
  }
  const auto& [count, range] = std::get<Bins::Equal>(bins.value);
  if (count < 1) fail<ValueError>("{}: needs at least one bin, not {}", operation_, count);
  check_shape(operation_, {add_extents(operation_, count, 1)}, float64);
  const Dtype dtype = is_floating(elements.dtype()) ? elements.dtype() : float64;
  if (!range && elements.size() > 0) {
    divide_span(count, elements, dtype);
    return;
  }
  const auto [low, high] = range.value_or(std::pair(0.0, 1.0));
  divide_range(count, low, high, rules.widens_range ? float64 : dtype, elements.device());
}

void BinEdges::take_given(const Array& edges, const Array& elements) {
  if (is_complex(edges.dtype())) {
    fail<TypeError>("{}: the edges must be real, not {}", operation_, edges.dtype());
  }
  if (edges.ndim() != 1 || edges.size() == 0) {
    fail<ShapeError>("{}: edges of shape {} are not a vector of at least one", operation_,
                     edges.shape());
  }
  check_same_device(operation_, elements, edges);
  values_ = edges.copy();
  are_bad_ = any(values_(slice(_, -1)) > values_(slice(1, _)));
}

void BinEdges::divide_range(int64_t count, double low, double high, Dtype dtype, Device device) {
  const DefaultFloatMode float_mode;
  if (!std::isfinite(low) || !std::isfinite(high) || low > high) {
    fail<ValueError>("{}: the range from {} to {} is not finite and rising", operation_, low, high);
  }
  const double first = low == high ? low - 0.5 : low;
  const double last = low == high ? high + 0.5 : high;
  const DeviceScope scope(device);
  values_ = linspace(first, last, count + 1, dtype);
  if (are_clearly_apart(count, first, last, dtype)) return;
  const evaluation::HostCall call(operation_);
  if (!(edges_rise(values_) & all(isfinite(values_))).item<bool>()) {
    fail<ValueError>("{}: {} cannot tell apart the edges of {} bins from {} to {}", operation_,
                     dtype, count, low, high);
  }
}

/// linspace() between ends that stay on the device. As in NumPy, it computes in their dtype.
void BinEdges::divide_span(int64_t count, const Array& elements, Dtype dtype) {
  const auto [least, greatest] = minmax(elements);
  const Array margin = (least == greatest).astype(dtype) * 0.5;
  const Array low = least.astype(dtype) - margin;
  const Array high = greatest.astype(dtype) + margin;
  const Array index = record::iota({count + 1}, elements.device());
  const Array place = index.astype(dtype);
  const Array stepped = where(index == count, high, place * ((high - low) / count) + low);
  const Array edges = where(isfinite(high - low), stepped, blend(low, high, place / count));
  are_bad_ = !(edges_rise(edges) & isfinite(low) & isfinite(high));
  values_ = where(*are_bad_, index > 0, edges);
}

Array BinEdges::checked(const Array& result) const {
  return are_bad_ ? raising_where(operation_, result, *are_bad_, error_) : result;
}

Array BinEdges::slots(const Array& elements) const {
  return searchsorted(values_, elements, Side::right) - (elements == values_(-1));
}

}  // namespace ingot::ops
