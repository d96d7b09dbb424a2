// Reductions, against plain loops, NumPy's values and NIST's certified ones.
#include <algorithm>
#include <cmath>
#include <complex>
#include <filesystem>
#include <fstream>
#include <ingot/ingot.hpp>
#include <numeric>
#include <string>
#include <vector>

#include "support/data.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

using Row = std::vector<double>;

double total_of(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0); }

double mean_of(const Row& row) { return total_of(row) / static_cast<double>(row.size()); }

double variance_of(const Row& row) {
  const double centre = mean_of(row);
  Row squares = row;
  for (double& value : squares) value = (value - centre) * (value - centre);
  return mean_of(squares);
}

double maximum_of(const Row& row) { return *std::max_element(row.begin(), row.end()); }

double least_position_of(const Row& row) {
  return static_cast<double>(std::min_element(row.begin(), row.end()) - row.begin());
}

/// Applies `reduce` to the elements that differ only along `axes`.
Row reduce_by_loop(const Row& values, const Shape& shape, const std::vector<int>& axes,
                   double (*reduce)(const Row&)) {
  std::vector<Row> rows;
  for (size_t flat = 0; flat < values.size(); ++flat) {
    size_t row = 0;
    size_t stride = values.size();
    for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
      const auto extent = static_cast<size_t>(shape[axis]);
      stride /= extent;
      if (std::count(axes.begin(), axes.end(), axis) == 0)
        row = row * extent + flat / stride % extent;
    }
    rows.resize(std::max(rows.size(), row + 1));
    rows[row].push_back(values[flat]);
  }
  Row results(rows.size());
  std::transform(rows.begin(), rows.end(), results.begin(), reduce);
  return results;
}

TEST(Reductions, EveryCombinationOfAxes) {
  const Shape shape{3, 5, 7};
  Row values(105);
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<double>(index * index % 23) - 9;
  }
  const Array a = array(values, shape);
  for (const std::vector<int>& axes :
       std::vector<std::vector<int>>{{}, {0}, {1}, {2}, {0, 1}, {2, 0}, {1, 2}, {0, 1, 2}}) {
    SCOPED_TRACE(testing::PrintToString(axes));
    Shape kept = shape;
    for (const int axis : axes) kept[axis] = 1;
    Shape dropped;
    for (const int64_t extent : kept) {
      if (extent != 1) dropped.push_back(extent);
    }
    const auto by_loop = [&](auto reduce) { return reduce_by_loop(values, shape, axes, reduce); };
    Batch batch;
    batch.add(sum(a, axes), dropped, by_loop(total_of));
    batch.add(max(a, axes, {.keepdims = true}), kept, by_loop(maximum_of));
    batch.add(mean(a, axes), dropped, by_loop(mean_of), 1e-15);
    batch.add(var(a, axes, {.keepdims = true}), kept, by_loop(variance_of), 1e-14);
    if (axes.size() == 1) batch.add(argmin(a, axes), dropped, by_loop(least_position_of));
    if (axes.size() == 3) batch.add(argmin(a), dropped, by_loop(least_position_of));
    batch.check();
  }
}

TEST(Reductions, FollowTheOrderOfAView) {
  const Array a = array({{3, 9, 1}, {9, 1, 4}});
  Batch batch;
  batch.add(argmin(a.T()), {}, {3});
  batch.add(argmax(flip(a)), {}, {2});
  batch.add(sum(a(_, slice(_, _, -2)), -1), {2}, {4, 13});
  batch.add(sum(broadcast_to(a, {4, 2, 3}), {0, 2}), {2}, {52, 56});
  batch.check();
}

class EveryDtype : public testing::TestWithParam<Dtype> {
 protected:
  static bool is_inexact() { return GetParam() >= float16; }
  static bool is_unsigned() { return GetParam() >= uint8 && GetParam() <= uint64; }
};

INSTANTIATE_TEST_SUITE_P(Reductions, EveryDtype, testing::ValuesIn(all_dtypes),
                         testing::PrintToStringParamName());

TEST_P(EveryDtype, GivesNumPysDtypes) {
  const Dtype own = GetParam();
  const Array a = ones({3}, own);
  const Dtype integer_total = is_unsigned() ? uint64 : int64;
  const Dtype average = is_inexact() ? own : float64;
  for (const Array& result : {sum(a), prod(a), nansum(a), nanprod(a)}) {
    EXPECT_EQ(result.dtype(), is_inexact() ? own : integer_total);
  }
  for (const Array& result : {mean(a), nanmean(a)}) EXPECT_EQ(result.dtype(), average);
  for (const Array& result : {var(a), stddev(a), rms(a), nanvar(a), nanstd(a), nanrms(a)}) {
    EXPECT_EQ(result.dtype(), real(ones({}, average)).dtype());
  }
  for (const Array& result : {min(a), max(a), nanmin(a), nanmax(a), minmax(a).second}) {
    EXPECT_EQ(result.dtype(), own);
  }
  for (const Array& result : {argmin(a), argmax(a), nanargmin(a), nanargmax(a), count_nonzero(a)}) {
    EXPECT_EQ(result.dtype(), int64);
  }
  for (const Array& result : {all(a), any(a)}) EXPECT_EQ(result.dtype(), bool_);
}

TEST_P(EveryDtype, GivesNumPysValues) {
  const Dtype dtype = GetParam();
  const bool is_bool = dtype == bool_;
  // Every result is exact in bfloat16.
  const Array a = array({4, 0, 4, 0}, dtype);
  const double top = is_bool ? 1 : 4;
  Batch batch;
  batch.add(sum(a), {}, {2 * top});
  batch.add(prod(a), {}, {0});
  batch.add(mean(a), {}, {top / 2});
  batch.add(stddev(a), {}, {top / 2});
  batch.add(nanvar(a), {}, {top * top / 4});
  batch.add(rms(a), {}, {top / std::sqrt(2.0)}, itemsize(dtype) == 2 ? 4e-3 : 1e-7);
  batch.add(min(a), {}, {0});
  batch.add(nanmax(a), {}, {top});
  batch.add(argmin(a), {}, {1});
  batch.add(argmax(a), {}, {0});
  batch.add(all(a), {}, {0});
  batch.add(any(a), {}, {1});
  batch.add(count_nonzero(a), {}, {2});
  if (!is_bool) batch.add(ptp(a), {}, {top});
  batch.check();
}

TEST(Reductions, SmallIntegersWidenUnlessADtypeIsGiven) {
  const Array a = array({100, 100, 101}, int8);
  EXPECT_EQ(sum(a, _, {.dtype = int8}).dtype(), int8);
  EXPECT_EQ(var(a, _, {.dtype = float32}).dtype(), float32);
  EXPECT_EQ(argmax(a, _, {.dtype = int32}).dtype(), int32);
  Batch batch;
  batch.add(sum(a), {}, {301});
  batch.add(prod(a), {}, {1010000});
  batch.add(sum(a, _, {.dtype = int8}), {}, {45});
  batch.add(sum(a, _, {.dtype = bool_}), {}, {1});
  batch.add(mean(a, _, {.dtype = int32}), {}, {100});
  batch.add(mean(a, _, {.dtype = float32}), {}, {100.33333587646484});
  batch.add(sum(a * 0.015, _, {.dtype = int32}), {}, {3});
  batch.add(ptp(array({127, -128, 0}, int8)), {}, {-1});
  batch.check();
}

TEST(Reductions, HalfFloatsAccumulateInFloat32) {
  const Array a = array(Row(30000, 1), float16);
  const Array large = full({30000}, 60000, float16);
  Batch batch;
  batch.add(sum(a), {}, {30000});
  batch.add(mean(a), {}, {1});
  batch.add(sum(a.astype(bfloat16)), {}, {29952});
  batch.add(mean(large * a), {}, {60000});
  batch.add(rms(large * a), {}, {60000});
  batch.check();
}

TEST(Reductions, ComplexNumbers) {
  using Complex = std::complex<double>;
  const Array z = array({Complex(1, 2), Complex(3, -1), Complex(3, 2), Complex(1, -3)});
  const Array gappy =
      array({Complex(1, 2), Complex(3, not_a_number), Complex(3, 2), Complex(2, -1)});
  Batch batch;
  batch.add(imag(prod(z)), {}, {10});
  batch.add(imag(max(z)), {}, {2});
  batch.add(argmin(z), {}, {3});
  batch.add(var(z), {}, {5.5}, 1e-15);
  batch.add(rms(z), {}, {3.0822070014844885}, 1e-15);
  batch.add(argmax(gappy), {}, {1});
  batch.add(imag(nanmean(gappy)), {}, {1});
  batch.add(imag(nanmax(gappy)), {}, {2});
  batch.add(nanvar(gappy), {}, {2.6666666666666665}, 1e-15);
  batch.check();
}

Array rows_with_nan() {
  return array({{1.0, 4.0, 2.0, 4.0},
                {3.0, not_a_number, -1.0, not_a_number},
                {not_a_number, not_a_number, not_a_number, not_a_number}});
}

TEST(Reductions, NanWins) {
  const Array a = rows_with_nan();
  Batch batch;
  batch.add(minmax(a, 1).first, {3}, {1, not_a_number, not_a_number});
  batch.add(minmax(a, 1).second, {3}, {4, not_a_number, not_a_number});
  batch.add(ptp(a, 1), {3}, {3, not_a_number, not_a_number});
  batch.add(var(a, 1), {3}, {1.6875, not_a_number, not_a_number}, 1e-15);
  batch.add(argmin(a, 1), {3}, {0, 1, 0});
  batch.add(argmax(a, 1), {3}, {1, 1, 0});
  batch.add(all(a, 1), {3}, {1, 1, 1});
  batch.add(count_nonzero(a, 1), {3}, {4, 4, 4});
  batch.check();
}

TEST(Reductions, NanIsSkippedOnRequest) {
  const Array a = rows_with_nan();
  Batch batch;
  batch.add(nansum(a, 1), {3}, {11, 2, 0});
  batch.add(nanprod(a, 1), {3}, {32, -3, 1});
  batch.add(nanmean(a, 1), {3}, {2.75, 1, not_a_number});
  batch.add(nanvar(a, 1, {.ddof = 1}), {3}, {2.25, 8, not_a_number}, 1e-15);
  batch.add(nanvar(a, 1, {.ddof = 2}), {3}, {3.375, not_a_number, not_a_number}, 1e-15);
  batch.add(nanstd(a, 1), {3}, {1.299038105676658, 2, not_a_number}, 1e-15);
  batch.add(nanrms(a, 1), {3}, {3.0413812651491097, 2.23606797749979, not_a_number}, 1e-15);
  batch.add(nanmin(a, 1), {3}, {1, -1, not_a_number});
  batch.add(nanmax(a, 1), {3}, {4, 3, not_a_number});
  batch.add(nanargmin(a, 0), {4}, {0, 0, 1, 0});
  batch.add(nanargmax(a, 0), {4}, {1, 0, 0, 0});
  batch.check();
}

TEST(Reductions, APositionAmongOnlyNanIsAnErrorAtTheNextRead) {
  const Array a = rows_with_nan();
  const int64_t syncs = stats().syncs;
  const Array least = nanargmin(a, 1);
  const Array greatest = nanargmax(a(2));
  EXPECT_EQ(stats().syncs, syncs);
  expect_error<ValueError>([&] { least.to_vector<int64_t>(); },
                           "nanargmin: a slice holds only NaN");
  expect_error<ValueError>([&] { greatest.item<int64_t>(); }, "nanargmax: a slice holds only NaN");
  EXPECT_EQ(nanargmax(a(1)).item<int64_t>(), 0);
}

TEST(Reductions, AnInfinityMakesAVarianceNan) {
  const Array a = array({{infinity, 1.0, 1.0}, {2.0, -infinity, 2.0}, {3.0, 4.0, infinity}});
  const std::vector<double> nans(3, not_a_number);
  Batch batch;
  batch.add(var(a, 0), {3}, nans);
  batch.add(nanvar(a, 1), {3}, nans);
  batch.add(var(a(-1, -1)), {}, {not_a_number});
  batch.check();
}

TEST(Reductions, DegreesOfFreedom) {
  const Array a = array({1.0, 2.0, 6.0});
  Batch batch;
  batch.add(var(a, _, {.ddof = 1}), {}, {7}, 1e-15);
  batch.add(stddev(a, _, {.ddof = 2}), {}, {3.7416573867739413}, 1e-15);
  batch.add(nanvar(a, _, {.correction = 0.5}), {}, {5.6}, 1e-15);
  batch.add(var(a, _, {.ddof = 4}), {}, {infinity});
  batch.add(var(a + 1e9), {}, {4.666666666666667}, 1e-7);
  batch.check();
}

template <class A>
concept TakesDdofForAxes = requires(A a) {
  var(a, {.ddof = 1});
}
|| requires(A a) { stddev(a, {.ddof = 1}); }
|| requires(A a) { nanvar(a, {.ddof = 1}); }
|| requires(A a) { nanstd(a, {.ddof = 1}); };

template <class A>
concept HasMaximumAlongAnAxis = requires(A a) {
  ingot::max(a, 0);
};

TEST(Reductions, BracesNameAxesAndNeverOptions) {
  static_assert(!TakesDdofForAxes<Array>);
  static_assert(HasMaximumAlongAnAxis<Array> && !HasMaximumAlongAnAxis<int>);
  const Array a = zeros({2, 3, 4});
  EXPECT_EQ(var(a, {1}).shape(), Shape({2, 4}));
  EXPECT_EQ(var(a, {0}).shape(), Shape({3, 4}));
  EXPECT_EQ(var(a, {0, 2}).shape(), Shape({3}));
  EXPECT_EQ(var(a, {}).shape(), a.shape());
  EXPECT_EQ(sum(a, {0, -1}, {.keepdims = true}).shape(), Shape({1, 3, 1}));
}

TEST(Reductions, LogSumExpNeitherOverflowsNorLosesInfinities) {
  const Array a = array({{1000.0, 1000.0},
                         {-1000.0, -infinity},
                         {-infinity, -infinity},
                         {infinity, 0.0},
                         {not_a_number, infinity}});
  Batch batch;
  batch.add(logsumexp(a, 1), {5}, {1000 + std::log(2.0), -1000, -infinity, infinity, not_a_number},
            1e-15);
  batch.add(logsumexp(array({0, 0, 0}), _, {.keepdims = true}), {1}, {std::log(3.0)}, 1e-15);
  batch.check();
  EXPECT_EQ(logsumexp(ones({2}, float16)).dtype(), float16);
}

TEST(Reductions, OverNothing) {
  const Array a = zeros({2, 0});
  Batch batch;
  batch.add(sum(a, 1), {2}, {0, 0});
  batch.add(nanprod(a, 1), {2}, {1, 1});
  batch.add(mean(a, 1), {2}, {not_a_number, not_a_number});
  batch.add(nanmean(a, 1), {2}, {not_a_number, not_a_number});
  batch.add(var(a, 1), {2}, {not_a_number, not_a_number});
  batch.add(nanstd(a, 1), {2}, {not_a_number, not_a_number});
  batch.add(rms(a, 1), {2}, {not_a_number, not_a_number});
  batch.add(logsumexp(a, 1), {2}, {-infinity, -infinity});
  batch.add(all(a, 1), {2}, {1, 1});
  batch.add(any(a, 1), {2}, {0, 0});
  batch.add(count_nonzero(a, 1), {2}, {0, 0});
  batch.add(sum(a, 0), {0}, {});
  batch.add(max(a, 0), {0}, {});
  batch.add(nanargmax(a, 0), {0}, {});
  batch.check();
}

TEST(Reductions, OfOneElement) {
  const Array a = full({}, 2.5);
  Batch batch;
  batch.add(sum(a), {}, {2.5});
  batch.add(var(a), {}, {0});
  batch.add(argmax(a), {}, {0});
  batch.add(max(Array(3)), {}, {3});
  batch.add(logsumexp(a), {}, {2.5});
  batch.check();
  EXPECT_EQ((max(Array(3.0)) + ones({2}, float32)).dtype(), float64);
}

TEST(Reductions, NeverAliasTheirInput) {
  const Array a = array({1.0, 2.0});
  const Array same = sum(a, {});
  same.assign(7);
  expect_values(a, {1, 2});
}

TEST(Reductions, MatchNistsCertifiedValues) {
  const std::filesystem::path folder = shared_data_directory() / "nist";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is absent";
  for (const std::string name : {"Lew", "Lottery", "Mavro", "Michelso", "NumAcc1", "NumAcc3"}) {
    SCOPED_TRACE(name);
    std::ifstream file(folder / (name + ".dat"));
    double certified_mean = 0;
    double certified_deviation = 0;
    for (std::string line; std::getline(file, line) && !line.starts_with("-----");) {
      const auto number = [&] { return std::stod(line.substr(line.rfind(':') + 1)); };
      if (line.starts_with("Sample Mean")) certified_mean = number();
      if (line.starts_with("Sample Standard Deviation")) certified_deviation = number();
    }
    Row values;
    for (double value = 0; file >> value;) values.push_back(value);
    const Array a = array(values);
    const Array centre = mean(a);
    const Array deviation = stddev(a, _, {.ddof = 1});
    eval(centre, deviation);
    EXPECT_NEAR(centre.item<double>() / certified_mean, 1, 1e-8);
    EXPECT_NEAR(deviation.item<double>() / certified_deviation, 1, 1e-8);
  }
}

TEST(Reductions, FuseWithWhatFeedsThem) {
  const Array a = counting({512, 64}, float32);
  expect_one_kernel({sqrt(sum(a * a, 1))});
  expect_one_kernel({nanvar(a * 2, 1), nanmean(a * 2, 1)});
  expect_one_kernel({logsumexp(a, 1)});
  expect_one_kernel({ptp(a, 1), argmax(a, 1)});
}

TEST(Reductions, RefuseBadArguments) {
  const Array a = zeros({2, 0});
  expect_error<IndexError>([&] { sum(a, 2); }, "sum: axis 2 is out of range for shape (2, 0)");
  expect_error<ValueError>([&] { mean(a, {1, -1}); }, "mean: axis 1 of shape (2, 0) is repeated");
  expect_error<ValueError>([&] { max(a); }, "max: cannot reduce an empty axis of shape (2, 0)");
  expect_error<ValueError>([&] { nanargmin(a, 1); },
                           "nanargmin: cannot reduce an empty axis of shape (2, 0)");
  expect_error<ValueError>([&] { argmax(a, {0, 1}); }, "argmax: takes one axis or _, not (0, 1)");
  expect_error<TypeError>([] { ptp(ones({2}, bool_)); }, "ptp: cannot take bool");
  expect_error<TypeError>([] { logsumexp(ones({2}, complex64)); },
                          "logsumexp: cannot take complex64");
}

}  // namespace
}  // namespace ingot::test
