// Masked arrays, after numpy.ma. Each function does to the values what its namesake in `ingot`
// does, and takes an Array or a number as a masked array with nothing masked. This header is
// optional: `<ingot/ingot.hpp>` leaves it out.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/ingot.hpp"
#include "ingot/ma_array.hpp"
#include "ingot/ma_host_loops.hpp"

namespace ingot {

namespace detail {

/// Each of `parts` with the same part of the mask.
std::vector<ma::MaskedArray> paired(const std::vector<Array>& parts,
                                    const std::vector<Array>& masks);

ma::MaskedArray weighted_average(const ma::MaskedArray& m, const Axes& axes,
                                 const ma::MaskedArray& weights, const ReduceOptions& options);

}  // namespace detail

namespace ma {

/// A masked array or a plain one, and not a number.
template <class T>
concept AnyArray = std::same_as<T, MaskedArray> || std::same_as<T, Array>;

template <class... T>
concept SomeMasked = std::disjunction_v<std::is_same<T, MaskedArray>...>;

// ---- Making. What was masked already stays masked, and a masked condition counts as true.

/// Shares `values`, and masks those where `mask`, which broadcasts to them, is now true.
MaskedArray masked_array(const MaskedArray& values, const MaskedArray& mask);
/// Shares `values`, and its mask if it has one.
MaskedArray masked_array(const MaskedArray& values);
MaskedArray masked_all(const Shape& shape, Dtype dtype = float64);

// The rest copy their values.

MaskedArray masked_where(const MaskedArray& condition, const MaskedArray& x);
/// Masks NaN and the infinities.
MaskedArray masked_invalid(const MaskedArray& x);
/// Masks floats that are close to `value`, as isclose() says, and other dtypes that equal it.
MaskedArray masked_values(const MaskedArray& x, const Array& value, double rtol = 1e-5,
                          double atol = 1e-8);
MaskedArray masked_equal(const MaskedArray& x, const Array& value);
MaskedArray masked_not_equal(const MaskedArray& x, const Array& value);
MaskedArray masked_less(const MaskedArray& x, const Array& value);
MaskedArray masked_less_equal(const MaskedArray& x, const Array& value);
MaskedArray masked_greater(const MaskedArray& x, const Array& value);
MaskedArray masked_greater_equal(const MaskedArray& x, const Array& value);
/// In these two the bounds, which may come in either order, are inside.
MaskedArray masked_inside(const MaskedArray& x, const Array& first, const Array& second);
MaskedArray masked_outside(const MaskedArray& x, const Array& first, const Array& second);

// ---- The members of these names, for plain arrays too.

inline Array filled(const MaskedArray& m, const Array& value) { return m.filled(value); }
inline Array compressed(const MaskedArray& m) { return m.compressed(); }

// ---- Elementwise functions are masked where an operand is. One with a domain is also masked
// outside it, and wherever its result is not finite. A zero `divisor` masks, and is no error. An
// integer's negative `power` is an error only where neither operand is masked.

#define INGOT_FUNCTION(name, ...) MaskedArray name(INGOT_PARAMETERS(MaskedArray, __VA_ARGS__));
#include "ingot/elementwise.def"

MaskedArray clip(const MaskedArray& x, None low, const MaskedArray& high);
MaskedArray clip(const MaskedArray& x, const MaskedArray& low, None high);
MaskedArray clip(const MaskedArray& x, None low, None high);
MaskedArray round(const MaskedArray& x, int decimals = 0);
MaskedArray nan_to_num(const MaskedArray& x, const NanToNumOptions& options = {});
std::pair<MaskedArray, MaskedArray> modf(const MaskedArray& x);
std::pair<MaskedArray, MaskedArray> frexp(const MaskedArray& x);
/// Masked as floor_divide() and remainder() are.
std::pair<MaskedArray, MaskedArray> divmod(const MaskedArray& a, const MaskedArray& b);
/// Masked where `x` is, and everywhere if a coefficient is.
MaskedArray polyval(const MaskedArray& coefficients, const MaskedArray& x);
MaskedArray isclose(const MaskedArray& a, const MaskedArray& b, double rtol = 1e-5,
                    double atol = 1e-8);
/// Masked where the condition is, or the element that it chooses.
MaskedArray where(const MaskedArray& condition, const MaskedArray& a, const MaskedArray& b);
/// In these two, which evaluate and wait, a masked element matches anything.
bool allclose(const MaskedArray& a, const MaskedArray& b, double rtol = 1e-5, double atol = 1e-8);
bool allequal(const MaskedArray& a, const MaskedArray& b);

/// Elementwise between two arrays.
template <AnyArray A, AnyArray B>
requires SomeMasked<A, B> MaskedArray operator&&(const A& a, const B& b) {
  return ma::logical_and(a, b);
}
template <AnyArray A, AnyArray B>
requires SomeMasked<A, B> MaskedArray operator||(const A& a, const B& b) {
  return ma::logical_or(a, b);
}

// ---- Reductions skip masked elements, and are masked where nothing is left. NaN is a value.

/// These two count the unmasked and the masked elements, as int64.
Array count(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
Array count_masked(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray sum(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray kahan_sum(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray prod(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray mean(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray rms(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray logsumexp(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
/// These two are masked where no more than `ddof` elements are left.
MaskedArray var(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray stddev(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray median(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray min(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray max(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray ptp(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray argmin(const MaskedArray& m, const Axes& axis = _, ReduceOptions options = {});
MaskedArray argmax(const MaskedArray& m, const Axes& axis = _, ReduceOptions options = {});
MaskedArray all(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray any(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});
MaskedArray average(const MaskedArray& m, const Axes& axes = _, ReduceOptions options = {});

/// A masked weight skips its element. The result is masked where the weights sum to zero.
MaskedArray average(const MaskedArray& m, const Axes& axes, const AnyArray auto& weights,
                    ReduceOptions options = {}) {
  return detail::weighted_average(m, axes, weights, options);
}
MaskedArray average(const MaskedArray& m, const AnyArray auto& weights, const Axes& axes = _,
                    ReduceOptions options = {}) {
  return detail::weighted_average(m, axes, weights, options);
}

/// Masked where every product has a masked factor. As in numpy.ma, such a factor counts as zero, so
/// a NaN or an infinity that meets it gives NaN.
MaskedArray dot(const MaskedArray& a, const MaskedArray& b);

/// As for plain arrays, max(i, j) and var(m, {.ddof = 1}) do not compile.
void min(Scalar auto, auto...) = delete;
void max(Scalar auto, auto...) = delete;
void var(const MaskedArray&, detail::DdofInPlaceOfAxes) = delete;
void stddev(const MaskedArray&, detail::DdofInPlaceOfAxes) = delete;

// ---- Scans skip masked elements and keep the mask. Sorts put them last, after NaN.

MaskedArray cumsum(const MaskedArray& m, Axis axis = _);
MaskedArray cumprod(const MaskedArray& m, Axis axis = _);
MaskedArray sort(const MaskedArray& m, Axis axis = -1);
Array argsort(const MaskedArray& m, Axis axis = -1);

// ---- Views, which share the values and the mask of their parent.

MaskedArray transpose(const MaskedArray& m, const Axes& axes = _);
MaskedArray swapaxes(const MaskedArray& m, int first, int second);
MaskedArray moveaxis(const MaskedArray& m, int source, int destination);
MaskedArray squeeze(const MaskedArray& m, const Axes& axes = _);
MaskedArray expand_dims(const MaskedArray& m, int axis);
MaskedArray flip(const MaskedArray& m, const Axes& axes = _);
MaskedArray rot90(const MaskedArray& m, int k = 1);
/// In these two the mask is a view exactly where the values are.
MaskedArray reshape(const MaskedArray& m, const Shape& shape);
MaskedArray ravel(const MaskedArray& m);
MaskedArray diagonal(const MaskedArray& m, std::int64_t offset = 0, int axis1 = 0, int axis2 = 1);
/// The parts of an element share its flag. Items cannot grow.
MaskedArray bitcast(const MaskedArray& m, Dtype dtype);
MaskedArray real(const MaskedArray& m);
MaskedArray imag(const MaskedArray& m);
MaskedArray broadcast_to(const MaskedArray& m, const Shape& shape);
MaskedArray sliding_window_view(const MaskedArray& m, const Shape& window);

template <class Parts = std::initializer_list<Int>>
std::vector<MaskedArray> split(const MaskedArray& m, const Parts& sections_or_indices,
                               int axis = 0) {
  return detail::paired(ingot::split(m.data(), sections_or_indices, axis),
                        ingot::split(m.mask(), sections_or_indices, axis));
}
template <class Parts = std::initializer_list<Int>>
std::vector<MaskedArray> array_split(const MaskedArray& m, const Parts& sections_or_indices,
                                     int axis = 0) {
  return detail::paired(ingot::array_split(m.data(), sections_or_indices, axis),
                        ingot::array_split(m.mask(), sections_or_indices, axis));
}

// ---- Copies, in which the mask moves with the values.

/// In these two a masked index gives a masked element.
MaskedArray take(const MaskedArray& m, const MaskedArray& indices, Axis axis = _);
MaskedArray take_along_axis(const MaskedArray& m, const MaskedArray& indices, int axis);
MaskedArray roll(const MaskedArray& m, std::int64_t shift, Axis axis = _);
MaskedArray roll(const MaskedArray& m, const Shape& shifts, const Axes& axes);
MaskedArray tile(const MaskedArray& m, const Shape& counts);
MaskedArray repeat(const MaskedArray& m, const Array& counts, Axis axis = _);
MaskedArray concatenate(const std::vector<MaskedArray>& parts, int axis = 0);
MaskedArray stack(const std::vector<MaskedArray>& parts, int axis = 0);
MaskedArray hstack(const std::vector<MaskedArray>& parts);
MaskedArray vstack(const std::vector<MaskedArray>& parts);
MaskedArray dstack(const std::vector<MaskedArray>& parts);
MaskedArray column_stack(const std::vector<MaskedArray>& parts);
/// `value` may be `ma::masked`.
MaskedArray pad(const MaskedArray& m,
                const std::vector<std::pair<std::int64_t, std::int64_t>>& widths,
                Pad mode = Pad::constant, const MaskedArray& value = 0);
MaskedArray diag(const MaskedArray& m, std::int64_t k = 0);
/// Masked where any of its terms is.
MaskedArray diff(const MaskedArray& m, int n = 1, int axis = -1);

// ---- Evaluation, of the values and of those masks that may hold anything.

void eval(const std::vector<MaskedArray>& arrays);
template <AnyArray... Arrays>
requires SomeMasked<Arrays...>
void eval(const Arrays&... arrays) { ma::eval(std::vector<MaskedArray>{arrays...}); }
Plan explain(const std::vector<MaskedArray>& arrays, const ExplainOptions& options = {});

}  // namespace ma

/// Write-through index views of masked arrays.
namespace view {

ma::MaskedArray tile(const ma::MaskedArray& m, const Shape& counts);
ma::MaskedArray roll(const ma::MaskedArray& m, const Shape& shifts);
/// A masked index gives a masked element that ignores writes.
ma::MaskedArray take(const ma::MaskedArray& m, const ma::MaskedArray& indices, int axis = 0);
/// A masked condition is false.
ma::MaskedArray select(const ma::MaskedArray& m, const ma::MaskedArray& condition);
/// In these two, what lies outside the parent is masked unless `fill` is a value.
ma::MaskedArray shift(const ma::MaskedArray& m, const Shape& shifts,
                      const ma::MaskedArray& fill = ma::masked);
ma::MaskedArray window(const ma::MaskedArray& m, const Shape& start, const Shape& shape,
                       const ma::MaskedArray& fill = ma::masked);

}  // namespace view
}  // namespace ingot
