// Histograms. A routine counts in equal bins. Any other case searches the edges for each element,
// and adds to its bin.
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/order.hpp"
#include "ops/arguments.hpp"
#include "ops/reductions/wide_integers.hpp"
#include "ops/searching/bin_edges.hpp"
#include "record/primitives.hpp"
#include "routines/count_bins/count_bins.hpp"

namespace ingot {
namespace {

using ops::BinEdges;

constexpr ops::BinRules histogram_rules{"histogram", /*widens_range=*/false,
                                        DataError::falling_histogram_edges,
                                        DataError::bad_histogram_range};
constexpr ops::BinRules histogram2d_rules{"histogram2d", /*widens_range=*/true,
                                          DataError::falling_histogram2d_edges,
                                          DataError::bad_histogram2d_range};

/// `a` as the elements of a histogram, on the device of the other operands if it is a C++ number.
Array binned_elements(std::string_view operation, const Array& a, const Bins& bins,
                      const std::optional<Array>& weights) {
  if (is_complex(a.dtype()))
    fail<TypeError>("{}: takes real numbers, not {}", operation, a.dtype());
  std::vector operands{a};
  if (const Array* edges = std::get_if<Array>(&bins.value)) operands.push_back(*edges);
  if (weights) {
    if (weights->shape() != a.shape()) {
      fail<ShapeError>("{}: weights of shape {} do not match shape {}", operation, weights->shape(),
                       a.shape());
    }
    operands.push_back(*weights);
  }
  return ops::as_array_on(operation, a, ops::device_of_operands(operation, operands));
}

/// An array of `shape` with the sum in `dtype` of the `weights` at each row-major position.
Array totals_at(std::string_view operation, const Shape& shape, const Array& positions,
                const Array& weights, Dtype dtype) {
  check_shape(operation, shape, dtype);
  const Array totals =
      record::copy(operation, false, {element_count(shape)}, dtype, positions.device());
  add_at(totals, positions, weights);
  return totals.reshape(shape);
}

Array count_in_equal_bins(const Array& a, const BinEdges& edges) {
  if (a.size() == 0) return record::copy("histogram", 0, {edges.bins()}, int64, a.device());
  return record::call(routines::histogram_routine, {a, edges.values()}, {edges.bins()}, int64);
}

/// Floats add in double precision.
Array weigh_in_bins(const Array& a, const BinEdges& edges, const HistogramOptions& options) {
  const Array weights = options.weights.value_or(1);
  // A density is right even where the weights' own dtype cannot hold their sums.
  const Dtype dtype = options.density ? result_type(weights.dtype(), float64) : weights.dtype();
  const Array totals = totals_at("histogram", {edges.bins() + 2}, edges.slots(a), weights,
                                 is_inexact(dtype) ? result_type(dtype, float64) : dtype);
  return totals(slice(1, -1)).astype(dtype);
}

/// As float64. Integers are subtracted before they are rounded.
Array bin_widths(const BinEdges& edges) {
  const Array& values = edges.values();
  if (!ops::is_wide_integer(values.dtype())) return diff(values.astype(float64));
  return ops::integer_difference(values(slice(1, _)), values(slice(_, -1)));
}

}  // namespace

std::pair<Array, Array> histogram(const Array& a, const Bins& bins,
                                  const HistogramOptions& options) {
  const Array elements = binned_elements("histogram", a, bins, options.weights);
  const BinEdges edges(histogram_rules, bins, elements);
  Array counts = std::holds_alternative<Bins::Equal>(bins.value) && !options.weights
                     ? count_in_equal_bins(elements, edges)
                     : weigh_in_bins(elements, edges, options);
  if (options.density) counts = counts / bin_widths(edges) / sum(counts);
  return {edges.checked(counts), edges.checked(edges.values())};
}

std::pair<Array, Array> histogram(const Array& a, int64_t bins, double low, double high,
                                  const HistogramOptions& options) {
  return histogram(a, Bins(bins, low, high), options);
}

Histogram2d histogram2d(const Array& x, const Array& y, const Bins& bins,
                        const HistogramOptions& options) {
  return histogram2d(x, y, {bins, bins}, options);
}

Histogram2d histogram2d(const Array& x, const Array& y, const std::pair<Bins, Bins>& bins,
                        const HistogramOptions& options) {
  constexpr std::string_view operation = "histogram2d";
  if (x.ndim() != 1 || x.shape() != y.shape()) {
    fail<ShapeError>("{}: shapes {} and {} are not vectors of one length", operation, x.shape(),
                     y.shape());
  }
  ops::check_same_device(operation, x, y);
  const Array weights = options.weights.value_or(1);
  if (is_complex(weights.dtype())) {
    fail<TypeError>("{}: the weights must be real, not {}", operation, weights.dtype());
  }
  // NumPy joins the coordinates, so the edges of both have their common dtype.
  const Dtype dtype = result_type(x.dtype(), y.dtype());
  const Array xs = binned_elements(operation, x.astype(dtype), bins.first, options.weights);
  const Array ys = binned_elements(operation, y.astype(dtype), bins.second, options.weights);
  const BinEdges rows(histogram2d_rules, bins.first, xs);
  const BinEdges columns(histogram2d_rules, bins.second, ys);

  const Shape slots{rows.bins() + 2, columns.bins() + 2};
  const Array totals =
      totals_at(operation, slots, rows.slots(xs) * slots[1] + columns.slots(ys), weights, float64);
  Array counts = totals(slice(1, -1), slice(1, -1)).copy();
  if (options.density) {
    counts = counts / bin_widths(rows)(_, newaxis) / bin_widths(columns) / sum(counts);
  }
  return {rows.checked(columns.checked(counts)), rows.checked(rows.values()),
          columns.checked(columns.values())};
}

}  // namespace ingot
