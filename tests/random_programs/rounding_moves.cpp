// Moves whose results round in an order of the library's choosing. The model knows only their
// bounds, so no other move may use them, and they are checked at the end of the program.
#include "random_programs/eager/rounding.hpp"
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using eager::Bounds;
using eager::Statistic;
using fmt::format;

struct RoundingReduction {
  std::string_view name;
  Array (*call)(const Array&, const Axes&, ReduceOptions);
  Statistic statistic;

  bool skips_nan() const { return name.starts_with("nan"); }
};

/// As users write it, with the sum that a softmax has. It keeps the reduced axes.
Array logsumexp_by_hand(const Array& a, const Axes& axes, ReduceOptions options) {
  const Dtype dtype = logsumexp(a).dtype();
  const Array x = a.astype(dtype == float64 ? float64 : float32);
  const Array top = max(x, axes, options);
  return where(isfinite(top), top + log(sum(exp(x - top), axes, options)), top).astype(dtype);
}

RoundingReduction rounding_reduction(Generator& g, const Variable& a) {
  using S = Statistic;
  // Only rows that do not stay on chip are rescaled as they are summed.
  if (g.chance(a.size() > 32'768 ? 50 : 8)) {
    return g.one_of<RoundingReduction>({{"logsumexp", logsumexp, S::logsumexp},
                                        {"logsumexp_by_hand", logsumexp_by_hand, S::logsumexp}});
  }
  if (g.chance(25)) return {"sum", sum, S::sum};
  if (g.chance(20)) return {"var", var, S::var};
  return g.one_of<RoundingReduction>({{"kahan_sum", kahan_sum, S::kahan_sum},
                                      {"prod", prod, S::prod},
                                      {"mean", mean, S::mean},
                                      {"rms", rms, S::rms},
                                      {"stddev", stddev, S::stddev},
                                      {"nansum", nansum, S::sum},
                                      {"nanprod", nanprod, S::prod},
                                      {"nanmean", nanmean, S::mean},
                                      {"nanrms", nanrms, S::rms},
                                      {"nanvar", nanvar, S::var},
                                      {"nanstd", nanstd, S::stddev}});
}

/// Values that fill their significands, or integers for a reduction that converts them itself.
Variable rounding_terms(Generator& g, const RoundingReduction& reduction, Variable a) {
  if (!a.type.is_inexact()) {
    if (reduction.statistic >= Statistic::mean && g.chance(60)) return a;
    a = converted(g, a, g.one_of({eager::f16, eager::bf16, eager::f32, eager::f32, eager::f64}));
  }
  if (a.type.kind == eager::Kind::complex) return combined(g, Binary::add, a, 0.1);
  // The roots of negative elements are NaN.
  if (g.chance(reduction.skips_nan() ? 80 : 3)) a = applied(g, Unary::square_root, a);
  if (reduction.statistic == Statistic::prod) {
    return combined(g, Binary::add, combined(g, Binary::multiply, a, 1e-4), 1);
  }
  a = combined(g, Binary::multiply, a, 0.1);
  return g.chance(25) ? combined(g, Binary::add, a, 1000.1) : a;
}

std::optional<std::string> excess(const Variable& a, const Bounds& bounds, const Numbers& seen) {
  const std::optional<int64_t> wrong = bounds.first_outside(seen);
  if (!wrong) return std::nullopt;
  return format("element {} of {} is {}, not from {} to {}", *wrong, a.name(), shown(seen[*wrong]),
                shown(bounds.low.at(*wrong)), shown(bounds.high.at(*wrong)));
}

/// `summary = reduction(terms)`, and `rest = terms - summary` or `1 - summary`. Under both names
/// the model keeps the terms as they were.
struct RoundedPair {
  RoundingReduction reduction;
  Variable terms;
  Integers axes;
  bool is_broadcast;
  Variable summary;
  Variable rest;

  Bounds bounds(const Tensor& a) const {
    return bounds_of(reduction.statistic, a, axes, reduction.skips_nan());
  }

  Step summary_step() const {
    const auto keep_terms = [*this](ModelState& v) {
      bounds(v[terms]);  // Which may refuse them.
      v.arrays.emplace(summary.id, v[terms].copy());
    };
    const auto record = [*this](LibraryState& v) {
      v.arrays.emplace(summary.id, reduction.call(v[terms], axes, {.keepdims = true}));
    };
    return {format("Array {} = {}({}, {}, {{.keepdims = true}});", summary.name(), reduction.name,
                   terms.name(), braced(axes)),
            keep_terms, record};
  }

  Step rest_step() const {
    return {format("Array {} = {} - {};", rest.name(), is_broadcast ? terms.name() : "1",
                   summary.name()),
            [*this](ModelState& v) { v.arrays.emplace(rest.id, v[summary]); },
            [*this](LibraryState& v) {
              v.arrays.emplace(rest.id, (is_broadcast ? v[terms] : Array(1)) - v[summary]);
            }};
  }

  /// A summary has one value. So if it is read too, the rest must come from just that value.
  std::optional<std::string> judge(const Tensor& a, const Numbers& seen) const {
    Bounds allowed = bounds(a);
    const Type type = allowed.low.type;
    if (const Numbers values(seen.begin() + rest.size(), seen.end()); !values.empty()) {
      if (auto wrong = excess(summary, allowed, values)) return wrong;
      allowed.low = allowed.high = make_tensor(summary.shape, type, values);
    }
    return excess(rest, (is_broadcast ? a : eager::weak_number(1, type)) - allowed, seen);
  }

  Step check_step(const std::vector<Variable>& read) const {
    Step step;
    for (const Variable& each : read) step.code += each.name() + ".to_vector<double>(); ";
    step.on_model = [=](ModelState& v) {
      for (const Variable& each : read) v[each];
    };
    step.on_library = [=](LibraryState& v) {
      for (const Variable& each : read) {
        std::ranges::copy(numbers_of(v[each]), std::back_inserter(v.seen));
      }
    };
    step.judge = [*this](const ModelState& v, const Numbers& seen) { return judge(v[rest], seen); };
    return step;
  }
};

void reduce_some_axes(Generator& g) {
  const Variable a = g.variable();
  reduce_with_rounding(g, a, some_axes(g, a));
}

}  // namespace

std::vector<Move> rounding_moves() { return {{14, reduce_some_axes}}; }

void reduce_with_rounding(Generator& g, const Variable& a, const Integers& axes) {
  const RoundingReduction reduction = rounding_reduction(g, a);
  const Variable terms = rounding_terms(g, reduction, a);
  const bool is_broadcast = g.chance(40);
  const Integers kept = eager::reduced_shape(terms.shape, axes, true);
  const RoundedPair pair{reduction,
                         terms,
                         axes,
                         is_broadcast,
                         g.private_variable(terms.type, kept),
                         g.private_variable(terms.type, is_broadcast ? terms.shape : kept)};
  g.add(pair.summary_step());
  g.add(pair.rest_step());
  if (g.chance(70)) return g.check_at_end(pair.rest, pair.check_step({pair.rest, pair.summary}));
  g.add(drop(pair.summary));
  g.check_at_end(pair.rest, pair.check_step({pair.rest}));
}

}  // namespace ingot::random_programs
