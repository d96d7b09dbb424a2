// Views of masked arrays, writes through them, and host loops over them.
#include <stdexcept>
#include <thread>

#include "support/masked.hpp"

namespace ingot::test {
namespace {

using MaybeInt = std::optional<int>;

TEST(MaskedViews, CarryTheMask) {
  const MaskedArray m = gappy({1, gone, 3});
  expect_all_masked({{view::tile(m, {2}), {1, gone, 3, 1, gone, 3}},
                     {view::roll(m, {1}), {3, 1, gone}},
                     {view::shift(m, {1}), {gone, 1, gone}},
                     {view::window(m, {1}, {3}, 8), {gone, 3, 8}},
                     {view::shift(m.data(), {-1}, masked), {99, 3, gone}}});
}

TEST(MaskedViews, ShareAMaskThatDoesNotExistYet) {
  const Array values = counting({2, 3}, complex64);
  const MaskedArray m = values;
  // Each is a view whose first element is m(0, 1).
  const std::vector<MaskedArray> views{m(_, slice(1, _)),
                                       m.T()(1),
                                       m.reshape({3, 2})(0, 1, ellipsis),
                                       ma::ravel(m)(1, ellipsis),
                                       ma::flip(m, 1)(0, 1, ellipsis),
                                       ma::rot90(m)(1),
                                       ma::diagonal(m, 1),
                                       ma::split(m, 3, 1)[1],
                                       ma::array_split(m, {1}, 1)[1],
                                       ma::squeeze(ma::expand_dims(m, 0))(0, 1, ellipsis),
                                       ma::moveaxis(m, 0, 1)(1),
                                       ma::swapaxes(m, 0, 1)(1),
                                       ma::real(m)(0, 1, ellipsis),
                                       ma::imag(m)(0, 1, ellipsis),
                                       ma::bitcast(m, float32)(0, 3, ellipsis),
                                       ma::bitcast(m, int64)(0, 1, ellipsis),
                                       view::roll(m, {0, -1}),
                                       view::tile(m, {1, 2})(0, 4, ellipsis),
                                       view::take(m, array({1, 1}), 1),
                                       view::select(m, real(values) > 0),
                                       view::shift(m, {0, -1}),
                                       view::window(m, {0, 1}, {3, 3})};
  const auto first = [](const MaskedArray& view) {
    MaskedArray element = view;
    while (element.ndim() > 0) element = element(0, ellipsis);
    return element;
  };
  const MaskedArray repeated = ma::broadcast_to(m, {2, 2, 3})(1, 0, 1, ellipsis);
  const MaskedArray sliding = ma::sliding_window_view(m, {1, 2})(0, 0, 0, 1, ellipsis);
  for (size_t index = 0; index < views.size(); ++index) {
    SCOPED_TRACE(index);
    first(views[index]) = masked;
    EXPECT_EQ(m.mask().to_vector<int>(), (std::vector{0, 1, 0, 0, 0, 0}));
    for (const MaskedArray& other : {views[(index + 1) % views.size()], repeated, sliding}) {
      EXPECT_FALSE(first(other).item<int>());
    }
    first(views[index]) = 1;
    EXPECT_TRUE(m(0, 1).item<int>());
  }
}

TEST(MaskedViews, AReshapeSharesTheMaskExactlyIfItSharesTheValues) {
  const MaskedArray m = counting({2, 2}).T();
  m.reshape(-1)(0) = masked;
  ma::ravel(m)(0) = masked;
  m.T().reshape(-1)(1) = masked;
  ma::ravel(m.T())(3) = masked;
  expect_masked(m, {0, 2, gone, gone});
}

TEST(MaskedViews, AValueUnmasksAndMaskedLeavesTheValue) {
  const MaskedArray m = gappy({gone, 1, 2, gone});
  m(slice(_, 2)) = gappy({5, gone}, float32, 6);
  m(slice(2, _)).assign(masked);
  expect_masked(m, {5, gone, gone, gone});
  m.mask() = false;
  expect_masked(m, {5, 6, 2, 99});
}

TEST(MaskedViews, AWriteReadsAllOfItsRightSideFirst) {
  MaskedArray m = gappy({1, gone, 3, 4});
  m(slice(1, _)) = m(slice(_, -1));
  expect_masked(m, {1, 1, gone, 3});
  const MaskedArray earlier = m + 0;
  m += ma::flip(m);
  expect_masked(m, {4, gone, gone, 4});
  expect_values(m.data(), {4, 1, 99, 4});
  m(m.mask()) = 0;
  expect_all_masked({{m, {4, 0, 0, 4}}, {earlier, {1, 1, gone, 3}}});
}

TEST(MaskedViews, ASubscriptIsACopyWhenNamedAndAReferenceWhenAssignedTo) {
  const MaskedArray m = counting({5});
  const Array rows = array({0, 0, 3});
  MaskedArray named = m(rows);
  named(0) = masked;
  named += 1;
  std::move(named) = 7;
  m(m == 1) = masked;
  m(rows) += gappy({5, 10, gone});
  expect_masked(m, {10, gone, 2, gone, 4});
  m(m > 3) *= 2;
  m(std::vector{1, 2, 1}) = gappy({gone, gone, 6});
  expect_masked(m, {20, 6, gone, gone, 8});
  expect_masked(m(m != 6), {20, 8});
}

TEST(MaskedViews, AnUpdateUnderAConditionDoesNotWait) {
  const MaskedArray m = gappy({1, gone, 3, 4});
  const MaskedArray repeated = gappy({1, 2});
  const int64_t before = stats().kernels;
  m(m.data() > 1) += 10;
  m(m > 13) %= 0;
  EXPECT_EQ(stats().kernels, before);
  expect_error_with<TypeError>([&] { m(m > 1) += 0.5; }, {"operator+=: "});
  // The repeats that are not chosen must not put the old value back.
  view::tile(repeated, {2})(array({true, false, false, false})) += 10;
  expect_all_masked({{m, {1, gone, 13, gone}}, {m.data(), {1, 99, 13, 14}}, {repeated, {11, 2}}});
}

TEST(MaskedViews, AMaskedIndexIsMaskedAndIgnoresWrites) {
  const MaskedArray m = gappy({10, gone, 12, 13, 14, 15}).reshape({2, 3});
  const MaskedArray columns = gappy({-1, gone, 1}, int8);
  expect_all_masked(
      {{m(_, columns), {12, gone, gone, 15, gone, 14}},
       {m(gappy({gone, 1, 1}, uint64), columns), {gone, gone, 14}},
       {ma::take(m.data(), columns), {15, gone, 99}},
       {ma::take(zeros({0}), gappy({gone})), {gone}},
       {ma::take_along_axis(m, columns(newaxis), 1), {12, gone, gone, 15, gone, 14}}});
  m(0, columns) = array({1, 2, 3});
  view::take(m(1), columns) = masked;
  expect_masked(m, {10, 3, 1, 13, gone, gone});
  for (const int index : {3, -4}) {
    expect_error_with<IndexError>(
        [&] {
          m(0, gappy({gone, index})).to_vector<int>();
        },
        {"out of range"});
  }
}

TEST(MaskedViews, AWindowIgnoresWritesOutsideAndStaysMaskedThere) {
  const MaskedArray m = gappy({gone, 2});
  MaskedArray wide = view::window(m, {-1}, {4});
  wide.assign(array({5, 6, 7, 8}));
  wide += gappy({1, 1, gone, 1});
  wide(0) = 3;
  expect_masked(wide, {gone, 7, gone, gone});
  expect_masked(m, {7, gone});
}

TEST(MaskedViews, AReadOnlyViewRefusesAMaskToo) {
  const MaskedArray m = gappy({1, gone});
  const MaskedArray repeated = ma::broadcast_to(m, {2, 2});
  expect_error_with<ValueError>([&] { repeated(0, 0) = masked; }, {"read-only"});
  expect_error_with<ValueError>([&] { repeated(0, 1) = 5; }, {"read-only"});
  expect_masked(m, {1, gone});
}

TEST(MaskedLoops, GiveOptionals) {
  const MaskedArray m = gappy({1, gone, 3, 4}).reshape({2, 2}).T();
  const std::vector<MaybeInt> expected{1, 3, gone, 4};
  const auto range = m.values<int>();
  EXPECT_EQ(std::vector(range.begin(), range.end()), expected);
  ma::for_each_indexed<int>(
      m, [&](MaybeInt value, Position at) { EXPECT_EQ(value, expected[2 * at[0] + at[1]]); });
  const MaskedArray halves =
      ma::map_values<int>(m, [](MaybeInt value) { return value.value_or(-1) / 2.0F; });
  EXPECT_EQ(halves.dtype(), float32);
  expect_masked(halves, {0.5, 1.5, -0.5, 2});
  expect_masked(ma::map_indexed<int>(
                    m, [](MaybeInt value, Position at) { return at[1] == 0 ? value : gone; }),
                {1, gone, gone, gone});
}

TEST(MaskedLoops, SeeWhatTheCallbackMasksAndUnmasks) {
  const MaskedArray m = counting({4});
  auto paused = std::next(m.values<int>().begin());
  EXPECT_EQ(*paused, 1);
  std::vector<MaybeInt> seen;
  ma::for_each<int>(m, [&](MaybeInt value) {
    seen.push_back(value);
    if (seen.size() == 1) m(slice(1, _)) = masked;
    if (seen.size() == 2) m(3) = 30;
  });
  EXPECT_EQ(seen, (std::vector<MaybeInt>{0, gone, gone, 30}));
  EXPECT_EQ(*paused, gone);
}

TEST(MaskedLoops, StoreEachResultBeforeTheNextRead) {
  const MaskedArray m = gappy({1});
  std::vector<MaybeInt> seen;
  ma::map_inplace<int>(view::tile(m, {4}), [&](MaybeInt value) {
    seen.push_back(value);
    return value ? gone : MaybeInt(seen.size());
  });
  EXPECT_EQ(seen, (std::vector<MaybeInt>{1, gone, 2, gone}));
  expect_masked(m, {4});
}

TEST(MaskedLoops, KeepTheValuesOfWhatTheyMaskAndTheirStoresWhenTheyThrow) {
  constexpr int size = 100;
  // A float cannot carry these values, and a double can.
  const auto check = [&]<class T>(T /*as*/) {
    const MaskedArray m = ma::masked_array(counting({size}, float64) + 0.1, arange(size) % 3 == 0);
    const auto flip_flags = [&](std::optional<T> value, Position at) -> std::optional<T> {
      if (at[0] == 50) {
        EXPECT_EQ(m(slice(_, 50)).count().item<int>(), 17);
        m(50) = -1;
      }
      if (at[0] == 80) throw std::runtime_error("stop");
      return value ? gone : std::optional<T>(7);
    };
    EXPECT_THROW(ma::map_inplace_indexed<T>(m, flip_flags), std::runtime_error);
    std::vector<double> values;
    std::vector<double> flags;
    for (int index = 0; index < size; ++index) {
      values.push_back(index < 80 && index % 3 == 0 ? 7 : index + 0.1);
      flags.push_back((index < 80) != (index % 3 == 0) ? 1 : 0);
    }
    values[50] = -1;
    expect_values(m.data(), values);
    expect_values(m.mask(), flags);
  };
  check(0.0F);
  check(0.0);
}

TEST(MaskedViews, ThreadsWriteDifferentElementsUnderConditions) {
  constexpr int threads = 4;
  constexpr int rounds = 200;
  const ma::MaskedArray m = ma::masked_where(counting({8}) == 7, zeros({8}, int32));
  {
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (int number = 0; number < threads; ++number) {
      running.emplace_back([&, number] {
        const Array mine = (counting({8}) % threads == number).eval();
        for (int round = 0; round < rounds; ++round) (m(mine) += 1, m.eval());
      });
    }
  }
  EXPECT_EQ(to_string(m), "[200 200 200 200 200 200 200 --]");
}

}  // namespace
}  // namespace ingot::test
