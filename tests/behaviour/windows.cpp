// view::shift and view::window: lasting views that may reach outside their parent.
#include <limits>
#include <random>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

TEST(Windows, ReadTheFillOutsideTheParent) {
  constexpr int64_t far = std::numeric_limits<int64_t>::max();
  const Array a = counting({2, 3}) + 1;
  Batch batch;
  batch.add(view::shift(a, {1}), {2, 3}, {0, 0, 0, 1, 2, 3});
  batch.add(view::shift(a, {0, -2}, 9), {2, 3}, {3, 9, 9, 6, 9, 9});
  batch.add(view::shift(a, {-far - 1, far}, 7), {2, 3}, {7, 7, 7, 7, 7, 7});
  batch.add(view::window(a.T(), {2, -1}, {2, 4}, a(0, 1)), {2, 4}, {2, 3, 6, 2, 2, 2, 2, 2});
  batch.add(view::window(a, {far, -far}, {1, 2}, 7), {1, 2}, {7, 7});
  batch.add(view::window(a, {1, 1}, {1, 2}), {1, 2}, {5, 6});
  batch.add(view::window(a, {1, 1}, {0, 5}), {0, 5}, {});
  batch.add(view::window(zeros({0}), {-1}, {2}, 4), {2}, {4, 4});
  batch.add(view::shift(a(1, 1), {}), {}, {5});
  batch.check();
}

TEST(Windows, MayBeVastAlongOneAxisOfAParentThatIsVastAlongAnother) {
  constexpr int64_t vast = int64_t{1} << 40;
  const Array column = view::window(broadcast_to(array({5}), {1, vast}), {-1, 3}, {vast, 1}, 2);
  expect_values(column(slice(_, 3)), {2, 5, 2});
}

TEST(Windows, SeeLaterWritesToTheParentButNotToTheFill) {
  const Array a = counting({3});
  const Array fill = array({8});
  const Array shifted = view::shift(a, {1}, fill);
  a(0) = 5;
  fill(0) = 9;
  expect_values(shifted, {8, 5, 1});
}

TEST(Windows, IgnoreWritesOutside) {
  const Array a = counting({4});
  Array wide = view::window(a, {-2}, {8}, -1);
  wide.assign(arange(10, 18));
  expect_values(a, {12, 13, 14, 15});
  wide(0) = 50;
  wide(2) = 20;
  wide += 1;
  wide(wide < 15) = 0;
  expect_values(wide, {-1, -1, 21, 0, 15, 16, -1, -1});
  wide(array({7, 5, 0, 5, 6})) = array({1, 2, 3, 4, 5});
  add_at(wide, array({0, 2, 2, 7}), array({100, 1, 2, 100}));
  add_at(wide, array({1, 3}), 1);
  expect_values(a, {24, 1, 15, 4});
}

TEST(Windows, AShiftIsReadBeforeItsParentIsWritten) {
  const Array a = counting({5}) + 1;
  a.assign(view::shift(a, {2}));
  expect_values(a, {0, 0, 1, 2, 3});
  view::shift(a, {-1}).assign(a);
  expect_values(a, {0, 0, 0, 1, 2});
}

TEST(Windows, NestAndKeepEachFill) {
  const Array a = counting({3}) + 1;
  const Array twice = view::window(view::shift(a, {1}, 7), {-1}, {5}, 8);
  const Array tiled = view::tile(flip(twice), {2});
  expect_values(tiled, {8, 2, 1, 7, 8, 8, 2, 1, 7, 8});
  tiled.assign(arange(10));
  expect_values(a, {7, 6, 3});
  EXPECT_EQ(tiled(3).item<int>(), 7);
  EXPECT_EQ(tiled(4).item<int>(), 8);
}

TEST(Windows, ShowThePartsOfTheirFill) {
  using Complex = std::complex<float>;
  const Array z = array({Complex(1, 2), Complex(3, 4)});
  const Array shifted = view::shift(z, {1}, Complex(5, 6));
  imag(shifted) = array({8, 9});
  expect_values(bitcast(shifted, float32), {5, 6, 1, 9});
  EXPECT_EQ(imag(shifted)(0).item<int>(), 6);
  expect_values(bitcast(view::shift(array({0, 1}, uint8), {1}, 2), bool_), {1, 0});
}

TEST(Windows, HostLoopsReadTheFillAndStoreOnlyInside) {
  for (const int size : {3, 40}) {
    const Array a = counting({size});
    std::vector<int> seen;
    map_inplace<int>(view::window(a, {-2}, {size + 4}, -1), [&](int value) {
      seen.push_back(value);
      return value + 100;
    });
    std::vector<int> expected = count_to(size);
    expected.insert(expected.begin(), {-1, -1});
    expected.insert(expected.end(), {-1, -1});
    EXPECT_EQ(seen, expected);
    EXPECT_EQ(a.to_vector<int>(), (arange(size) + 100).to_vector<int>());
  }
}

TEST(Windows, FuseIntoAStencil) {
  const Array u = empty({512, 512}, float32).eval();
  expect_one_kernel({view::shift(u, {1}) + view::shift(u, {-1}) + view::shift(u, {0, 1}, 2)});
}

TEST(Windows, RefuseWhatDoesNotFit) {
  const Array a = counting({2, 3}, uint8);
  expect_error<ValueError>(
      [&] {
        view::shift(a, {1, 1, 1});
      },
      "view::shift: shape (2, 3) has too few axes for shifts (1, 1, 1)");
  expect_error<ValueError>(
      [&] {
        view::window(a, {1}, {2, 2});
      },
      "view::window: shape (2, 3) needs a start and an extent for each axis, not (1,) and (2, 2)");
  expect_error_with<ShapeError>([&] { view::window(a, {0, 0}, {2, -1}); }, {"view::window"});
  expect_error_with<ShapeError>([&] { view::shift(a, {1}, a); }, {"view::shift"});
  expect_error_with<ValueError>([&] { view::shift(a, {1}, -1); }, {"view::shift", "out of range"});
  expect_error_with<ValueError>(
      [&] {
        view::shift(broadcast_to(a, {2, 3}), {1}) = 1;
      },
      {"read-only"});
}

TEST(LargeWindows, TheLastWriterInsideWins) {
  constexpr int size = 1 << 21;
  const Array a = zeros({size}, int32);
  view::tile(view::shift(a, {5}), {2}).assign(arange(2 * size));
  EXPECT_TRUE(array_equal(a(slice(_, -5)), arange(size + 5, 2 * size)));
  view::shift(a, {5})(array({0, 5, 4, 5})) = array({1, 2, 3, 4});
  expect_values(a(array({0, 1, -1})), {4, size + 6, 0});
}

/// A matrix view, and for each element its position in the parent, or its fill if that is negative.
struct NestedView {
  /// `source` gives a row and a column of this view for those of the `next`.
  template <class Source>
  void become(const Array& next, int fill, Source source) {
    std::vector<int> moved;
    for (int row = 0; row < next.shape(0); ++row) {
      for (int column = 0; column < next.shape(1); ++column) {
        const auto [i, j] = source(row, column);
        const bool is_inside = i >= 0 && i < view.shape(0) && j >= 0 && j < view.shape(1);
        moved.push_back(is_inside ? cells[i * view.shape(1) + j] : fill);
      }
    }
    view = next;
    cells = moved;
  }

  void nest(const std::function<int(int)>& below) {
    const auto rows = static_cast<int>(view.shape(0));
    const int down = below(5) - 2;
    const int across = below(5) - 2;
    const int fill = -1 - below(9);
    switch (below(5)) {
      case 0:
        return become(view::shift(view, {down, across}, fill), fill,
                      [=](int i, int j) { return std::pair(i - down, j - across); });
      case 1:
        return become(view::window(view, {down, across}, {1 + below(9), 1 + below(9)}, fill), fill,
                      [=](int i, int j) { return std::pair(i + down, j + across); });
      case 2:
        return become(view::tile(view, {2, 1}), fill,
                      [=](int i, int j) { return std::pair(i % rows, j); });
      case 3:
        return become(flip(view, 0), fill,
                      [=](int i, int j) { return std::pair(rows - 1 - i, j); });
      default: return become(view.T(), fill, [](int i, int j) { return std::pair(j, i); });
    }
  }

  Array view;
  std::vector<int> cells;
};

using LargeNestedWindows = testing::TestWithParam<int>;

TEST_P(LargeNestedWindows, ReadAndWriteAsPlainLoopsDo) {
  std::mt19937 engine(GetParam());
  const auto below = [&](int limit) { return static_cast<int>(engine() % limit); };
  const Array parent = counting({6, 7});
  std::vector<int> expected = count_to(42);
  NestedView nested{parent, expected};
  for (int step = 0; step < 5; ++step) {
    nested.nest(below);
    const Array& view = nested.view;
    const Array values = counting(view.shape()) + 100 * step;
    const int write = below(4);
    if (write == 0) view.assign(values);
    if (write == 1) view(values % 3 == 0) = 7;
    if (write == 2) add_at(view, arange(view.shape(0)), values);
    if (write == 3) map_inplace<int>(view, [](int value) { return value + 1; });
    int value = 100 * step;
    for (const int cell : nested.cells) {
      if (cell >= 0) {
        const int old = expected[cell];
        expected[cell] = std::array{value, value % 3 == 0 ? 7 : old, old + value, old + 1}[write];
      }
      ++value;
    }
    std::vector<int> shown;
    for (const int cell : nested.cells) shown.push_back(cell < 0 ? cell : expected[cell]);
    ASSERT_EQ(view.to_vector<int>(), shown) << "step " << step << ", write " << write;
    ASSERT_EQ(parent.to_vector<int>(), expected) << "step " << step << ", write " << write;
  }
}

INSTANTIATE_TEST_SUITE_P(LargeSeeds, LargeNestedWindows, testing::Range(0, 40));

}  // namespace
}  // namespace ingot::test
