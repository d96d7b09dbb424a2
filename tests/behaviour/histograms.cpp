// Histograms with weights, edges, an automatic range or two axes, and bincount's minlength.
#include "support/effort.hpp"
#include "support/numpy_cases.hpp"

namespace ingot::test {
namespace {

using In = const Operands&;

Array uneven_edges() { return array({-1.0, 0.0, 0.0, 2.5, 3.0}); }

// The elements are real, since NumPy takes some complex ones with a warning.
TEST(ComposedLikeNumpy, Histograms) {
  expect_as_in_numpy({
      {"histogram(real(cube), 4)[0]", [](In o) { return histogram(real(o.cube), 4).first; }},
      {"histogram(real(matrix), 4)[1]", [](In o) { return histogram(real(o.matrix), 4).second; }},
      // Each element is within a rounding of an edge.
      {"histogram(arange(31) * 0.1, 30)[0]",
       [](In) { return histogram(arange(31) * 0.1, 30).first; }},
      {"histogram(float32(arange(31) * 0.7), 30)[0]",
       [](In) { return histogram((arange(31) * 0.7).astype(float32), 30).first; }},
      {"histogram(real(single), 2)[0]", [](In o) { return histogram(real(o.single), 2).first; }},
      {"histogram(real(single), 2)[1]", [](In o) { return histogram(real(o.single), 2).second; }},
      {"histogram(real(nothing))[0]", [](In o) { return histogram(real(o.nothing)).first; }},
      {"histogram(real(nothing))[1]", [](In o) { return histogram(real(o.nothing)).second; }},
      {"histogram(real(cube), [-1, 0, 0, 2.5, 3])[0]",
       [](In o) { return histogram(real(o.cube), uneven_edges()).first; }},
      {"histogram(arange(9), sort(real(vector)))[0]",
       [](In o) { return histogram(arange(9), sort(real(o.vector))).first; }},
      {"histogram(2, sort(real(vector)))[1]",
       [](In o) { return histogram(2, sort(real(o.vector))).second; }},
      {"histogram(real(vector), [1])[0]",
       [](In o) { return histogram(real(o.vector), array({1})).first; }},
      {"histogram(real(nothing), [1, 2])[0]",
       [](In o) {
         return histogram(real(o.nothing), array({1, 2})).first;
       }},
      {"histogram(arange(24), 5, weights=flat)[0]",
       [](In o) { return histogram(arange(24), 5, {.weights = o.flat}).first; }},
      {"histogram(real(matrix), 2, (0, 3), weights=cube[1])[0]",
       [](In o) { return histogram(real(o.matrix), 2, 0, 3, {.weights = o.cube(1)}).first; }},
      {"histogram(real(flat), [-1, 0, 0, 2.5, 3], weights=arange(24))[0]",
       [](In o) { return histogram(real(o.flat), uneven_edges(), {.weights = arange(24)}).first; }},
      {"histogram(real(cube), [0, 1, 3], density=True)[0]",
       [](In o) {
         return histogram(real(o.cube), array({0, 1, 3}), {.density = true}).first;
       }},
      {"bincount(arange(3), None, 5)", [](In) { return bincount(arange(3), _, 5); }},
      {"bincount(arange(4), real(vector), 2)",
       [](In o) { return bincount(arange(4), real(o.vector), 2); }},
      {"bincount(arange(3), real(triple), 5)",
       [](In o) { return bincount(arange(3), real(o.triple), 5); }},
      {"bincount(arange(0), zeros(0), 2)", [](In) { return bincount(arange(0), zeros(0), 2); }},
  });
}

Histogram2d of_two_rows(In o, const std::pair<Bins, Bins>& bins,
                        const HistogramOptions& options = {}) {
  return histogram2d(real(o.flat), flip(real(o.flat)), bins, options);
}
#define OF_TWO_ROWS "histogram2d(real(flat), real(flat)[::-1], "

TEST(ComposedLikeNumpy, HistogramsOfPoints) {
  expect_as_in_numpy({
      {OF_TWO_ROWS "[2, 4])[0]",
       [](In o) {
         return of_two_rows(o, {2, 4}).counts;
       }},
      {OF_TWO_ROWS "[2, 4])[2]",
       [](In o) {
         return of_two_rows(o, {2, 4}).y_edges;
       }},
      {OF_TWO_ROWS "[2, 3], [(0, 1), (-1, 2)])[0]",
       [](In o) {
         return of_two_rows(o, {Bins(2, 0, 1), Bins(3, -1, 2)}).counts;
       }},
      {OF_TWO_ROWS "[2, 3], [(0, 1), None])[1]",
       [](In o) {
         return of_two_rows(o, {Bins(2, 0, 1), 3}).x_edges;
       }},
      {OF_TWO_ROWS "[[-1, 0, 0, 2.5, 3], 2], weights=real(flat))[0]",
       [](In o) {
         return of_two_rows(o, {uneven_edges(), 2}, {.weights = real(o.flat)}).counts;
       }},
      {OF_TWO_ROWS "[[0, 1, 3], 2], density=True)[0]",
       [](In o) {
         return of_two_rows(o, {array({0, 1, 3}), 2}, {.density = true}).counts;
       }},
      {"histogram2d(real(vector), arange(4), 2)[1]",
       [](In o) { return histogram2d(real(o.vector), arange(4), 2).x_edges; }},
      {"histogram2d(zeros(0), zeros(0))[0]",
       [](In) { return histogram2d(zeros(0), zeros(0)).counts; }},
  });
}
#undef OF_TWO_ROWS

TEST(ComposedHistogram, FindsItsRangeWithoutRunningAnything) {
  const Array a = counting({100}, float32);
  const Array edges = uneven_edges();
  const Cost cost = cost_of([&] {
    histogram(a);
    histogram(a, edges, {.weights = a, .density = true});
    histogram2d(a, a, {5, edges});
  });
  EXPECT_EQ(cost.launches, 0);
  EXPECT_EQ(cost.waits, 0);
}

TEST(ComposedHistogram, AnAutomaticRangeMayBeWiderThanTheLargestFloat) {
  const auto [counts, edges] = histogram(array({-1.5e308, 1.0, 1.5e308}), 2);
  expect_values(counts, {1, 2});
  expect_values(edges, {-1.5e308, 0, 1.5e308});
}

TEST(ComposedHistogram, LeavesOutNanWithItsWeight) {
  const Array a = array({not_a_number, 1.0, infinity, 7.0});
  const Array weights = array({not_a_number, 2.0, 3.0, 4.0});
  expect_values(histogram(a, array({0.0, 5.0, infinity}), {.weights = weights}).first, {2, 7});
  expect_values(histogram2d(a, flip(a), Bins(1, 0, 9), {.weights = weights}).counts, {0});
}

TEST(ComposedHistogram, ADensityOutgrowsTheDtypeOfItsWeights) {
  const Array a = array({0, 0, 0, 2});
  for (const Array& weights : {full(4, 100, int8), full(4, 6e4, float16), ones(4, bool_)}) {
    expect_values(histogram(a, 2, {.weights = weights, .density = true}).first, {0.75, 0.25});
  }
}

TEST(ComposedHistogram, ADensityHasTheExactWidthsBetweenIntegers) {
  const Array times = array({0, 1, 3}) + full({}, int64_t{1} << 60);
  const Array a = times(slice(0, 2));
  expect_values(histogram(a, times, {.density = true}).first, {0.5, 0.25});
  expect_values(histogram2d(a, a, times, {.density = true}).counts, {0.5, 0, 0, 0.125});
}

TEST(ComposedHistogram, AddsIntegerWeightsExactly) {
  const int64_t large = int64_t{1} << 60;
  const Array counts = histogram(zeros(2), 1, {.weights = array({large, int64_t{1}})}).first;
  EXPECT_EQ(counts.item<int64_t>(), large + 1);
}

TEST(ComposedHistogram, BadEdgesSpoilEveryResult) {
  const std::string no_range =
      ": the range of the elements is not finite, or too narrow for so many bins";
  for (const Array& a : {array({0.0, not_a_number}), array({0.0, infinity}), array({1e20, 1e20}),
                         array({1.0, 1 + 0x1p-52})}) {
    const std::pair<Array, Array> results = histogram(a);
    expect_error<ValueError>([&] { results.first.to_vector<int>(); }, "histogram" + no_range);
    expect_error<ValueError>([&] { results.second.to_vector<int>(); }, "histogram" + no_range);
  }
  const Array a = array({0.0, infinity});
  expect_error<ValueError>([&] { histogram2d(ones(2), a).counts.to_vector<int>(); },
                           "histogram2d" + no_range);
  const std::string fall = ": an edge is less than the one before it";
  expect_error<ValueError>([&] { histogram(a, flip(a)).first.item<int>(); }, "histogram" + fall);
  expect_error<ValueError>(
      [&] {
        histogram2d(ones(2), ones(2), {flip(a), 1}).counts.item<int>();
      },
      "histogram2d" + fall);
}

TEST(ComposedHistogram, RefusesBadArguments) {
  const Array a = ones(2);
  const Array z = ones(2, complex64);
  expect_error<ShapeError>([&] { histogram(a, 3, {.weights = ones(3)}); },
                           "histogram: weights of shape (3,) do not match shape (2,)");
  expect_error<TypeError>([&] { histogram(a, z); },
                          "histogram: the edges must be real, not complex64");
  expect_error<ShapeError>([&] { histogram(a, ones(0)); },
                           "histogram: edges of shape (0,) are not a vector of at least one");
  expect_error<ShapeError>([&] { histogram2d(a, ones(3)); },
                           "histogram2d: shapes (2,) and (3,) are not vectors of one length");
  expect_error<TypeError>([&] { histogram2d(a, a, 3, {.weights = z}); },
                          "histogram2d: the weights must be real, not complex64");
  expect_error<ValueError>(
      [&] {
        histogram2d(a, a, {1, 0});
      },
      "histogram2d: needs at least one bin, not 0");
  expect_error<ValueError>([] { bincount(arange(2), _, -1); },
                           "bincount: the minlength -1 is negative");
}

}  // namespace
}  // namespace ingot::test
