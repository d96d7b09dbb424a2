// Reading and writing through integer arrays and masks. The expected values are NumPy's.
#include <array>
#include <complex>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <string>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

using List = std::vector<int>;

TEST(AdvancedIndexing, IntegerArraysAndRanges) {
  const Array a = counting({3, 4});
  Batch batch;
  batch.add(a(array({2, -3})), {2, 4}, {8, 9, 10, 11, 0, 1, 2, 3});
  batch.add(a[List{-1, 1}], {2, 4}, {8, 9, 10, 11, 4, 5, 6, 7});
  batch.add(a(_, std::array<size_t, 2>{3, 3}), {3, 2}, {3, 3, 7, 7, 11, 11});
  batch.add(a(List{0, 2}, array({1, 3}, uint8)), {2}, {1, 11});
  batch.add(a(array({{0}, {2}}), List{3, -4, 1}), {2, 3}, {3, 0, 1, 11, 8, 9});
  batch.add(flip(a).T()(array({0, 3}, int8), slice(_, _, 2)), {2, 2}, {11, 3, 8, 0});
  batch.add((a * 2)(a(0, slice(_, 2)) + 1, 0), {2}, {8, 16});
  batch.add(a(argmax(a(_, 0))), {4}, {8, 9, 10, 11});
  batch.add(a(Array(-1)), {4}, {8, 9, 10, 11});
  batch.add(a(List{}), {0, 4}, {});
  batch.add(zeros({0, 2})(List{}), {0, 2}, {});
  batch.add(zeros({3, 0})(List{1}), {1, 0}, {});
  batch.check();
}

TEST(AdvancedIndexing, ChosenAxesStayInPlaceOnlyIfTheirIndicesAreAdjacent) {
  const Array a = counting({2, 3, 2, 2});
  const List i{1, 0, 1};
  Batch batch;
  batch.add(a(_, i, i), {2, 3, 2}, {6, 7, 0, 1, 6, 7, 18, 19, 12, 13, 18, 19});
  batch.add(a(_, i, _, i), {3, 2, 2}, {5, 7, 17, 19, 0, 2, 12, 14, 5, 7, 17, 19});
  batch.add(a(_, 2, i), {2, 3, 2}, {10, 11, 8, 9, 10, 11, 22, 23, 20, 21, 22, 23});
  batch.add(a(_, 2, _, i), {3, 2, 2}, {9, 11, 21, 23, 8, 10, 20, 22, 9, 11, 21, 23});
  batch.add(a(_, i, newaxis, i), {3, 2, 1, 2}, {6, 7, 18, 19, 0, 1, 12, 13, 6, 7, 18, 19});
  batch.add(a(_, _, i, ellipsis, i)(_, _, slice(1, _)), {3, 2, 2},
            {7, 11, 19, 23, 4, 8, 16, 20, 7, 11, 19, 23});
  batch.add(a(newaxis, ellipsis, i, 0)(_, _, slice(1, _)), {1, 2, 2, 3},
            {6, 4, 6, 10, 8, 10, 18, 16, 18, 22, 20, 22});
  batch.check();
}

TEST(AdvancedIndexing, Masks) {
  const Array a = counting({2, 3, 2});
  const Array rows = array({true, false, true});
  Batch batch;
  batch.add(a(a % 3 == 0), {4}, {0, 3, 6, 9});
  batch.add(flip(a).T()(a.T() > 7), {4}, {3, 1, 2, 0});
  batch.add(a(1)(a(1) % 2 == 0), {3}, {6, 8, 10});
  batch.add(a(_, rows), {2, 2, 2}, {0, 1, 4, 5, 6, 7, 10, 11});
  batch.add(flip(a)(a(ellipsis, 0) > 6), {2, 2}, {3, 2, 1, 0});
  batch.add(a(1, rows, -1), {2}, {7, 11});
  batch.add(a(_, rows, List{1, 0}), {2, 2}, {1, 4, 7, 10});
  batch.add(a(array({true, true}), rows), {2, 2}, {0, 1, 10, 11});
  batch.add(a(a < 0), {0}, {});
  batch.add(a(0, 0, Array(true)), {1, 2}, {0, 1});
  batch.add(a(0, 0)(Array(false)), {0, 2}, {});
  batch.add(zeros({0, 2})(zeros({0}, bool_)), {0, 2}, {});
  batch.check();
}

TEST(AdvancedIndexing, IsACopyOnceNamed) {
  const Array a = counting({4});
  const Array indices = array({3, 1});
  const Array mask = a > 1;
  Array gathered = a(indices);
  const Array masked = a(mask);
  a.assign(9);
  indices.assign(0);
  mask.assign(false);
  gathered += 10;
  expect_values(gathered, {13, 11});
  expect_values(masked, {2, 3});
  expect_values(a, {9, 9, 9, 9});
}

TEST(AdvancedIndexing, AnotherHandleToANamedCopyWritesToTheCopy) {
  const Array a = counting({4});
  const Array named = a(List{3, 1});
  const auto handle = [&] { return Array(named); };
  handle() = 7;
  a(List{3, 1})(0) = 8;
  expect_values(named, {7, 7});
  expect_values(a, {0, 1, 2, 3});
}

TEST(AdvancedIndexing, WritesThroughIntegerArrays) {
  const Array a = counting({3, 4});
  a(List{2, 0}, slice(1, 3)) = array({-1, -2});
  a.T()(array({3, -4}), array({1, 1})) = array({30, 40});
  a(_, List{0}) *= 2;
  expect_array(a, {3, 4}, {0, -1, -2, 3, 80, 5, 6, 30, 16, -1, -2, 11});
}

TEST(AdvancedIndexing, ARepeatedIndexKeepsItsLastValueAndAddsOnce) {
  const Array a = zeros({3}, int32);
  const Array indices = arange(3000) % 2;
  a(indices) = arange(3000);
  expect_values(a, {2998, 2999, 0});
  a(indices) += 1;
  expect_values(a, {2999, 3000, 0});
}

TEST(AdvancedIndexing, APermutationOfItselfReadsEverythingFirst) {
  const Array a = array({2, 0, 3, 1});
  a(a) = a + 10;
  expect_values(a, {10, 11, 12, 13});
  a(List{1, 2, 3, 0}) = a;
  expect_values(a, {13, 10, 11, 12});
}

TEST(MaskedWrites, DoNotWaitWhenTheValueIsTheSameAlongTheMask) {
  const Array a = counting({2, 3, 2});
  const Array rows = array({true, false, true});
  const Array pair = array({100, 200});
  const Stats before = stats();
  a(a > 9) = 0;
  a(_, rows) += pair;
  a(_, !rows) = pair(_, newaxis, newaxis);
  a(a(ellipsis, 0) == 104) = -pair(newaxis, newaxis);
  a(0, rows, 1) *= 2;
  EXPECT_EQ(stats().kernels, before.kernels);
  EXPECT_EQ(stats().syncs, before.syncs);
  expect_array(a, {2, 3, 2}, {100, 402, 100, 100, -100, -400, 106, 207, 200, 200, 100, 200});
}

TEST(MaskedWrites, TakeOneValueForEachChosenElement) {
  const Array a = counting({2, 3});
  const Array odd = a % 2 == 1;
  a(odd) = array({-1, -2, -3});
  a(odd) *= a(!odd);
  a(_, array({true, false, true})) += array({10, 20});
  a(a > 99) = zeros({0});
  expect_array(a, {2, 3}, {10, 0, 22, 6, 4, 8});
}

TEST(MaskedWrites, LeaveTheOtherElementsAlone) {
  const Array a = array({{7, 8}, {9, 10}}, int8);
  a(a < 0) %= 0;
  a(a == 8) %= 3;
  a(array({false, true})) %= array({4, 6});
  expect_values(a, {7, 2, 1, 4});
  const Array real = array({1.0, 2.0, 3.0});
  real(real == 2) /= 0;
  expect_values(real, {1, infinity, 3});
  a(a == 7) %= 0;
  EXPECT_THROW(a.to_vector<int>(), ZeroDivisionError);
}

TEST(Take, AlongAnAxisOrFlattened) {
  const Array a = counting({2, 3});
  Batch batch;
  batch.add(take(a.T(), array({{1, -1}, {0, 2}})), {2, 2}, {3, 5, 0, 1});
  batch.add(take(a, array({2, 0}), -1), {2, 2}, {2, 0, 5, 3});
  batch.add(take(a, 1, 0), {3}, {3, 4, 5});
  batch.add(take(a, array({true, true}), 1), {2, 2}, {1, 1, 4, 4});
  batch.add(take_along_axis(a, array({{2, -3}, {1, 1}}), 1), {2, 2}, {2, 0, 4, 4});
  batch.add(take_along_axis(flip(a), array({{1}, {0}}), 0), {2, 3}, {2, 1, 0, 5, 4, 3});
  batch.add(take_along_axis(a(slice(1, _)), array({{0, 2}, {1, 0}}), 1), {2, 2}, {3, 5, 4, 3});
  batch.add(take_along_axis(a, argmax(a, 1, {.keepdims = true}), 1), {2, 1}, {2, 5});
  batch.check();
}

TEST(Take, FusesWithWhatFollows) {
  const Array table = counting({1000, 128}, float32);
  const Array ids = counting({30, 32});
  expect_one_kernel({table(ids) * 2 + 1});
  expect_one_kernel({sum(table(ids), 1)});
  expect_one_kernel({exp(take(table.T(), ids, 1))});
}

TEST(AddAt, AddsOnceForEveryRepeat) {
  const Array a = counting({3, 2});
  add_at(a, array({0, -1, 0}), array({10, 20}));
  add_at(a.T(), array({1, 1}), array({{1, 2, 3}, {100, 200, 300}}));
  add_at(a, a == 2, 5);
  expect_array(a, {3, 2}, {20, 142, 7, 205, 14, 328});
}

TEST(AddAt, TakesEveryDtype) {
  const Array indices = arange(200) % 2 * 2;
  Batch batch;
  for (const Dtype dtype : all_dtypes) {
    const Array counts = zeros({3}, dtype);
    add_at(counts, indices, 1);
    const double count = dtype == bool_ ? 1 : 100;
    batch.add(counts, {3}, {count, 0, count});
  }
  batch.check();
}

TEST(AddAt, AddsInThePromotedDtypeAndCastsEachSumBack) {
  const Array indices = array({0, 1, 1});
  Batch batch;
  for (const Dtype dtype : {uint8, int16, int32, int64}) {
    const Array a = array({5, 5, 5}, dtype);
    add_at(a, indices, -0.5);
    batch.add(a, {3}, {4, 3, 5});
  }
  const Array bytes = array({5, 5, 5}, int8);
  add_at(bytes, indices, array({-1.5, 2.5, 2.5}, float16));
  add_at(bytes, array({2}), array({std::complex(-0.5, 3.0)}));
  batch.add(bytes, {3}, {3, 9, 4});
  const Array bools = array({true, false, true});
  add_at(bools, indices, array({-1, 256, 256}));
  batch.add(bools, {3}, {0, 1, 1});
  batch.check();
}

TEST(AddAt, RoundsEachSumOfFloatsOnce) {
  const Array halves = array({2048, -60'000}, float16);
  add_at(halves, array({0, 1}), array({1.0001, 70'016.0}));
  expect_values(halves, {2050, 10'016});
  const Array floats = array({1.F});
  add_at(floats, array({0}), array({0x1p-24 + 0x1p-50}));
  expect_values(floats, {1 + 0x1p-23});
}

TEST(Nonzero, ListsPositionsInRowMajorOrder) {
  const Array a = array({{0.0, 2.0, not_a_number}, {-0.0, 0.0, -1.0}});
  const std::vector<Array> where_not_zero = nonzero(a);
  ASSERT_EQ(where_not_zero.size(), 2U);
  EXPECT_EQ(where_not_zero[1].dtype(), int64);
  expect_values(where_not_zero[0], {0, 0, 1});
  expect_values(where_not_zero[1], {1, 2, 2});
  expect_values(flatnonzero(a.T()), {2, 4, 5});
  expect_array(flatnonzero(Array(3)), {1}, {0});
  expect_array(nonzero(zeros({2, 0}))[1], {0}, {});
}

TEST(Nonzero, SpansManyBlocks) {
  const int n = 300007;
  std::vector<double> expected;
  for (int index = 0; index < n; ++index) {
    if (index % 1009 < 3 || index > n - 5000) expected.push_back(index);
  }
  const Array a = counting({n});
  const Array mask = (a % 1009 < 3) | (a > n - 5000);
  expect_values(flatnonzero(mask), expected);
  expect_values(a(mask), expected);
}

TEST(AdvancedIndexing, AnIndexOutOfRangeThrowsOnceAtTheNextRead) {
  const Array a = counting({3});
  const Array bad = array({0, 3});
  const auto expect_raises = [](const Array& result, const std::string& operation) {
    expect_error<IndexError>([&] { result.to_vector<int>(); },
                             operation + ": an index array holds an index that is out of range");
    EXPECT_NO_THROW(synchronize());
  };
  expect_raises(a(bad), "index");
  expect_raises(a(-bad - 1), "index");
  expect_raises(a(array({~uint64_t{0}})), "index");
  expect_raises(counting({2, 3})(0, bad), "index");
  expect_raises(take(a, bad), "take");
  expect_raises(view::take(a, bad), "view::take");
  expect_raises(take_along_axis(a, bad, 0), "take_along_axis");

  const Array parent = counting({5});
  parent(slice(_, 3))(bad) = array({7, 8});
  expect_raises(parent, "index");
  add_at(parent(slice(_, 3)), bad, 1);
  expect_raises(parent, "add_at");
  expect_values(parent(slice(3, _)), {3, 4});
}

TEST(AdvancedIndexing, RefusesAtTheCallWhatTheHostKnowsToBeBad) {
  const Array a = counting({2, 3});
  expect_error<IndexError>(
      [&] {
        a(_, List{0, 3});
      },
      "index: 3 is out of range for axis 1 of shape (2, 3)");
  expect_error<IndexError>([&] { take(a, -7); },
                           "take: -7 is out of range for axis 0 of shape (6,)");
  expect_error<IndexError>([&] { zeros({0})(a); },
                           "index: every index is out of range for an empty axis");
  expect_error<IndexError>([&] { a(a > 0, 0); }, "index: shape (2, 3) has too few axes to index 3");
  expect_error<TypeError>([&] { a(ones({1})); },
                          "index: indices must be integers or bools, not float64");
  expect_error<ShapeError>(
      [&] {
        a(List{0, 1}, List{0, 1, 2});
      },
      "index: shapes (2,) and (3,) do not broadcast");
  expect_error<ShapeError>([&] { a(a(0) > 0); },
                           "index: shape (2, 3) does not match a mask of shape (3,) at axis 0");
  expect_error<ShapeError>(
      [&] {
        a(a > 2) = array({1, 2});
      },
      "assign: shape (3,) cannot be filled from shape (2,)");
  expect_error<TypeError>([&] { a(a > 2) /= 2; },
                          "operator/=: int32 and int64 give float64, which the target cannot hold");
  expect_error<ShapeError>(
      [&] {
        add_at(a, 0, array({1, 2}));
      },
      "add_at: shape (3,) cannot be filled from shape (2,)");
  expect_error<TypeError>([&] { take_along_axis(a, a > 0, 0); },
                          "take_along_axis: indices must be integers, not bool");
  expect_error<ShapeError>([&] { take_along_axis(a, a.T(), 0); },
                           "take_along_axis: shapes (2, 3) and (3, 2) do not agree outside axis 0");
  expect_error<ShapeError>([&] { nonzero(a(0, 0)); },
                           "nonzero: shape () is not at least 1-dimensional");
  EXPECT_THROW(a(a > 2) = int64_t{1} << 40, ValueError);
  expect_values(a, {0, 1, 2, 3, 4, 5});
}

}  // namespace
}  // namespace ingot::test
