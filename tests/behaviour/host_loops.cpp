// Host loops: what they visit, and that every read sees every earlier write.
#include <gtest/gtest.h>

#include <complex>
#include <functional>
#include <ingot/ingot.hpp>
#include <iterator>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

using Doubles = std::vector<double>;
using Ints = std::vector<int>;

static_assert(std::input_iterator<Values<float>::Iterator>);

/// Longer than a loop's first run, so that reads and stores travel in bulk.
constexpr int long_count = 10'000;

/// What for_each visits if `action` runs during the visit numbered `when`.
Ints visited(const Array& a, const std::function<void()>& action = {}, int when = 0) {
  Ints seen;
  for_each<int>(a, [&](int value) {
    if (action && std::ssize(seen) == when) action();
    seen.push_back(value);
  });
  return seen;
}

TEST(HostLoops, VisitViewsInRowMajorOrder) {
  const Array a = counting({2, 3});
  EXPECT_EQ(visited(a), count_to(6));
  EXPECT_EQ(visited(a.T()), (Ints{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(visited(a(_, slice(_, _, -2))), (Ints{2, 0, 5, 3}));
  EXPECT_EQ(visited(broadcast_to(a(1, slice(0, 2)), {2, 2})), (Ints{3, 4, 3, 4}));
  EXPECT_EQ(visited(view::tile(a(0), {2})), (Ints{0, 1, 2, 0, 1, 2}));
  EXPECT_EQ(visited(a(1, 1)), Ints{4});
  EXPECT_EQ(visited(7), Ints{7});
}

TEST(HostLoops, VisitLargeViews) {
  const Array a = counting({7, 50, 31});
  Ints expected;
  for (int k = 30; k >= 0; --k) {
    for (int j = 1; j < 50; ++j) {
      for (int i = 0; i < 7; ++i) expected.push_back((i * 50 + j) * 31 + k);
    }
  }
  EXPECT_EQ(visited(a(_, slice(1, _), slice(_, _, -1)).T()), expected);

  expected = count_to(long_count);
  std::rotate(expected.begin(), expected.end() - 3, expected.end());
  EXPECT_EQ(visited(view::roll(counting({long_count}), {3})), expected);
}

TEST(HostLoops, ReadAndStoreEveryDtype) {
  for (const Dtype dtype : all_dtypes) {
    for (const int size : {3, 40}) {
      SCOPED_TRACE(to_string(dtype));
      const Array a = counting({size}, dtype);
      map_inplace<double>(a, [](double value) { return 2 * value; });
      Ints expected = count_to(size);
      for (int& value : expected) value = dtype == bool_ ? std::min(value, 1) : 2 * value;
      EXPECT_EQ(visited(a), expected);
    }
  }
}

TEST(HostLoops, ConvertAsAstypeDoes) {
  const Array a = array({-1.9, 1e30, not_a_number});
  EXPECT_EQ(visited(a), (Ints{-1, std::numeric_limits<int>::max(), 0}));

  // A result keeps its own type until it is stored.
  map_inplace<int>(a, [](int /*value*/) { return 0.1; });
  expect_values(a, {0.1, 0.1, 0.1});
  const Array bytes = counting({2}, uint8);
  map_inplace<float>(bytes, [](float value) { return 1000 * value - 5; });
  expect_values(bytes, {0, 255});
}

TEST(HostLoops, SeePartsOfElements) {
  using Complex = std::complex<float>;
  const Array z = array({Complex(1, 2), Complex(3, 4)});
  EXPECT_EQ(visited(imag(z), [&] { z(1) = Complex(5, 6); }), (Ints{2, 6}));
  map_inplace<float>(real(z), [](float value) { return -value; });
  EXPECT_EQ(z.to_vector<Complex>(), (std::vector{Complex(-1, 2), Complex(-5, 6)}));

  const Array words = array({0x0201, 0x0403}, uint16);
  EXPECT_EQ(visited(bitcast(words, uint8), [&] { words(1) = 0x0605; }), (Ints{1, 2, 5, 6}));
}

TEST(HostLoops, MapToTheCallbacksType) {
  const Array a = counting({2, 2});
  const Array halves = map_values<int>(a.T(), [](int value) { return value / 2.0F; });
  EXPECT_EQ(halves.dtype(), float32);
  EXPECT_EQ(halves.device(), a.device());
  expect_array(halves, {2, 2}, {0, 1, 0.5, 1.5});

  const Array diagonal = map_indexed<int>(a, [](int, Position at) { return at[0] == at[1]; });
  EXPECT_EQ(diagonal.dtype(), bool_);
  expect_array(diagonal, {2, 2}, {1, 0, 0, 1});
}

TEST(HostLoops, GivePositions) {
  const Array a = counting({2, 1, 3});
  map_inplace_indexed<int>(a, [](int value, Position at) { return value + 100 * at[0] + at[2]; });
  expect_values(a, {0, 2, 4, 103, 105, 107});

  std::vector<Shape> positions;
  const auto note = [&](int /*value*/, Position at) { positions.emplace_back(at); };
  for_each_indexed<int>(a(_, 0, slice(0, 2)), note);
  for_each_indexed<int>(a(0, 0, 0), note);
  EXPECT_EQ(positions, (std::vector<Shape>{{0, 0}, {0, 1}, {1, 0}, {1, 1}, {}}));
}

TEST(HostLoops, NeverCallBackForAnEmptyArray) {
  int calls = 0;
  const auto count = [&](auto... /*ignored*/) { return ++calls; };
  for (const Array& a : {Array(), zeros({3, 0}), counting({4})(slice(2, 2))}) {
    for_each<int>(a, count);
    for_each_indexed<int>(a, count);
    map_inplace<int>(a, count);
    map_inplace_indexed<int>(a, count);
    EXPECT_EQ(map_values<int>(a, count).shape(), a.shape());
    EXPECT_EQ(map_indexed<int>(a, count).dtype(), int32);
    for (const int value : a.values<int>()) count(value);
  }
  EXPECT_EQ(calls, 0);
}

TEST(HostLoops, RefuseToStoreInAReadOnlyView) {
  const Array a = broadcast_to(counting({2}), {3, 2});
  expect_error<ValueError>([&] { map_inplace<int>(a, [](int value) { return value; }); },
                           "map_inplace: the array of shape (3, 2) is a read-only view");
}

TEST(HostLoops, OutliveTheNameOfTheirArray) {
  Array a = counting({long_count});
  EXPECT_EQ(visited(a, [&] { a = Array(); }), count_to(long_count));
  a = counting({3});
  const auto forget = [&](int value) {
    a = Array();
    return value;
  };
  expect_array(map_values<int>(a, forget), {3}, {0, 1, 2});
}

TEST(Coherence, AScalarWriteIsSeen) {
  const Array a = counting({4});
  EXPECT_EQ(visited(a, [&] { a(1) = -1; }), (Ints{0, -1, 2, 3}));
  EXPECT_EQ(visited(a, [&] { view::roll(a, {1})(0) = 9; }), (Ints{0, -1, 2, 9}));
  EXPECT_EQ(visited(view::tile(a, {2}), [&] { a(0) = 5; }), (Ints{0, -1, 2, 9, 5, -1, 2, 9}));
}

TEST(Coherence, AFilledRowIsSeen) {
  const Array a = counting({3, 4});
  EXPECT_EQ(visited(a, [&] { a(2) = 100; }), (Ints{0, 1, 2, 3, 4, 5, 6, 7, 100, 100, 100, 100}));
}

TEST(Coherence, AnUpdateOfTheWholeIsSeen) {
  Array a = array({1, 2, 3, 4});
  EXPECT_EQ(visited(a, [&] { a *= 10; }), (Ints{1, 20, 30, 40}));
  a = array({1, 2, 3, 4});
  const auto scale = [&] { map_inplace<int>(a, [](int value) { return 10 * value; }); };
  EXPECT_EQ(visited(a, scale), (Ints{1, 20, 30, 40}));
}

TEST(Coherence, AScanInPlaceIsSeen) {
  const Array a = array({1, 2, 3, 4});
  EXPECT_EQ(visited(a, [&] { a.assign(cumsum(a)); }), (Ints{1, 3, 6, 10}));
}

TEST(Coherence, AWriteIsSeenWhereverTheLoopIs) {
  for (const int when : {0, 4095, 4096, long_count - 2}) {
    Array a = counting({long_count});
    Ints expected = count_to(long_count);
    for (int index = when + 1; index < long_count; ++index) expected[index] *= 10;
    const auto scale = [&] { a *= 10; };
    EXPECT_EQ(visited(a, scale, when), expected);
  }
}

TEST(Coherence, RepeatedElementsSeeTheirOwnStores) {
  const Array x = array({1, 7});
  Ints seen;
  map_inplace<int>(view::take(x, array({0, 0, 0})), [&](int value) {
    seen.push_back(value);
    return value + 1;
  });
  EXPECT_EQ(seen, (Ints{1, 2, 3}));
  expect_values(x, {4, 7});

  map_inplace<int>(view::tile(x, {1000}), [](int value) { return value + 1; });
  expect_values(x, {1004, 1007});
}

TEST(Coherence, StoresReachTheParentOfAnyView) {
  const Array a = counting({100, 100});
  const auto negate = [](int value) { return -value; };
  map_inplace<int>(a(slice(1, _), slice(_, _, 2)).T(), negate);
  Ints expected = count_to(long_count);
  for (int index = 100; index < long_count; index += 2) expected[index] = -index;
  EXPECT_EQ(a.to_vector<int>(), expected);

  map_inplace<int>(view::roll(a.reshape(-1), {5}), negate);
  std::transform(expected.begin(), expected.end(), expected.begin(), negate);
  EXPECT_EQ(a.to_vector<int>(), expected);
}

TEST(Coherence, AThrowLeavesTheFinishedStores) {
  for (const int when : {0, 2, 100, 5000}) {
    const Array a = counting({long_count});
    const auto negate = [&](int value) {
      if (value == when) throw std::runtime_error("enough");
      return -value;
    };
    EXPECT_THROW(map_inplace<int>(a, negate), std::runtime_error);
    Ints expected = count_to(long_count);
    for (int index = 0; index < when; ++index) expected[index] = -index;
    EXPECT_EQ(visited(a), expected);
  }
}

TEST(Coherence, ALoopThatThrewInsideAnotherIsSeen) {
  const Array a = array({1, 2, 3, 4});
  const auto stop_at_four = [](int value) {
    return value < 4 ? 10 * value : throw std::runtime_error("enough");
  };
  const auto nested = [&] { EXPECT_THROW(map_inplace<int>(a, stop_at_four), std::runtime_error); };
  EXPECT_EQ(visited(a, nested), (Ints{1, 20, 30, 4}));
}

TEST(Coherence, OperationsInsideMapInplaceSeeTheStoresSoFar) {
  const Array a = zeros({long_count}, int32);
  std::vector<Array> sums;
  int index = 0;
  map_inplace<int>(a, [&](int /*value*/) {
    if (index == 3 || index == 1000 || index == 9000) sums.push_back(sum(a));
    ++index;
    return 1;
  });
  sums.push_back(sum(a));
  Ints totals;
  for (const Array& total : sums) totals.push_back(total.item<int>());
  EXPECT_EQ(totals, (Ints{3, 1000, 9000, long_count}));
}

TEST(Coherence, ItemInsideMapInplaceSeesTheStoresSoFar) {
  const Array a = ones({long_count}, int32);
  map_inplace_indexed<int>(
      a, [&](int value, Position at) { return at[0] == 0 ? 0 : value + a(at[0] - 1).item<int>(); });
  EXPECT_EQ(a.to_vector<int>(), count_to(long_count));
}

TEST(Coherence, AStoreFollowsTheCallbacksOwnWrites) {
  const Array a = counting({4});
  map_inplace_indexed<int>(a, [&](int value, Position at) {
    if (at[0] == 1) a.assign(50);
    if (at[0] == 2) a(2) = 60;
    return value + 1;
  });
  expect_values(a, {50, 2, 51, 51});
}

TEST(Coherence, AnInnerMapInplaceSeesTheOuterOnesStores) {
  const Array a = array({1, 2, 3});
  map_inplace<int>(a, [&](int value) {
    if (value == 2) map_inplace<int>(a, [](int inner) { return 10 * inner; });
    return value + 1;
  });
  expect_values(a, {20, 3, 31});
}

TEST(Coherence, PendingReadersMissTheStores) {
  const Array a = counting({long_count});
  const Array before = a.copy();
  map_inplace<int>(a, [](int /*value*/) { return 1; });
  EXPECT_EQ(a.to_vector<int>(), Ints(long_count, 1));
  EXPECT_EQ(before.to_vector<int>(), count_to(long_count));
}

TEST(Coherence, ANumberThatIsStoredToStopsBeingWeak) {
  const Array number = 2.0;
  map_inplace<double>(number, [](double value) { return value + 1; });
  EXPECT_EQ((number * ones({1}, float32)).dtype(), float64);
  EXPECT_EQ(number.item<double>(), 3);
}

TEST(Values, IsAnInputRange) {
  const Values<double> values = counting({2, 3}).T().values<double>();
  EXPECT_EQ(Doubles(values.begin(), values.end()), (Doubles{0, 3, 1, 4, 2, 5}));
  int64_t total = 0;
  for (const int value : counting({long_count}).values<int>()) total += value;
  EXPECT_EQ(total, int64_t{long_count} * (long_count - 1) / 2);
}

TEST(Values, APausedIteratorSeesLaterWrites) {
  Array a = array({1, 2, 3, 4});
  auto paused = a.values<int>().begin();
  EXPECT_EQ(*paused, 1);
  a(0) = 7;
  EXPECT_EQ(*paused++, 7);
  a *= 10;
  EXPECT_EQ(*paused, 20);
  map_inplace<int>(a, [](int value) { return -value; });
  a = Array();
  EXPECT_EQ(*++paused, -30);
}

TEST(Values, AnIteratorInsideMapInplaceSeesTheStoresSoFar) {
  const Array a = counting({100});
  auto behind = a.values<int>().begin();
  EXPECT_EQ(*behind, 0);
  map_inplace<int>(a, [&](int value) { return value == 0 ? 5 : *behind++; });
  EXPECT_EQ(a.to_vector<int>(), Ints(100, 5));
}

}  // namespace
}  // namespace ingot::test
