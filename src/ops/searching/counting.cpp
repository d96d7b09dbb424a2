// bincount, whose elements are their own bins.
#include <algorithm>
#include <limits>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "eval/host_wait.hpp"
#include "ingot/evaluation.hpp"
#include "ingot/order.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"
#include "routines/count_bins/count_bins.hpp"

namespace ingot {
namespace {

using routines::count_bins_routine;

void check_integers(const Array& a) {
  if (is_inexact(a.dtype())) fail<TypeError>("bincount: counts integers, not {}", a.dtype());
  if (a.ndim() != 1) fail<ShapeError>("bincount: shape {} is not 1-d", a.shape());
}

/// The shape of the counts of `a`. It stores `a` in the same pass, since the count reads it again.
Shape find_bins(const Array& a, int64_t minlength) {
  if (minlength < 0) fail<ValueError>("bincount: the minlength {} is negative", minlength);
  check_shape("bincount", {minlength}, int64);
  if (a.size() == 0) return {minlength};
  const evaluation::HostCall call("bincount");
  const auto [least, greatest] = minmax(a);
  eval(a, least, greatest);
  if (is_signed(a.dtype()) && least.item<int64_t>() < 0) {
    fail<ValueError>("bincount: cannot count the negative value {}", least.item<int64_t>());
  }
  const auto last = greatest.item<uint64_t>();
  if (last >= std::numeric_limits<int64_t>::max() / sizeof(int64_t)) {
    fail<ShapeError>("bincount: the value {} needs too many bins", last);
  }
  return {std::max(static_cast<int64_t>(last) + 1, minlength)};
}

}  // namespace

Array bincount(const Array& a, None /*weights*/, int64_t minlength) {
  check_integers(a);
  const Array values = a.copy();
  const Shape bins = find_bins(values, minlength);
  if (a.size() == 0) return record::copy("bincount", 0, bins, int64, a.device());
  return record::call(count_bins_routine, {values}, bins, int64);
}

Array bincount(const Array& a, const Array& weights, int64_t minlength) {
  check_integers(a);
  if (is_complex(weights.dtype())) {
    fail<TypeError>("bincount: the weights of {} must be real, not {}", a.dtype(), weights.dtype());
  }
  if (weights.shape() != a.shape()) {
    fail<ShapeError>("bincount: shapes {} and {} differ", a.shape(), weights.shape());
  }
  ops::check_same_device("bincount", a, weights);
  // NumPy's counts of nothing are integers even with weights.
  if (a.size() == 0) return bincount(a, _, minlength);
  const Array values = a.copy();
  return record::call(count_bins_routine, {values, weights.astype(float64)},
                      find_bins(values, minlength), float64);
}

}  // namespace ingot
