// Making arrays. The expected values are NumPy's.
#include <array>
#include <complex>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <limits>
#include <span>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

TEST(Creation, HostDataKeepsItsType) {
  EXPECT_EQ(array({1, 2}).dtype(), int32);
  EXPECT_EQ(array({1.F}).dtype(), float32);
  EXPECT_EQ(array({true, false}).dtype(), bool_);
  EXPECT_EQ(array({std::complex<double>(1, 2)}).dtype(), complex128);
  EXPECT_EQ(asarray(std::array<uint16_t, 2>{}).dtype(), uint16);
  expect_array(array({7}), {1}, {7});
  expect_array(array({{1, 2, 3}, {4, 5, 6}}), {2, 3}, {1, 2, 3, 4, 5, 6});
  expect_array(array({{1}, {2}}), {2, 1}, {1, 2});
  expect_array(array(std::vector<float>()), {0}, {});
}

TEST(Creation, HostDataConvertsAndTakesAShape) {
  const std::vector<double> values{1.5, -2.5, 300, 4};
  expect_array(array(values, int8), {4}, {1, -2, 127, 4});
  expect_array(array({{1.5, 2.5}, {3.5, 4.5}}, int16), {2, 2}, {1, 2, 3, 4});
  expect_array(array(std::span(values), {2, -1}), {2, 2}, values);
  EXPECT_EQ(array({1, 2}, float16).dtype(), float16);
}

TEST(Creation, HostDataIsCopiedAtTheCall) {
  std::vector<int> values{1, 2, 3};
  const Array a = array(values);
  values[0] = 9;
  expect_values(a, {1, 2, 3});
}

TEST(Creation, FillsEveryDtype) {
  Batch batch;
  for (const Dtype dtype : all_dtypes) {
    EXPECT_EQ(zeros({3}, dtype).dtype(), dtype);
    EXPECT_EQ(empty_like(ones({3}, dtype)).dtype(), dtype);
    batch.add(zeros({3}, dtype), {3}, {0, 0, 0});
    batch.add(ones_like(empty({3}, dtype)), {3}, {1, 1, 1});
  }
  batch.check();
}

TEST(Creation, FullTakesTheValuesDtypeAndBroadcasts) {
  EXPECT_EQ(full({2}, 1).dtype(), int64);
  EXPECT_EQ(full({2}, 1.F).dtype(), float32);
  EXPECT_EQ(full({2}, 1.0).dtype(), float64);
  EXPECT_EQ(full({2}, true).dtype(), bool_);
  EXPECT_EQ((full({}, 1.0) + ones({2}, float32)).dtype(), float64);
  Batch batch;
  batch.add(full({2, 2}, array({1, 2})), {2, 2}, {1, 2, 1, 2});
  batch.add(full({4}, 2.7, int32), {4}, {2, 2, 2, 2});
  batch.add(full_like(counting({2, 2}), 5.5), {2, 2}, {5, 5, 5, 5});
  batch.add(zeros_like(counting({2, 2})), {2, 2}, {0, 0, 0, 0});
  batch.check();
}

TEST(Creation, EmptyOutranksTheStandardLibrarys) {
  // Here in namespace ingot, `using namespace std` would leave the standard ones hidden.
  using std::empty, ingot::empty;
  EXPECT_EQ(empty({2, 3}).shape(), Shape({2, 3}));
}

TEST(Creation, TakesNoMemoryUntilStored) {
  const int64_t before = stats().bytes_in_use;
  const int64_t n = 1 << 20;
  const Array huge = zeros({n, n}) + full({n, n}, 2.0) * eye(n) + arange(n);
  EXPECT_LE(stats().bytes_in_use, before);
  expect_values(huge(5, slice(4, 7)).copy(), {4, 7, 6});
  expect_one_kernel({zeros({512, 512}) + eye(512) * linspace(0, 1, 512)});
}

TEST(Arange, CountsInIntegers) {
  EXPECT_EQ(arange(3).dtype(), int64);
  EXPECT_EQ(arange(3, uint8).dtype(), uint8);
  Batch batch;
  batch.add(arange(4), {4}, {0, 1, 2, 3});
  batch.add(arange(-2, 2), {4}, {-2, -1, 0, 1});
  batch.add(arange(1, 11, 3), {4}, {1, 4, 7, 10});
  batch.add(arange(5, -5, -3), {4}, {5, 2, -1, -4});
  batch.add(arange(254, 258, uint8), {4}, {254, 255, 0, 1});
  batch.add(arange(-3, 3, 1.5, int32), {4}, {-3, -1, 1, 3});
  batch.add(arange(0, 2, 0.5, int32), {4}, {0, 0, 0, 0});
  batch.add(arange(2, bool_), {2}, {0, 1});
  batch.add(arange(3, 3), {0}, {});
  batch.add(arange(-3), {0}, {});
  batch.add(arange(0, 5, -1), {0}, {});
  batch.check();
}

TEST(Arange, IsExactAtTheEndsOfTheIntegers) {
  constexpr int64_t top = std::numeric_limits<int64_t>::max();
  EXPECT_EQ(arange(top - 2, top).to_vector<int64_t>(), (std::vector{top - 2, top - 1}));
  EXPECT_EQ(arange(-top, top, top).to_vector<int64_t>(), (std::vector<int64_t>{-top, 0}));
  constexpr uint64_t last = std::numeric_limits<uint64_t>::max();
  EXPECT_EQ(arange(last, last - 2, -1, uint64).to_vector<uint64_t>(),
            (std::vector{last, last - 1}));
}

TEST(Arange, HasNumPysBits) {
  EXPECT_EQ(arange(3.0).dtype(), float64);
  EXPECT_EQ(arange(0, 1, 0.5F).dtype(), float64);
  Batch batch;
  batch.add(arange(1, 1.3, 0.1), {4}, {1, 1.1, 1.2000000000000002, 1.3000000000000003});
  batch.add(arange(0.7, -0.1, -0.2), {4},
            {0.7, 0.49999999999999994, 0.29999999999999993, 0.09999999999999987});
  batch.add(arange(0.1, 1.2, 0.3, float32), {4},
            {0.10000000149011612, 0.4000000059604645, 0.7000000476837158, 1});
  batch.add(arange(-1, 3, 1.000000001, float32), {4}, {-1, 1.000000082740371e-09, 1, 2});
  batch.add(arange(0.1, 1.2, 0.3, float16), {4},
            {0.0999755859375, 0.39990234375, 0.69970703125, 1});
  batch.add(arange(0.5, 4, complex64), {4}, {0.5, 1.5, 2.5, 3.5});
  batch.add(arange(0, 1, infinity), {1}, {0});
  batch.check();
}

TEST(Linspace, HasNumPysBits) {
  Batch batch;
  batch.add(linspace(0.1, 0.9, 7), {7},
            {0.1, 0.23333333333333334, 0.3666666666666667, 0.5, 0.6333333333333333,
             0.7666666666666666, 0.9});
  batch.add(linspace(1, -1.3, 7, float32), {7},
            {1, 0.6166666746139526, 0.23333333432674408, -0.15000000596046448, -0.5333333611488342,
             -0.9166666865348816, -1.2999999523162842});
  batch.add(linspace(-2, 2, 7, int32), {7}, {-2, -2, -1, 0, 0, 1, 2});
  batch.add(linspace(0, 1e-323, 7), {7}, {0, 0, 5e-324, 5e-324, 5e-324, 1e-323, 1e-323});
  batch.add(linspace(3, 5, 1), {1}, {3});
  batch.add(linspace(3, 5, 0), {0}, {});
  batch.add(logspace(-1, 2, 7), {7},
            {0.1, 0.31622776601683794, 1, 3.1622776601683795, 10, 31.622776601683793, 100}, 1e-15);
  batch.add(logspace(0, 6, 7), {7}, {1, 10, 100, 1000, 10000, 100000, 1000000});
  batch.add(logspace(0, 3, 7, int32), {7}, {1, 3, 10, 31, 100, 316, 1000});
  batch.check();
}

TEST(Linspace, MayLeaveOutItsEndOrBeComplex) {
  const Array line = linspace(std::complex(0.0, 1.0), 4, 2, {.endpoint = false});
  EXPECT_EQ(line.dtype(), complex128);
  Batch batch;
  batch.add(linspace(0, 1, 5, {.endpoint = false}), {5}, {0, 0.2, 0.4, 0.6000000000000001, 0.8});
  batch.add(linspace(-1e308, 1e308, 2, {.endpoint = false}), {2}, {-1e308, 0});
  batch.add(linspace(3, 9, 1, {.endpoint = false}), {1}, {3});
  batch.add(linspace(0, -3, 2, {.endpoint = false, .dtype = int8}), {2}, {0, -2});
  batch.add(logspace(0, 3, 3, {.endpoint = false}), {3}, {1, 10, 100}, 1e-15);
  batch.add(bitcast(line, float64), {4}, {0, 1, 2, 0.5});
  batch.check();
}

TEST(Creation, LikeFunctionsTakeADtype) {
  const Array a = counting({2, 1}).T();
  EXPECT_EQ(empty_like(a, bool_).dtype(), bool_);
  const Array joined =
      concatenate({zeros_like(a, float16), ones_like(a, float16), full_like(a, 2.5, float16)});
  EXPECT_EQ(joined.dtype(), float16);
  expect_array(joined, {3, 2}, {0, 0, 1, 1, 2.5, 2.5});
}

TEST(Creation, MeshgridInMatrixOrderSwapsNothing) {
  const std::vector<Array> grids = meshgrid({arange(2), arange(3)}, Indexing::ij);
  expect_array(grids[0] * 10 + grids[1], {2, 3}, {0, 1, 2, 10, 11, 12});
}

TEST(Creation, Eye) {
  EXPECT_EQ(eye(2).dtype(), float64);
  EXPECT_EQ(eye(2, bool_).dtype(), bool_);
  Batch batch;
  batch.add(eye(2), {2, 2}, {1, 0, 0, 1});
  batch.add(eye(2, 3, 1, int8), {2, 3}, {0, 1, 0, 0, 0, 1});
  batch.add(eye(3, 2, -1), {3, 2}, {0, 0, 1, 0, 0, 1});
  batch.add(eye(2, 3, std::numeric_limits<int64_t>::max()), {2, 3}, {0, 0, 0, 0, 0, 0});
  batch.add(eye(0), {0, 0}, {});
  batch.check();
}

TEST(Creation, MeshgridSwapsItsFirstTwoAxes) {
  const Array x = array({1, 2, 3});
  const std::vector<Array> grids = meshgrid({x, array({4.0, 5.0}), array({{6}, {7}})});
  ASSERT_EQ(grids.size(), 3U);
  EXPECT_EQ(grids[1].dtype(), float64);
  x.assign(0);
  Batch batch;
  batch.add(grids[0], {2, 3, 2}, {1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3});
  batch.add(grids[1], {2, 3, 2}, {4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5});
  batch.add(grids[2], {2, 3, 2}, {6, 7, 6, 7, 6, 7, 6, 7, 6, 7, 6, 7});
  batch.add(meshgrid({array({8, 9})})[0], {2}, {8, 9});
  batch.check();
  EXPECT_TRUE(meshgrid({}).empty());
}

TEST(Creation, RefusesBadShapes) {
  const int64_t big = int64_t{1} << 40;
  expect_error<ShapeError>(
      [&] {
        zeros({big, big});
      },
      "zeros: shape (1099511627776, 1099511627776) of float64 has too many elements");
  expect_error<ShapeError>([] { ones({2, -1}); }, "ones: shape (2, -1) has a negative extent");
  expect_error<ShapeError>([] { eye(-1); }, "eye: shape (-1, -1) has a negative extent");
  expect_error<ShapeError>([] { array({{1, 2}, {3}}); }, "array: rows have 2 and 1 elements");
  expect_error<ShapeError>(
      [] {
        array(std::vector{1, 2, 3}, {2, 2});
      },
      "array: shape (3,) cannot become (2, 2)");
  expect_error<ShapeError>(
      [] {
        full({3}, array({1, 2}));
      },
      "full: shape (3,) cannot be filled from shape (2,)");
  EXPECT_THROW(full({3}, 300, uint8), ValueError);
}

TEST(Creation, MeshgridTakesAtMostTwelveVectors) {
  const Array one = array({1});
  EXPECT_EQ(meshgrid(std::vector(12, one))[0].ndim(), 12);
  expect_error<ShapeError>(
      [&] { meshgrid(std::vector(13, one)); },
      "meshgrid: 13 vectors would give as many dimensions, and an array has at most 12");
}

TEST(Creation, RefusesANumberThatNamesNoDtype) {
  const Array a = array({1.0, 2.0});
  for (const int number : {15, 255}) {
    const auto none = static_cast<Dtype>(number);
    const auto expect_refusal = [&](const auto& call, Caller caller = Caller()) {
      expect_error<TypeError>(call, "no dtype has the number " + std::to_string(number), caller);
    };
    expect_refusal([&] { zeros({2}, none); });
    expect_refusal([&] { full({2}, 1, none); });
    expect_refusal([&] { array({1, 2}, none); });
    expect_refusal([&] { arange(3, none); });
    expect_refusal([&] { linspace(0, 1, 3, none); });
    expect_refusal([&] { eye(2, none); });
    expect_refusal([&] { random::uniform({2}, none); });
    expect_refusal([&] { random::integers(0, 5, {2}, none); });
    expect_refusal([&] { a.astype(none); });
    expect_refusal([&] { bitcast(a, none); });
    expect_refusal([&] { sum(a, _, {.dtype = none}); });
    expect_refusal([&] { max(a, _, {.dtype = none}); });
    expect_refusal([&] { result_type(none, none); });
    expect_refusal([&] { to_string(none); });
  }
}

TEST(Arange, RefusesBadArguments) {
  expect_error<ValueError>([] { arange(0, 5, 0); }, "arange: the step is zero");
  expect_error<ValueError>([] { arange(not_a_number); }, "arange: the length is not a number");
  expect_error<ShapeError>([] { arange(infinity); }, "arange: the range has too many elements");
  expect_error<ValueError>([] { arange(-1, 5, uint8); }, "arange: -1 is out of range for uint8");
  expect_error<TypeError>([] { arange(3, bool_); }, "arange: bool cannot count 3 elements");
  expect_error<ValueError>([] { linspace(0, 1, -1); }, "linspace: the count -1 is negative");
}

}  // namespace
}  // namespace ingot::test
