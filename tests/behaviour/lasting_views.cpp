// view::tile, roll, take and select: selections that stay tied to their parent.
#include <complex>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

TEST(TileView, EveryRepeatIsTheSameElement) {
  const Array a = counting({3});
  const Array v = view::tile(a, {2});
  expect_array(v, {6}, {0, 1, 2, 0, 1, 2});
  v(0) = 100;
  EXPECT_EQ(v(3).item<int>(), 100);
  v(3) = 200;
  EXPECT_EQ(a(0).item<int>(), 200);
  a(2) = -1;
  expect_values(v, {200, 1, -1, 200, 1, -1});
}

TEST(TileView, TheLastWriteInRowMajorOrderWins) {
  const Array a = counting({3});
  Array v = view::tile(a, {2});
  v.assign(arange(10, 16));
  expect_values(a, {13, 14, 15});
  flip(v) = arange(10, 16);
  expect_values(a, {15, 14, 13});
  v += 1;
  expect_values(a, {16, 15, 14});
  view::tile(a, {5000}).assign(arange(15000));
  expect_values(a, {14997, 14998, 14999});
}

TEST(TileView, AMaskedWriteIsNotUndoneByALaterRepeat) {
  const Array a = counting({3});
  view::tile(a, {2})(arange(6) == 1) = 50;
  expect_values(a, {0, 50, 2});
}

TEST(LastingViews, TakeOneValueThroughAMaskWithoutWaiting) {
  const Array a = counting({2, 3});
  const Array tiled = view::tile(a, {2, 1});
  const Array rolled = view::roll(a, {0, 1});
  const Array rows = array({false, true, false, false});
  const std::int64_t syncs = stats().syncs;
  tiled(rows) += 10;
  rolled(rolled < 2) = array({-1});
  tiled(tiled > 100) = 7;
  tiled(tiled > 100) %= 0;
  tiled(slice(0, 0))(tiled(slice(0, 0)) > 0) = 7;
  a.eval();
  EXPECT_EQ(stats().syncs, syncs);
  expect_values(a, {-1, -1, 2, 13, 14, 15});
}

TEST(TileView, NeverStoresTheRepeats) {
  const Array a = counting({2, 3});
  const int64_t before = stats().bytes_in_use;
  const Array v = view::tile(a, {1 << 16, 1 << 16}).eval();
  v(-1, -1) = 50;
  expect_values(v(1001, slice(2999, 3002)), {50, 3, 4});
  EXPECT_LT(stats().bytes_in_use - before, 1 << 20);
  expect_one_kernel({view::tile(a, {100, 100}).T() * 2});
}

TEST(RollView, ShiftsWrapRound) {
  const Array a = arange(5);
  Batch batch;
  batch.add(view::roll(a, {1}), {5}, {4, 0, 1, 2, 3});
  for (const int shift : {2, 7, -3}) batch.add(view::roll(a, {shift}), {5}, {3, 4, 0, 1, 2});
  batch.add(view::roll(counting({2, 3}), {1}), {2, 3}, {3, 4, 5, 0, 1, 2});
  batch.add(view::roll(counting({2, 3}), {0, -1}), {2, 3}, {1, 2, 0, 4, 5, 3});
  batch.add(view::roll(counting({2, 3}), {}), {2, 3}, {0, 1, 2, 3, 4, 5});
  batch.add(view::roll(zeros({0}), {1}), {0}, {});
  batch.check();
}

TEST(RollView, AssignedToItsParentRotatesIt) {
  const Array a = counting({5});
  const Array v = view::roll(a, {1});
  a.assign(v);
  expect_values(a, {4, 0, 1, 2, 3});
  expect_values(v, {3, 4, 0, 1, 2});
  v.assign(a);
  expect_values(a, {0, 1, 2, 3, 4});
}

TEST(TakeView, FollowsItsParentButNotItsIndices) {
  const Array a = counting({2, 3});
  const Array columns = array({-1, 0});
  const Array v = view::take(a, columns, 1);
  columns.assign(1);
  a(0, 2) = 20;
  expect_array(v, {2, 2}, {20, 0, 5, 3});
  v.T()(1) = array({-1, -2});
  expect_values(a, {-1, 1, 20, -2, 4, 5});
}

TEST(SelectView, FollowsItsParentButNotItsMask) {
  const Array a = counting({2, 3});
  Array v = view::select(a, a % 2 == 1);
  v *= 2;
  expect_values(a, {0, 2, 2, 6, 4, 10});
  a(1) = 7;
  expect_array(v, {3}, {2, 7, 7});
  expect_array(view::select(a, array({true, false})), {1, 3}, {0, 2, 2});
  expect_array(view::select(a, a < 0), {0}, {});
}

TEST(LastingViews, NestWithEachOtherAndWithStridedViews) {
  const Array a = counting({3, 4});
  const Array rolled = view::roll(a(slice(_, _, -1), slice(1, _)).T(), {1, 2});
  const Array v = view::take(view::tile(rolled, {2, 1})(slice(2, 5)).T(), array({2, 0}));
  expect_array(v, {2, 3}, {10, 11, 9, 6, 7, 5});
  v(_, slice(1, _)) = array({{-1, -2}, {-3, -4}});
  v(std::vector{1}, 0) += 100;
  add_at(v, array({0, 0}), 1000);
  expect_array(a, {3, 4}, {0, 1, 2, 3, 4, -4, 106, -3, 8, 1998, 2010, 1999});
}

TEST(LastingViews, HaveWritableComplexParts) {
  using Complex = std::complex<double>;
  const Array z = array({Complex(1, 2), Complex(3, 4), Complex(5, 6)});
  const Array v = view::roll(z, {1})(slice(_, 2));
  expect_values(real(v), {5, 1});
  imag(v) = array({-1.0, -2.0});
  EXPECT_EQ(z.to_vector<Complex>(), (std::vector<Complex>{{1, -2}, {3, 4}, {5, -1}}));
}

TEST(LastingViews, RefuseBadArguments) {
  const Array a = counting({3});
  expect_error<ValueError>(
      [&] { view::tile(a, {0}); },
      "view::tile: shape (3,) needs one positive count for each axis, not (0,)");
  expect_error<ValueError>(
      [&] {
        view::tile(a, {2, 2});
      },
      "view::tile: shape (3,) needs one positive count for each axis, not (2, 2)");
  expect_error<ValueError>([] { view::tile(zeros({0}), {2}); }, "view::tile: shape (0,) is empty");
  expect_error<ValueError>(
      [&] {
        view::roll(a, {1, 1});
      },
      "view::roll: shape (3,) has too few axes for shifts (1, 1)");
  expect_error<IndexError>([&] { view::take(a, a, 1); },
                           "view::take: axis 1 is out of range for shape (3,)");
  expect_error<TypeError>([&] { view::select(a, a); },
                          "view::select: the mask must be bool, not int32");
  expect_error<ShapeError>(
      [&] { view::select(a, ones({2}, bool_)); },
      "view::select: shape (3,) does not match a mask of shape (2,) at axis 0");
  EXPECT_THROW(view::take(a, array({3})).to_vector<int>(), IndexError);
}

}  // namespace
}  // namespace ingot::test
