// Indices that are chosen at run time, against the same indices as arguments.
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <ingot/ingot.hpp>
#include <span>
#include <string>
#include <typeinfo>
#include <vector>

#include "support/expect.hpp"
#include "support/masked.hpp"

namespace ingot::test {
namespace {

using DynamicList = std::vector<DynamicIndex>;

static_assert(!std::is_constructible_v<DynamicIndex, bool>);
static_assert(!std::is_constructible_v<DynamicIndex, double>);

/// In Python `a[[0, 1]]` takes two rows, so `a({0, 1})` must not quietly mean `a(0, 1)`.
template <class A>
concept TakesBracedIndices = requires(A a) {
  a({0, 1});
};
static_assert(!TakesBracedIndices<Array> && !TakesBracedIndices<MaskedArray>);

/// What a read, a write at once and a write through a name make of `a`, or what they throw.
template <class A>
std::string outcome_of_indexing(const A& a, const std::function<A(const A&)>& index) {
  try {
    const A named = index(a);
    std::string text = to_string(named.shape()) + to_string(named);
    index(a) += 100;
    text += to_string(a) + to_string(named);
    named.assign(-1);
    return text + to_string(a);
  } catch (const Error& error) {
    return typeid(error).name() + std::string(error.what());
  }
}

template <class A>
void expect_as_arguments(const A& a, const auto&... indices) {
  const DynamicList list{DynamicIndex(indices)...};
  EXPECT_EQ(outcome_of_indexing<A>(a.copy(), [&](const A& x) { return x(list); }),
            outcome_of_indexing<A>(a.copy(), [&](const A& x) { return x(indices...); }));
}

template <class A>
void expect_each_kind_as_arguments(const A& a) {
  expect_as_arguments(a);
  expect_as_arguments(a, 1, -1, std::size_t{2});
  expect_as_arguments(a, 1, -1, 2, ellipsis);
  expect_as_arguments(a, _, newaxis, ellipsis, slice(_, _, -2));
  expect_as_arguments(a, std::vector{1, 0, 1}, _, array({3, 0, -1}));
  expect_as_arguments(a, Array(1), std::vector<int>{});
  expect_as_arguments(a, ellipsis, array({true, false, false, true}));
}

TEST(DynamicIndexing, ReadsAndWritesAsArgumentsDo) {
  const Array a = counting({2, 3, 4});
  expect_each_kind_as_arguments(a);
  expect_as_arguments(a.T(), a.T() > 7);
  expect_as_arguments(a(0, 0, 1, ellipsis));

  a(DynamicList{1, std::vector{0, 2}, slice(1, _)}) = 0;
  expect_array(a(DynamicList{-1, _, newaxis, 1}), {3, 1}, {0, 17, 0});
}

TEST(DynamicIndexing, FailsAsArgumentsDo) {
  const Array a = counting({2, 3});
  expect_error<IndexError>(
      [&] {
        a(DynamicList{0, 3});
      },
      "index: 3 is out of range for axis 1 of shape (2, 3)");
  expect_as_arguments(a, 0, 0, 0);
  expect_as_arguments(a, ellipsis, ellipsis);
  expect_as_arguments(a, slice(_, _, 0));
  expect_as_arguments(a, UINT64_MAX);
  expect_as_arguments(a, std::vector{2});
  expect_as_arguments(a, Array(2));
  expect_as_arguments(a, array({2}));
  expect_as_arguments(a, array({0.5}));
  expect_as_arguments(a, array({true}));
  expect_as_arguments(a, array({0, 1}), array({0, 1, 2}));
  expect_error<ShapeError>(
      [&] { a(DynamicList(1000, newaxis)); },
      "index: shape (2, 3) would give 1002 dimensions, and an array has at most 12");
}

TEST(DynamicIndexing, OwnsItsArrays) {
  const Array a = counting({3, 3});
  DynamicList list;
  {
    std::vector<int> columns{2, 0};
    const DynamicList original{array({1, 2}), columns};
    columns.assign(2, 1);
    list = original;
  }
  list.reserve(100);
  expect_values(a(list), {5, 6});
}

TEST(DynamicIndexing, AssigningAnIndexWritesToNoArray) {
  const Array rows = array({0, 1});
  DynamicList list{rows, array({2, 2})};
  list[0] = array({1, 1});
  list.erase(list.begin());
  expect_values(rows, {0, 1});
  expect_values(counting({3})(list), {2, 2});
}

TEST(DynamicIndexing, TakesAnyContiguousRangeOrASingleIndex) {
  const Array a = counting({2, 3});
  std::array<DynamicIndex, 2> both{1, slice(1, _)};
  expect_values(a(both), {4, 5});
  expect_values(a(std::span(both).first(1)), {3, 4, 5});
  expect_values(a(0, both[1]), {1, 2});
  expect_values(a[both[0]], {3, 4, 5});
}

TEST(MaskedDynamicIndexing, ReadsAndWritesAsArgumentsDo) {
  const Array a = counting({2, 3, 4});
  expect_each_kind_as_arguments(ma::masked_array(a, a % 5 == 0).eval());

  const MaskedArray m = gappy({1, gone, 3});
  m(DynamicList{std::vector{0}}) = masked;
  expect_masked(m(DynamicList{slice(_, _, -1)}), {3, gone, gone});
}

}  // namespace
}  // namespace ingot::test
