// Descending sorts, several keys, sorters, digitize, and quantiles that skip NaN.
#include "support/effort.hpp"
#include "support/numpy_cases.hpp"

namespace ingot::test {
namespace {

using In = const Operands&;

/// Its rows have from none to all of their elements NaN.
Array with_nans(const Array& a) {
  return where(arange(24).reshape({6, 4}) % 4 < arange(6)(_, newaxis), not_a_number,
               a.reshape({6, 4}));
}
#define WITH_NANS \
  "where(arange(24).reshape(6, 4) % 4 < arange(6)[:, None], nan, flat.reshape(6, 4))"

TEST(ComposedLikeNumpy, KeysSortersAndEdges) {
  expect_as_in_numpy({
      {"flip(sort(cube, 1), 1)", [](In o) { return sort(o.cube, 1, {.descending = true}); }},
      {"sort(matrix, None)[::-1]", [](In o) { return sort(o.matrix, _, {.descending = true}); }},
      {"sort(nothing, 0)", [](In o) { return sort(o.nothing, 0, {.descending = true}); }},
      {"lexsort([flat, arange(24) % 3])",
       [](In o) {
         return lexsort({o.flat, arange(24) % 3});
       }},
      {"lexsort([flat[::-1], flat, flat == 1])",
       [](In o) {
         return lexsort({flip(o.flat), o.flat, o.flat == 1});
       }},
      {"lexsort([cube[0], matrix], 0)",
       [](In o) {
         return lexsort({o.cube(0), o.matrix}, 0);
       }},
      {"lexsort(matrix)", [](In o) { return lexsort(unstack(o.matrix)); }},
      {"lexsort([single, 1])",
       [](In o) {
         return lexsort({o.single, 1});
       }},
      {"lexsort([nothing, nothing], 0)",
       [](In o) {
         return lexsort({o.nothing, o.nothing}, 0);
       }},
      {"lexsort([vector], 1)", [](In o) { return lexsort({o.vector}, 1); }},
      {"searchsorted(flat, matrix, 'right', argsort(flat))",
       [](In o) { return searchsorted(o.flat, o.matrix, Side::right, argsort(o.flat)); }},
      {"searchsorted(flat[:0], 1, 'left', arange(0))",
       [](In o) { return searchsorted(o.flat(slice(_, 0)), 1, Side::left, arange(0)); }},
      {"digitize(cube, sort(vector))", [](In o) { return digitize(o.cube, sort(o.vector)); }},
      {"digitize(cube, sort(flat), True)",
       [](In o) { return digitize(o.cube, sort(o.flat), true); }},
      {"digitize(matrix, sort(flat)[::-1])",
       [](In o) { return digitize(o.matrix, flip(sort(o.flat))); }},
      {"digitize(matrix, [3, 1, 1, 0], True)",
       [](In o) {
         return digitize(o.matrix, array({3, 1, 1, 0}), true);
       }},
      {"digitize(1, sort(triple))", [](In o) { return digitize(1, sort(o.triple)); }},
      {"digitize(vector, arange(0))", [](In o) { return digitize(o.vector, arange(0)); }},
      {"digitize(nothing, [1, 2])",
       [](In o) {
         return digitize(o.nothing, array({1, 2}));
       }},
  });
}

TEST(ComposedLikeNumpy, QuantilesThatSkipNan) {
  expect_as_in_numpy({
      {"nanquantile(" WITH_NANS ", 0.25, 1)",
       [](In o) { return nanquantile(with_nans(o.flat), 0.25, 1); }},
      {"nanquantile(" WITH_NANS ", array([0, 0.5, 0.75]), 0)",
       [](In o) {
         return nanquantile(with_nans(o.flat), array({0.0, 0.5, 0.75}), 0);
       }},
      {"nanquantile(" WITH_NANS ", array([1, 0]), 1)",
       [](In o) {
         return nanquantile(with_nans(o.flat), array({1, 0}), 1);
       }},
      {"nanpercentile(" WITH_NANS ", 75, keepdims=True)",
       [](In o) { return nanpercentile(with_nans(o.flat), 75, _, {.keepdims = true}); }},
      {"nanquantile(cube, 0.5, (0, 2))",
       [](In o) {
         return nanquantile(o.cube, 0.5, {0, 2});
       }},
      {"nanquantile(single, 0.5)", [](In o) { return nanquantile(o.single, 0.5); }},
  });
}
#undef WITH_NANS

TEST(ComposedNanquantile, OfNothingIsNanForEachQuantile) {
  expect_array(nanquantile(zeros({0, 1}), array({0.1, 0.9}), 0), {2, 1},
               {not_a_number, not_a_number});
  expect_error<ValueError>([] { nanpercentile(ones(2), 101); },
                           "nanpercentile: q must be from 0 to 100, not 101");
}

TEST(ComposedNanquantile, SelectsInLongRows) {
  const Array numbers = arange(10'001.0);
  const Array rows = stack({numbers, where(numbers > 100, not_a_number, numbers)});
  expect_array(nanquantile(flip(rows, 1), array({0.25, 1.0}), 1), {2, 2}, {2500, 25, 10'000, 100});
}

TEST(ComposedDescendingSort, KeepsEqualElementsInOrderAndPutsNanFirst) {
  const Array a = array({0.0, 2.0, not_a_number, -0.0, 2.0, not_a_number});
  expect_values(argsort(a, -1, {.descending = true}), {2, 5, 1, 4, 0, 3});
  expect_values(argsort(make_complex(1.0, a)(_, newaxis), 0, {.descending = true}),
                {2, 5, 1, 4, 0, 3});
  const Array sorted = sort(a, -1, {.descending = true});
  expect_values(sorted, {not_a_number, not_a_number, 2, 2, 0, 0});
  expect_values(signbit(sorted(slice(4, _))), {0, 1});
  EXPECT_EQ(sorted.strides(), Shape{1});
}

TEST(ComposedLexsort, RefusesKeysThatDoNotMatch) {
  expect_error<ValueError>([] { lexsort({}); }, "lexsort: there are no keys");
  expect_error<ShapeError>(
      [] {
        lexsort({ones(2), ones(3)});
      },
      "lexsort: shapes (2,) and (3,) differ");
}

TEST(ComposedSorter, IsChecked) {
  const Array a = array({5, 3});
  expect_error<TypeError>([&] { searchsorted(a, 4, Side::left, ones(2)); },
                          "searchsorted: the sorter must be integers, not float64");
  expect_error<ShapeError>([&] { searchsorted(a, 4, Side::left, arange(3)); },
                           "searchsorted: a sorter of shape (3,) cannot sort shape (2,)");
  const Array found = searchsorted(a, 4, Side::left, array({1, 2}));
  expect_error<IndexError>([&] { found.item<int>(); },
                           "searchsorted: an index array holds an index that is out of range");
}

TEST(ComposedDigitize, PutsNanBeyondTheGreatestEdge) {
  expect_values(digitize(not_a_number, array({1, 2})), {2});
  expect_values(digitize(not_a_number, array({2, 1})), {0});
}

TEST(ComposedDigitize, ChecksTheOrderOfItsEdgesAtTheRead) {
  const Array edges = array({1, 3, 2});
  Array bins;
  EXPECT_EQ(cost_of([&] { bins = digitize(2, edges); }).launches, 0);
  expect_error<ValueError>([&] { bins.item<int>(); }, "digitize: the edges both rise and fall");
  expect_error<ShapeError>([] { digitize(1, 2); }, "digitize: edges of shape () are not a vector");
  expect_error<TypeError>([&] { digitize(ones(1, complex64), edges); },
                          "digitize: takes real numbers, not complex64 and int32");
}

}  // namespace
}  // namespace ingot::test
