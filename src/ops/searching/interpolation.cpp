// Piecewise linear interpolation. The search for each element's segment is part of its expression.
#include "ops/searching/interpolation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/numerics.hpp"
#include "ingot/order.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

constexpr std::string_view operation = "interp";

/// The points on either side of each element of `x`.
class Segments {
 public:
  /// `first` has the number of the point before each.
  Segments(const Array& x, const Array& points, Array first)
      : x_(x),
        first_(std::move(first)),
        second_(minimum(first_ + 1, points.size() - 1)),
        start_(record::gather(operation, points, first_)),
        end_(record::gather(operation, points, second_)),
        share_(where(isfinite(end_ - start_), (x_ - start_) / (end_ - start_),
                     (0.5 * x_ - 0.5 * start_) / (0.5 * end_ - 0.5 * start_))) {}

  /// The lines through real `values`. As in NumPy, an infinite value spoils only what it must.
  Array read(const Array& values) const {
    const Array at_start = record::gather(operation, values, first_);
    const Array at_end = record::gather(operation, values, second_);
    const Array slope = (at_end - at_start) / (end_ - start_);
    const Array forward = slope * (x_ - start_) + at_start;
    const Array backward = slope * (x_ - end_) + at_end;
    const Array line = where(!isnan(forward), forward,
                             where(isnan(backward) && at_start == at_end, at_start, backward));
    // The slope may overflow or underflow where the line does not.
    const Array is_sound = isfinite(forward) && abs(slope) >= std::numeric_limits<double>::min();
    const Array is_lost = !is_sound && at_start != at_end && isfinite(start_) && isfinite(end_);
    return where(x_ == start_ || first_ == second_, at_start,
                 where(is_lost, ops::blend(at_start, at_end, share_), line));
  }

  /// The same with no special case at a point, where a derivative needs the segment's slope.
  Array read_plainly(const Array& values) const {
    const Array share = where(start_ == end_, 1, share_);
    return record::gather(operation, values, first_) * (1 - share) +
           record::gather(operation, values, second_) * share;
  }

 private:
  Array x_;
  Array first_;
  Array second_;
  Array start_;
  Array end_;
  /// How far along its segment each element lies.
  Array share_;
};

/// The arguments are float64, but for `values`, `left` and `right`, which may be complex128.
Array interpolate(const Array& x, const Array& points, const Array& values, const Array& left,
                  const Array& right) {
  const Array first = maximum(searchsorted(points, x, Side::right) - 1, 0);
  const auto plain = [&] {
    const int64_t last_segment = std::max<int64_t>(points.size() - 2, 0);
    return Segments(x, points, minimum(first, last_segment)).read_plainly(values);
  };
  const auto careful = [&] {
    const Segments segments(x, points, first);
    if (!is_complex(values.dtype())) return segments.read(values);
    return make_complex(segments.read(real(values)), segments.read(imag(values)));
  };
  Array inside = record::differentiated_as({x, points, values}, plain, careful);
  if (points.size() > 1) inside = where(isnan(x), x, inside);
  return where(x < points(0), left, where(x > points(-1), right, inside));
}

/// Adds the last point before the first and the first after the last, each a period away.
Array interpolate_periodic(const Array& x, const Array& points, const Array& values,
                           double period) {
  const Array phases = points % period;
  const Array order = pad(argsort(phases), {{1, 1}}, Pad::wrap);
  const Array place = record::iota(order.shape(), order.device());
  const Array sorted = take(phases, order);
  const Array around =
      where(place == 0, sorted - period, where(place > points.size(), sorted + period, sorted));
  const Array heights = take(values, order);
  return interpolate(x % period, around, heights, heights(0), heights(-1));
}

void check_arguments(const Array& x, const Array& points, const Array& values) {
  if (is_complex(x.dtype()) || is_complex(points.dtype())) {
    fail<TypeError>("{}: only the values may be complex, but the dtypes are {}, {} and {}",
                    operation, x.dtype(), points.dtype(), values.dtype());
  }
  if (points.ndim() != 1 || points.shape() != values.shape()) {
    fail<ShapeError>("{}: points of shape {} and values of shape {} are not vectors of one length",
                     operation, points.shape(), values.shape());
  }
  if (points.size() == 0) fail<ValueError>("{}: there are no points", operation);
  ops::check_same_device(operation, x, points);
  ops::check_same_device(operation, points, values);
}

/// What to give beyond one end, whose own value is `nearest`.
Array border(const std::optional<Array>& given, const Array& nearest) {
  if (!given) return nearest;
  if (is_complex(given->dtype()) && !is_complex(nearest.dtype())) {
    fail<TypeError>("{}: real values cannot have {} beyond their ends", operation, given->dtype());
  }
  return ops::converted_like(operation, ops::fit_value(operation, {}, *given), nearest);
}

}  // namespace

Array ops::blend(const Array& start, const Array& end, const Array& share) {
  return where(share == 0, start, where(share == 1, end, start * (1 - share) + end * share));
}

Array interp(const Array& x, const Array& points, const Array& values,
             const InterpOptions& options) {
  const DefaultFloatMode float_mode;
  check_arguments(x, points, values);
  const Array where_read = record::copy(operation, x, x.shape(), float64, points.device());
  const Array knots = ops::as_dtype(operation, points, float64);
  const Array heights = ops::as_dtype(operation, values, result_type(values.dtype(), float64));
  if (!options.period) {
    return interpolate(where_read, knots, heights, border(options.left, heights(0)),
                       border(options.right, heights(-1)));
  }
  if (*options.period == 0) fail<ValueError>("{}: the period is 0", operation);
  return interpolate_periodic(where_read, knots, heights, std::abs(*options.period));
}

}  // namespace ingot
