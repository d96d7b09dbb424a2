// Basic indexing and the other strided views. The expected values are NumPy's.
#include <complex>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <limits>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

constexpr int64_t most_negative = std::numeric_limits<int64_t>::min();
constexpr int64_t most_positive = std::numeric_limits<int64_t>::max();

/// Whether zeroing `view` changes `parent`, which counts upwards.
bool writes_through(const Array& parent, const Array& view) {
  const std::vector<double> before = parent.to_vector<double>();
  view.assign(0);
  return parent.to_vector<double>() != before;
}

TEST(BasicIndexing, SlicesFollowPython) {
  const Array a = counting({6});
  Batch batch;
  batch.add(a(slice(1, -1)), {4}, {1, 2, 3, 4});
  batch.add(a(slice(_, _, 2)), {3}, {0, 2, 4});
  batch.add(a(slice(_, _, -1)), {6}, {5, 4, 3, 2, 1, 0});
  batch.add(a(slice(4, 0, -3)), {2}, {4, 1});
  batch.add(a(slice(-2, _, -2)), {3}, {4, 2, 0});
  batch.add(a(slice(-100, 100, 4)), {2}, {0, 4});
  batch.add(a(slice(100, -100, -4)), {2}, {5, 1});
  batch.add(a(slice(_, -1, -1)), {0}, {});
  batch.add(a(slice(4, 2)), {0}, {});
  batch.add(a(slice(most_negative, most_positive, most_positive)), {1}, {0});
  batch.add(a(slice(most_positive, most_negative, most_negative)), {1}, {5});
  batch.add(a(slice(1, _))(slice(_, _, -2))(slice(1, _)), {2}, {3, 1});
  batch.add(zeros({0})(slice(_, _, -1)), {0}, {});
  batch.check();
}

TEST(BasicIndexing, IntegersNewAxesAndEllipsis) {
  const Array a = counting({2, 3, 4});
  Batch batch;
  batch.add(a(1, -1, 2U), {}, {22});
  batch.add(a[1][2], {4}, {20, 21, 22, 23});
  batch.add(a(ellipsis, 1), {2, 3}, {1, 5, 9, 13, 17, 21});
  batch.add(a(1, ellipsis, slice(_, _, -3)), {3, 2}, {15, 12, 19, 16, 23, 20});
  batch.add(a(newaxis, _, 0, newaxis, slice(1, 3)), {1, 2, 1, 2}, {1, 2, 13, 14});
  batch.add(a(0, 1, 2, ellipsis, newaxis), {1}, {6});
  batch.add(a(0, 1, 2)(), {}, {6});
  batch.check();
}

TEST(BasicIndexing, RefusesBadIndices) {
  const Array a = counting({2, 3});
  expect_error<IndexError>([&] { a(0, 3); }, "index: 3 is out of range for axis 1 of shape (2, 3)");
  expect_error<IndexError>([&] { a(-3); }, "index: -3 is out of range for axis 0 of shape (2, 3)");
  expect_error<IndexError>([&] { a(0, _, 0); }, "index: shape (2, 3) has too few axes to index 3");
  expect_error<IndexError>([&] { a(ellipsis, ellipsis); },
                           "index: there is more than one ellipsis");
  expect_error<ValueError>([&] { a(slice(_, _, 0)); }, "index: a slice's step is zero");
  EXPECT_THROW(a(~uint64_t{0}), IndexError);
  expect_error<IndexError>(
      [] {
        Shape{2, 3}[-3];
      },
      "shape: axis -3 is out of range for shape (2, 3)");
  EXPECT_THROW(zeros(std::vector(12, 1))(newaxis), ShapeError);
}

TEST(Views, PermuteAxes) {
  const Array a = counting({2, 3, 2});
  Batch batch;
  batch.add(a.T(), {2, 3, 2}, {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11});
  batch.add(transpose(a, {1, -1, 0}), {3, 2, 2}, {0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11});
  batch.add(swapaxes(a, 0, -2), {3, 2, 2}, {0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11});
  batch.add(moveaxis(a, 0, -1), {3, 2, 2}, {0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11});
  batch.add(moveaxis(a, 2, 0), {2, 2, 3}, {0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11});
  batch.add(flip(a), {2, 3, 2}, {11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0});
  batch.add(flip(a, {0, -1}), {2, 3, 2}, {7, 6, 9, 8, 11, 10, 1, 0, 3, 2, 5, 4});
  batch.add(rot90(a), {3, 2, 2}, {4, 5, 10, 11, 2, 3, 8, 9, 0, 1, 6, 7});
  batch.add(rot90(a, 2), {2, 3, 2}, {10, 11, 8, 9, 6, 7, 4, 5, 2, 3, 0, 1});
  batch.add(rot90(a, -1), {3, 2, 2}, {6, 7, 0, 1, 8, 9, 2, 3, 10, 11, 4, 5});
  batch.add(rot90(a, 4), {2, 3, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  batch.check();
}

TEST(Views, AddAndDropAxes) {
  const Array a = zeros({1, 3, 1});
  EXPECT_EQ(squeeze(a).shape(), Shape({3}));
  EXPECT_EQ(squeeze(a, -1).shape(), Shape({1, 3}));
  EXPECT_EQ(expand_dims(a, 2).shape(), Shape({1, 3, 1, 1}));
  EXPECT_EQ(expand_dims(a, -4).shape(), Shape({1, 1, 3, 1}));
  EXPECT_EQ(zeros({0, 4}).reshape({2, -1, 2}).shape(), Shape({2, 0, 2}));
  EXPECT_EQ(zeros({1, 1}).reshape({}).shape(), Shape());
  EXPECT_EQ(ravel(zeros({})).shape(), Shape({1}));
}

TEST(Views, Diagonals) {
  const Array a = counting({3, 4});
  const Array b = counting({2, 3, 2});
  Batch batch;
  batch.add(diagonal(a), {3}, {0, 5, 10});
  batch.add(diagonal(a, 2), {2}, {2, 7});
  batch.add(diagonal(a, -1), {2}, {4, 9});
  batch.add(diagonal(a, most_negative), {0}, {});
  batch.add(diagonal(b, 1, -1, 1), {2, 2}, {2, 5, 8, 11});
  batch.check();
  diagonal(a).assign(-1);
  expect_values(a, {-1, 1, 2, 3, 4, -1, 6, 7, 8, 9, -1, 11});
}

TEST(Views, ReshapeIsAViewExactlyWhereNumPysIs) {
  const auto is_view = [](const auto& make) {
    const Array a = counting({4, 6});
    return writes_through(a, make(a));
  };
  EXPECT_TRUE(is_view([](const Array& a) { return a.reshape({2, -1, 3}); }));
  EXPECT_TRUE(is_view([](const Array& a) { return a(_, slice(_, _, 2)).reshape(-1); }));
  EXPECT_TRUE(is_view([](const Array& a) { return a.T().reshape({2, 3, 4}); }));
  EXPECT_TRUE(is_view([](const Array& a) { return flip(a).reshape({3, 8}); }));
  EXPECT_TRUE(is_view([](const Array& a) { return ravel(a(slice(1, 3))); }));
  EXPECT_FALSE(is_view([](const Array& a) { return a.T().reshape(-1); }));
  EXPECT_FALSE(is_view([](const Array& a) { return a(_, slice(_, 4)).reshape({2, 8}); }));
  EXPECT_FALSE(is_view([](const Array& a) { return ravel(a(_, slice(_, _, 2))); }));
  expect_array(counting({2, 3}).T().reshape({2, 3}), {2, 3}, {0, 3, 1, 4, 2, 5});
}

TEST(Views, WriteThroughAtAnyDepth) {
  const Array a = counting({3, 4});
  const Array deep = flip(rot90(a(slice(1, _))), 0).reshape({2, 2, 2})(ellipsis, 1);
  deep.assign(array({{-1, -2}, {-3, -4}}));
  expect_array(a, {3, 4}, {0, 1, 2, 3, 4, 5, 6, 7, -1, -2, -3, -4});
  a(2, 0) = 50;
  EXPECT_EQ(deep(0, 0).item<int>(), 50);
}

TEST(Views, Split) {
  const Array a = counting({2, 6});
  const std::vector<Array> thirds = split(a, 3, -1);
  ASSERT_EQ(thirds.size(), 3U);
  expect_array(thirds[1], {2, 2}, {2, 3, 8, 9});
  const std::vector<Array> parts = split(a(0), {2, -1, 9});
  ASSERT_EQ(parts.size(), 4U);
  expect_values(parts[1], {2, 3, 4});
  expect_values(parts[3], {});
  EXPECT_EQ(split(a, {1}).size(), 2U);
  EXPECT_EQ(split(a, std::vector<size_t>{1, 2}, 1).size(), 3U);
  EXPECT_TRUE(writes_through(a, thirds[2]));
}

TEST(Views, PartsOfComplexNumbersWriteThrough) {
  using Complex = std::complex<float>;
  const Array z = array({Complex(1, 2), Complex(3, 4), Complex(5, 6)});
  EXPECT_EQ(real(z).dtype(), float32);
  const Array before = imag(z) * 2;
  imag(flip(z))(slice(_, 2)) = array({-1.F, -2.F});
  real(z) += 10;
  EXPECT_EQ(z.to_vector<Complex>(), (std::vector<Complex>{{11, 2}, {13, -2}, {15, -1}}));
  expect_values(before, {4, 8, 12});
  expect_values(imag(z * Complex(0, 1)), {11, 13, 15});
  expect_values(imag(Array(Complex(1, 2))), {2});
}

TEST(Views, PartsOfRealNumbers) {
  const Array a = counting({3});
  expect_values(imag(a), {0, 0, 0});
  EXPECT_EQ(imag(a).dtype(), int32);
  EXPECT_THROW(imag(a).assign(1), ValueError);
  EXPECT_TRUE(writes_through(a, real(a)));
}

TEST(Views, BitcastShowsTheSameBytes) {
  const Array a = array({{1.F, -2.F}, {0.F, 0.5F}});
  Batch batch;
  batch.add(bitcast(a.T(), int32), {2, 2}, {1065353216, 0, -1073741824, 1056964608});
  batch.add(bitcast(flip(a, 0), uint16), {2, 4}, {0, 0, 0, 16128, 0, 16256, 0, 49152});
  batch.add(bitcast(a + 0, float64), {2, 1}, {-2.000000473111868, 3.0517578125e-05});
  batch.add(bitcast(zeros({0, 4}, uint8), int16), {0, 2}, {});
  batch.check();
  bitcast(a, uint8)(0, 3) |= 0x80;
  bitcast(a, int64)(1) = 0;
  expect_values(a, {-1, -2, 0, 0});
}

TEST(Views, BroadcastsAndWindowsAreReadOnly) {
  const Array a = counting({2, 3});
  const Array wide = broadcast_to(a(_, newaxis, slice(_, 1)), {2, 2, 2});
  const Array windows = sliding_window_view(a, {2, 2});
  a(0, 0) = 9;
  expect_array(wide, {2, 2, 2}, {9, 9, 9, 9, 3, 3, 3, 3});
  expect_array(windows, {1, 2, 2, 2}, {9, 1, 3, 4, 1, 2, 4, 5});
  EXPECT_THROW(wide.assign(0), ValueError);
  EXPECT_THROW(windows(0, 0) += 1, ValueError);
  EXPECT_THROW(wide(std::vector{0}) = 1, ValueError);
  EXPECT_THROW(wide(wide > 0) = 1, ValueError);
  EXPECT_THROW(view::roll(wide, {1}).assign(1), ValueError);
  EXPECT_THROW(bitcast(wide, float32).assign(1), ValueError);
  EXPECT_FALSE(writes_through(a, wide.copy()));
}

TEST(Views, RefuseBadArguments) {
  const Array a = counting({2, 3});
  expect_error<ShapeError>(
      [&] {
        a.reshape({4, -1});
      },
      "reshape: shape (2, 3) cannot become (4, -1)");
  expect_error<ShapeError>([&] { a.reshape(5); }, "reshape: shape (2, 3) cannot become (5,)");
  expect_error<ShapeError>(
      [] {
        zeros({0}).reshape({0, -1});
      },
      "reshape: shape (0,) cannot become (0, -1)");
  expect_error<ShapeError>(
      [&] {
        a.reshape({-1, -1});
      },
      "reshape: shape (-1, -1) may have one -1 and no other negative extent");
  expect_error<ValueError>([&] { transpose(a, {1}); },
                           "transpose: shape (2, 3) needs 2 axes, not (1,)");
  expect_error<ValueError>(
      [&] {
        transpose(a, {1, 1});
      },
      "transpose: axis 1 of shape (2, 3) is repeated");
  expect_error<IndexError>([&] { moveaxis(a, 0, 2); },
                           "moveaxis: axis 2 is out of range for shape (2, 3)");
  expect_error<IndexError>([&] { expand_dims(a, 3); },
                           "expand_dims: new axis 3 is out of range for shape (2, 3)");
  expect_error<ShapeError>([&] { squeeze(a, 1); }, "squeeze: axis 1 of shape (2, 3) is not 1");
  expect_error<ShapeError>([&] { rot90(a(0)); }, "rot90: shape (3,) is not at least 2-dimensional");
  expect_error<ValueError>([&] { diagonal(a, 0, 1, -1); },
                           "diagonal: axis 1 of shape (2, 3) is repeated");
  expect_error<ValueError>([&] { split(a, 2, 1); },
                           "split: axis 1 of shape (2, 3) has no 2 equal parts");
  expect_error<ValueError>([&] { split(a, 0); },
                           "split: axis 0 of shape (2, 3) has no 0 equal parts");
  expect_error<ShapeError>([&] { broadcast_to(a, {3}); },
                           "broadcast_to: shape (2, 3) does not broadcast to (3,)");
  expect_error<ShapeError>(
      [&] {
        sliding_window_view(a, {3, 1});
      },
      "sliding_window_view: shape (2, 3) has no window of shape (3, 1)");
  expect_error<ValueError>(
      [&] { bitcast(a, int64); },
      "bitcast: int32 of shape (2, 3) needs contiguous, aligned rows of whole int64 items");
  EXPECT_THROW(bitcast(a.T(), uint8), ValueError);
  EXPECT_THROW(bitcast(a(0, slice(1, _)), int64), ValueError);
  EXPECT_THROW(bitcast(a(0, 0), uint8), ValueError);
}

TEST(Views, NameTheOperationThatAddsAThirteenthDimension) {
  const Array a = zeros(std::vector(12, 1));
  const auto message = [&](const std::string& operation, int dimensions) {
    return operation + ": shape " + to_string(a.shape()) + " would give " +
           std::to_string(dimensions) + " dimensions, and an array has at most 12";
  };
  expect_error<ShapeError>([&] { a(newaxis); }, message("index", 13));
  expect_error<ShapeError>([&] { a(zeros({1, 1}, int32)); }, message("index", 13));
  expect_error<ShapeError>([&] { expand_dims(a, 0); }, message("expand_dims", 13));
  expect_error<ShapeError>([&] { stack({a, a}); }, message("stack", 13));
  expect_error<ShapeError>([&] { sliding_window_view(a, a.shape()); },
                           message("sliding_window_view", 24));
  EXPECT_EQ(a(newaxis, 0).ndim(), 12);
}

}  // namespace
}  // namespace ingot::test
