// The unique family, isin and the set operations.
#include "support/effort.hpp"
#include "support/numpy_cases.hpp"

namespace ingot::test {
namespace {

using In = const Operands&;

TEST(ComposedLikeNumpy, Sets) {
  expect_as_in_numpy({
      {"sort(unique_values(cube))", [](In o) { return unique_values(o.cube); }},
      {"unique_values(single)", [](In o) { return unique_values(o.single); }},
      {"unique_counts(cube).values", [](In o) { return unique_counts(o.cube).values; }},
      {"unique_counts(cube).counts", [](In o) { return unique_counts(o.cube).counts; }},
      {"unique_counts(nothing).counts", [](In o) { return unique_counts(o.nothing).counts; }},
      {"unique_inverse(matrix).values", [](In o) { return unique_inverse(o.matrix).values; }},
      {"unique_inverse(matrix).inverse_indices",
       [](In o) { return unique_inverse(o.matrix).inverse_indices; }},
      {"unique_inverse(5).inverse_indices", [](In) { return unique_inverse(5).inverse_indices; }},
      {"unique_all(matrix).indices", [](In o) { return unique_all(o.matrix).indices; }},
      {"unique_all(matrix).counts", [](In o) { return unique_all(o.matrix).counts; }},
      {"unique_all(nothing).inverse_indices",
       [](In o) { return unique_all(o.nothing).inverse_indices; }},
      {"isin(cube, triple)", [](In o) { return isin(o.cube, o.triple); }},
      {"isin(cube, tile(vector, 5))", [](In o) { return isin(o.cube, tile(o.vector, 5)); }},
      {"isin(arange(-9, 12), cube)", [](In o) { return isin(arange(-9, 12), o.cube); }},
      {"isin(2, cube)", [](In o) { return isin(2, o.cube); }},
      {"isin(matrix, 1)", [](In o) { return isin(o.matrix, 1); }},
      {"isin(matrix, nothing)", [](In o) { return isin(o.matrix, o.nothing); }},
      {"isin(nothing, matrix)", [](In o) { return isin(o.nothing, o.matrix); }},
  });
}

// These wait, so each dtype would cost several kernels.
TEST(ComposedSets, OperationsFlattenSortAndPromote) {
  const Array a = array({{5, 1, 3}, {3, -2, 5}}, int8).T();
  const Array b = array({3.0F, 0.5F, 5.0F, 0.5F});
  const auto expect_set = [](const Array& set, Dtype dtype, const std::vector<double>& elements,
                             Caller caller = Caller()) {
    EXPECT_EQ(set.dtype(), dtype);
    expect_array(set, {elements.size()}, elements, caller);
  };
  expect_set(union1d(a, b), float32, {-2, 0.5, 1, 3, 5});
  expect_set(intersect1d(a, b), float32, {3, 5});
  expect_set(setxor1d(a, b), float32, {-2, 0.5, 1});
  expect_set(setdiff1d(a, b), int8, {-2, 1});
  // As in NumPy, a number is weak in a union alone.
  expect_set(union1d(b, 4.0), float32, {0.5, 3, 4, 5});
  expect_set(intersect1d(b, 3.0), float64, {3});

  const Array nothing = zeros({0, 2}, float32);
  expect_set(union1d(nothing, nothing), float32, {});
  expect_set(intersect1d(nothing, b), float32, {});
  expect_set(setxor1d(nothing, nothing), float32, {});
  expect_set(setdiff1d(nothing, b), float32, {});
  expect_set(setdiff1d(b, nothing), float32, {0.5, 3, 5});
}

TEST(ComposedSets, NanEqualsNothing) {
  const double nan = not_a_number;
  const Array a = array({nan, 2.0, nan, 1.0, 2.0});
  const auto [values, firsts, inverse, counts] = unique_all(a);
  expect_values(values, {1, 2, nan, nan});
  expect_values(firsts, {3, 1, 0, 2});
  expect_values(inverse, {2, 1, 3, 0, 1});
  expect_values(counts, {1, 2, 1, 1});
  expect_values(unique_values(a), {1, 2, nan, nan});
  expect_values(isin(a, a), {0, 1, 0, 1, 1});
  expect_values(isin(tile(a, 4), tile(a, 4))(slice(_, 5)), {0, 1, 0, 1, 1});
  expect_values(union1d(a, a), {1, 2, nan});
  expect_values(intersect1d(a, a), {1, 2});
  expect_values(setxor1d(a, a), {nan, nan});
  expect_values(setdiff1d(a, a), {nan});
}

TEST(ComposedSets, TheFirstOfEqualZerosStandsForThem) {
  const auto [values, counts] = unique_counts(array({-0.0, 0.0, 0.0}));
  expect_values(signbit(values), {1});
  expect_values(counts, {3});
}

TEST(ComposedSets, IsinDoesNotRoundWideIntegers) {
  const Array set = (arange(20) * 2 + (int64_t{1} << 62)).astype(uint64);
  const Array elements = arange(20) + (int64_t{1} << 62);
  EXPECT_TRUE(array_equal(isin(elements, set), elements % 2 == 0));
}

TEST(ComposedSets, IsinDoesNotCompareAllPairsOfLargeSets) {
  // All pairs would be 10^10.
  const Array numbers = arange(100'000);
  EXPECT_TRUE(array_equal(isin(numbers, flip(numbers) * 3), numbers % 3 == 0));
}

TEST(ComposedSets, IsinRunsNothingAndFusesWithASmallSet) {
  const Array a = counting({64, 64});
  const Array few = array({3, 5, 8});
  EXPECT_EQ(cost_of([&] { isin(a, a); }).launches, 0);
  expect_one_kernel({where(isin(a, few), a, 0)});
}

}  // namespace
}  // namespace ingot::test
