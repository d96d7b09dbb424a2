// Comparisons, which are exact for all integers, and what is built from them.
#include <cmath>
#include <complex>
#include <limits>

#include "core/float_mode.hpp"
#include "eval/host_wait.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/reductions.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/indexing/uncompacted.hpp"
#include "ops/promotion.hpp"
#include "ops/reductions/wide_integers.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using graph::Op;

/// What the comparison `op` says of a first operand that is below the second, or else above it.
bool outcome(Op op, bool is_below) {
  if (op == Op::equal || op == Op::not_equal) return op == Op::not_equal;
  return is_below == (op == Op::less || op == Op::less_equal);
}

/// No dtype holds both uint64 and a signed integer, but uint64 holds those that are not negative.
Array compare_across_signs(Op op, const Array& a, const Array& b) {
  const Array as_unsigned = ops::map(info(op).name, op, {{a, uint64}, {b, uint64}}, bool_);
  const bool is_first_signed = is_signed(a.dtype());
  return where((is_first_signed ? a : b) < 0, outcome(op, is_first_signed), as_unsigned);
}

Array compare(Op op, const Array& a, const Array& b) {
  const std::string_view operation = info(op).name;
  const Dtype dtype = ops::promote(a, b);
  if (is_integer(a.dtype()) && is_integer(b.dtype()) && !is_integer(dtype)) {
    return compare_across_signs(op, a, b);
  }
  // A number beyond the range of an array compares alike with all of its elements.
  if (const int side = ops::side_of_range(a, dtype) - ops::side_of_range(b, dtype); side != 0) {
    const Array& in_range = ops::side_of_range(a, dtype) == 0 ? a : b;
    return record::copy(operation, outcome(op, side < 0), in_range.shape(), bool_,
                        in_range.device());
  }
  return ops::map(operation, op, {{a, dtype}, {b, dtype}}, bool_);
}

Array equals_infinity(std::string_view operation, const Array& x, float sign) {
  if (is_complex(x.dtype())) ops::reject_dtypes(operation, {&x});
  return x == sign * std::numeric_limits<float>::infinity();
}

/// One side of clip(). A limit that an integer array cannot reach is no limit.
Array limited(Op extremum, const Array& x, const Array& limit, Dtype dtype) {
  const bool is_open = ops::side_of_range(limit, dtype) == (extremum == Op::maximum ? -1 : 1);
  // On the limit itself `x` takes the whole gradient, as in PyTorch, and does not share it.
  return record::differentiated_as(
      {x, limit}, [&] { return where(extremum == Op::maximum ? x < limit : x > limit, limit, x); },
      [&] {
        return ops::map("clip", extremum, {{x, dtype}, {is_open ? x : limit, dtype}}, dtype);
      });
}

/// Whether both are integers, and float64 may not hold one of them.
bool have_wide_integers(const Array& a, const Array& b) {
  const auto is_wide = [](const Array& x) {
    return ops::is_wide_integer(x.dtype()) && !record::is_weak(x);
  };
  return is_integer(a.dtype()) && is_integer(b.dtype()) && (is_wide(a) || is_wide(b));
}

Array is_within_tolerance(std::string_view operation, const Array& a, const Array& b, double rtol,
                          double atol) {
  const DefaultFloatMode float_mode;
  ops::check_same_device(operation, a, b);
  ops::common_shape(operation, {&a, &b});
  if (have_wide_integers(a, b)) {
    const auto strong = [&](const Array& x, const Array& other) {
      return record::copy(operation, x, x.shape(), x.dtype(), other.device());
    };
    const Array target = strong(b, a);
    const Array distance = abs(ops::integer_difference(strong(a, b), target));
    return (distance <= atol + rtol * abs(target.astype(float64))) | (distance == 0);
  }
  // Near the top of the range, a difference or a magnitude overflows unless it is scaled down.
  constexpr double shrink = 0.25;
  if (record::is_weak(b)) {
    // As in Python, arithmetic on a number is in double precision, and gives a weak number.
    const auto number = record::weak_value(b).as<std::complex<double>>();
    const Dtype dtype = ops::operand_dtype(operation, Op::divide, {&a, &b});
    const Array distance = abs(ops::map(operation, Op::subtract, {{a, dtype}, {b, dtype}}, dtype));
    const double magnitude = std::abs(number * shrink);
    const double tolerance = atol + rtol * magnitude / shrink;
    return ((distance <= tolerance) & std::isfinite(magnitude)) | (a == b);
  }
  const Array target = is_inexact(b.dtype()) ? b : b.astype(float64);
  const Array value = record::copy(operation, a, a.shape(), ops::promote(a, target), b.device());
  const Array distance = abs(value - target);
  const Array magnitude = abs(target);
  const Array is_near =
      where(isfinite(distance) & isfinite(magnitude), distance <= atol + rtol * magnitude,
            abs(value * shrink - target * shrink) <= atol * shrink + rtol * abs(target * shrink));
  return (is_near & isfinite(target)) | (a == target);
}

}  // namespace

Array operator==(const Array& a, const Array& b) { return compare(Op::equal, a, b); }
Array operator!=(const Array& a, const Array& b) { return compare(Op::not_equal, a, b); }
Array operator<(const Array& a, const Array& b) { return compare(Op::less, a, b); }
Array operator<=(const Array& a, const Array& b) { return compare(Op::less_equal, a, b); }
Array operator>(const Array& a, const Array& b) { return compare(Op::greater, a, b); }
Array operator>=(const Array& a, const Array& b) { return compare(Op::greater_equal, a, b); }

Array isposinf(const Array& x) { return equals_infinity("isposinf", x, 1); }
Array isneginf(const Array& x) { return equals_infinity("isneginf", x, -1); }

Array clip(const Array& x, const Array& low, const Array& high) {
  // The check names all three shapes, but would compact a selection.
  if (!ops::uncompacted(x)) ops::common_shape("clip", {&x, &low, &high});
  const Dtype dtype = ops::promote(x, low, high);
  return limited(Op::minimum, limited(Op::maximum, x, low, dtype), high, dtype);
}

Array clip(const Array& x, None /*low*/, const Array& high) {
  return limited(Op::minimum, x, high, ops::promote(x, high));
}

Array clip(const Array& x, const Array& low, None /*high*/) {
  return limited(Op::maximum, x, low, ops::promote(x, low));
}

Array clip(const Array& x, None /*low*/, None /*high*/) { return x.astype(x.dtype()); }

Array isclose(const Array& a, const Array& b, double rtol, double atol) {
  return is_within_tolerance("isclose", a, b, rtol, atol);
}

bool allclose(const Array& a, const Array& b, double rtol, double atol) {
  const evaluation::HostCall call("allclose");
  return all(is_within_tolerance("allclose", a, b, rtol, atol)).item<bool>();
}

bool array_equal(const Array& a, const Array& b) {
  ops::check_same_device("array_equal", a, b);
  const evaluation::HostCall call("array_equal");
  return a.shape() == b.shape() && all(a == b).item<bool>();
}

}  // namespace ingot
