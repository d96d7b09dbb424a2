// Draws from a finite population: shuffle, choice and categorical.
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "host/assignment.hpp"
#include "ingot/copies.hpp"
#include "ingot/creation.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/order.hpp"
#include "ingot/random.hpp"
#include "ingot/reductions.hpp"
#include "ingot/scans.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/indexing/positions.hpp"
#include "record/handle.hpp"
#include "record/primitives.hpp"

namespace ingot::random {
namespace {

constexpr std::string_view choosing = "random::choice";

/// For each of the `uniform` numbers, the category in whose share of [0, 1) it lies. The last axis
/// of `weights` holds the categories, the greatest of them 1, and the other axes broadcast to the
/// numbers. A row that `is_bad` raises `error`.
Array weighted_categories(std::string_view name, const Array& weights, const Array& uniform,
                          const Array& is_bad, DataError error) {
  // Running totals of floats may step down, or step where a weight is 0. Those of integers cannot.
  const Array scale = 0x1p62 / sum(weights, -1, {.keepdims = true});
  const Array ends = cumsum((weights * scale).astype(int64), -1);
  const Array total = ends(ellipsis, -1);
  const Array ticket = minimum((uniform * total).astype(int64), total - 1);

  // A binary search in each row: the answer is among the `length` positions from `first` on.
  const Array row_start = record::iota(total.shape(), weights.device()) * weights.shape(-1);
  Array first = broadcast_to(row_start, uniform.shape());
  for (int64_t length = weights.shape(-1); length > 1; length -= length / 2) {
    const Array middle = first + length / 2;
    first = where(record::gather(name, ends, middle - 1) <= ticket, middle, first);
  }
  return first - ops::raising_where(name, row_start, is_bad, error);
}

/// `count` different integers below `population`, in random order.
Array distinct_integers(Generator& source, int64_t population, int64_t count) {
  // Where a draw repeats an earlier one at most a quarter of the time, the chance that so many
  // hold too few different ones is under 2^-64.
  const int64_t ample = 2 * count + 64;
  if (ample > population / 2) return source.permutation(population)(slice(_, count)).copy();

  const Array draws = source.integers(0, population, ample);
  const Array turns = argsort(draws);
  const Array sorted = take(draws, turns);
  const Array is_repeat = (sorted == roll(sorted, 1)) & (arange(ample) > 0);
  return take(sorted, argsort(where(is_repeat, ample, turns))(slice(_, count)));
}

/// Positions among the float64 `weights`.
Array weighted_positions(Generator& source, const Array& weights, const Shape& shape,
                         bool replaces) {
  const auto [least, greatest] = minmax(weights);
  const Array is_bad = !((least >= 0) & (greatest > 0) & isfinite(greatest));
  if (replaces) {
    return weighted_categories(choosing, weights / greatest, source.uniform(shape), is_bad,
                               DataError::bad_choice_weights);
  }
  // Each element arrives after an exponential time, at the rate of its weight. The first ones win.
  const Array haste = log(weights) - log(source.exponential(1, weights.shape()));
  const int64_t count = element_count(shape);
  const Array winners = top_k(haste, count).positions.reshape(shape);
  const Array lacks_some = (count_nonzero(weights) < count) & !is_bad;
  return ops::raising_where(
      choosing, ops::raising_where(choosing, winners, is_bad, DataError::bad_choice_weights),
      lacks_some, DataError::too_few_choice_weights);
}

/// Checks all that it can before it draws.
Array chosen_positions(Generator& source, int64_t population, const Shape& shape,
                       const ChoiceOptions& options) {
  check_shape(choosing, shape, int64);
  const int64_t count = element_count(shape);
  if (population < (options.replace ? std::min<int64_t>(count, 1) : count)) {
    fail<ValueError>("{}: cannot draw {} from a population of {} {} replacement", choosing, count,
                     population, options.replace ? "with" : "without");
  }
  if (options.p && is_complex(options.p->dtype())) ops::reject_dtypes(choosing, {&*options.p});
  if (options.p && options.p->shape() != Shape{population}) {
    fail<ShapeError>("{}: weights of shape {} do not match a population of {}", choosing,
                     options.p->shape(), population);
  }
  if (count == 0) return zeros(shape, int64);
  if (options.p)
    return weighted_positions(source, options.p->astype(float64), shape, options.replace);
  if (options.replace) return source.integers(0, population, shape);
  return distinct_integers(source, population, count).reshape(shape);
}

}  // namespace

void Generator::shuffle(const Array& a, int axis) {
  constexpr std::string_view name = "random::shuffle";
  const int along = normalize_axis(name, axis, a.shape());
  record::check_writable(name, record::unsettled_handle_of(a));
  const DeviceScope scope(a.device());
  host::assign(name, a, take(a, permutation(a.shape(along)), along));
}

Array Generator::choice(const Array& a, const Shape& shape, const ChoiceOptions& options) {
  if (record::is_weak(a) && is_signed(a.dtype())) {
    const DeviceScope scope(options.p ? options.p->device() : default_device());
    return chosen_positions(*this, record::weak_value(a).as<int64_t>(), shape, options);
  }
  const int axis = normalize_axis(choosing, options.axis, a.shape());
  check_result_rank(choosing, a.shape(), a.ndim() - 1 + rank(shape));
  if (options.p) ops::check_same_device(choosing, a, *options.p);
  const DeviceScope scope(a.device());
  return take(a, chosen_positions(*this, a.shape(axis), shape, options), axis);
}

Array Generator::categorical(const Array& logits, const CategoricalOptions& options) {
  constexpr std::string_view name = "random::categorical";
  if (is_complex(logits.dtype())) ops::reject_dtypes(name, {&logits});
  const int axis = normalize_axis(name, options.axis, logits.shape());
  if (logits.shape(axis) == 0) {
    fail<ValueError>("{}: axis {} of shape {} holds no categories", name, axis, logits.shape());
  }
  const Array rows = moveaxis(logits, axis, -1).astype(float64);
  const Array greatest = max(rows, -1, {.keepdims = true});
  const Array is_bad = !isfinite(squeeze(greatest, -1));
  const Shape shape = broadcast_shapes(name, is_bad.shape(), options.shape);
  check_shape(name, shape, int64);
  const DeviceScope scope(logits.device());
  return weighted_categories(name, exp(rows - greatest), uniform(shape), is_bad,
                             DataError::bad_logits);
}

}  // namespace ingot::random
