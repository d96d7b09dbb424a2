// Moves that sort, search and count.
#include "random_programs/eager/functions.hpp"
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using fmt::format;

Variable flattened(Generator& g, const Variable& a) {
  return g.define(format("reshape({}, {})", a.name(), a.size()),
                  [=](auto& v) { return reshape(v[a], Integers{a.size()}); });
}

Variable sorted_along(Generator& g, const Variable& a, int axis) {
  return g.define(format("sort({}, {})", a.name(), axis),
                  [=](auto& v) { return sort(v[a], axis); });
}

/// A sorted vector of the type of `a`, often from its memory.
Variable table_for(Generator& g, const Variable& a) {
  const Variable entries = g.shaped(a, {g.one_of({1, 2, 7, 32, 100})});
  return sorted_along(g, converted(g, entries, a.type), 0);
}

void sort_axis(Generator& g) {
  const Variable a = g.variable();
  sorted_along(g, a, g.axis_of(a));
}

void argsort_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  g.define(format("argsort({}, {})", a.name(), axis), [=](auto& v) { return argsort(v[a], axis); });
}

void median_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const bool skips_nan = g.chance(30);
  g.define(format("{}median({}, {}) + 0", skips_nan ? "nan" : "", a.name(), axis), [=](auto& v) {
    return with_positive_zeros(skips_nan ? nanmedian(v[a], axis) : median(v[a], axis));
  });
}

void quantile_axis(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const double q = g.one_of({0.0, 0.25, 0.5, 0.75, 1.0});
  g.define(format("quantile({}, {:.2f}, {}) + 0", a.name(), q, axis),
           [=](auto& v) { return with_positive_zeros(quantile(v[a], q, axis)); });
}

void find_unique(Generator& g) {
  const Variable a = g.variable();
  g.define(format("unique({}) + 0", a.name()),
           [=](auto& v) { return with_positive_zeros(unique(v[a])); });
}

void search(Generator& g) {
  const Variable a = g.variable();
  const Variable table = table_for(g, a);
  g.define(format("searchsorted({}, {})", table.name(), a.name()),
           [=](auto& v) { return searchsorted(v[table], v[a]); });
}

void interpolate(Generator& g) {
  const Variable a = g.variable();
  const Variable points = table_for(g, a);
  const Variable values = g.shaped(a, points.shape);
  g.define(format("interp({}, {}, {})", a.name(), points.name(), values.name()),
           [=](auto& v) { return interp(v[a], v[points], v[values]); });
}

void count_bins(Generator& g) {
  const Variable a = flattened(g, g.variable());
  const Variable integers = converted(g, a, g.one_of({eager::i16, eager::u32, eager::i64}));
  const Variable bins = combined(g, Binary::remainder, integers, g.one_of({3, 100, 20'000}));
  if (g.chance(60)) {
    g.define(format("bincount({})", bins.name()), [=](auto& v) { return bincount(v[bins]); });
  } else {
    g.define(format("bincount({}, {})", bins.name(), a.name()),
             [=](auto& v) { return bincount(v[bins], v[a]); });
  }
}

void count_ranges(Generator& g) {
  const Variable a = g.variable();
  const int64_t bins = g.one_of({1, 4, 32});
  const double high = g.one_of({2, 16, 128});
  g.define(
      format("histogram({}, {}, {}, {}).first", a.name(), bins, -high, high),
      [=](ModelState& v) { return histogram_counts(v[a], bins, -high, high); },
      [=](LibraryState& v) { return histogram(v[a], bins, -high, high).first; });
}

}  // namespace

std::vector<Move> order_moves() {
  return {{5, sort_axis}, {4, argsort_axis}, {3, median_axis}, {2, quantile_axis}, {2, find_unique},
          {2, search},    {2, interpolate},  {2, count_bins},  {2, count_ranges}};
}

}  // namespace ingot::random_programs
