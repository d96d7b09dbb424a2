// Cumulative sums and products, against plain loops.
#include "support/backend.hpp"
#include "support/expect.hpp"
#include "support/faulty_backend.hpp"
#include "support/scattered.hpp"

namespace ingot::test {
namespace {

/// Along the middle of three axes.
template <class T, class Merge = std::plus<>>
std::vector<T> scanned(std::vector<T> values, const Shape& shape, Merge merge = {}) {
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (i / shape[2] % shape[1] > 0) values[i] = merge(values[i - shape[2]], values[i]);
  }
  return values;
}

/// The sums are small integers, so they are exact in any order.
void expect_cumsum(const Shape& shape, Dtype dtype) {
  const std::vector<std::int64_t> values = scattered(shape[0] * shape[1] * shape[2], -3, 4);
  const Array sums = cumsum(array(values, dtype).reshape(shape), 1);
  EXPECT_EQ(sums.shape(), shape);
  const std::vector<std::int64_t> actual = sums.to_vector<std::int64_t>();
  const std::vector<std::int64_t> expected = scanned(values, shape);
  EXPECT_EQ(std::ranges::mismatch(actual, expected).in1 - actual.begin(), std::ssize(expected))
      << "is the first wrong element, for shape " << shape;
}

TEST(Scans, FollowTheirAxis) {
  const Array a = array({1.F, 2.F, 3.F, 4.F, 5.F, 6.F}).reshape({2, 3});
  expect_array(cumsum(a), {6}, {1, 3, 6, 10, 15, 21});
  expect_array(cumsum(a, 0), {2, 3}, {1, 2, 3, 5, 7, 9});
  expect_array(cumsum(a, -1), {2, 3}, {1, 3, 6, 4, 9, 15});
  expect_array(cumprod(a), {6}, {1, 2, 6, 24, 120, 720});
  expect_array(cumprod(a, 0), {2, 3}, {1, 2, 3, 4, 10, 18});
  expect_array(cumsum(a.T()), {6}, {1, 5, 7, 12, 15, 21});
}

TEST(Scans, RestartAtRowsOfAnyLength) {
  // Around the sizes of a vector, a warp's turn, a warp's run and a tile.
  for (const std::int64_t length :
       {2, 3, 4, 5, 127, 128, 129, 1000, 1024, 1025, 8191, 8192, 8193, 8194, 8195, 20'000}) {
    expect_cumsum({18'000 / length + 2, length, 1}, float32);
  }
  for (const std::int64_t length : {3, 64, 4096, 4097}) {
    expect_cumsum({9000 / length + 1, length, 1}, int64);
  }
}

TEST(Scans, HoldSeveralRowsInABlock) {
  // Rows within a warp's run or across several, and rows that start within a vector.
  for (const std::int64_t length : {100, 257, 1000, 1024, 1027, 2052}) {
    expect_cumsum({length % 4 == 0 ? 67 : 259, length, 1}, float32);
  }
  expect_cumsum({131, 513, 1}, int64);
}

TEST(Scans, TakeManyLongRowsAWarpAtATime) {
  const std::int64_t spans = 16 * most_multiprocessors();
  expect_cumsum({spans + 3, 8196, 1}, float32);
  expect_cumsum({2 * spans + 1, 2051, 1}, int64);
}

TEST(Scans, CarryAcrossManyTiles) {
  expect_cumsum({1, 600'001, 1}, float32);
  expect_cumsum({3, 150'001, 1}, int64);
  expect_cumsum({2, 32 * 4096, 1}, int64);
}

TEST(Scans, WalkColumns) {
  for (const Shape& shape : {Shape{1, 2, 2}, Shape{3, 17, 5}, Shape{2, 33, 1500}, Shape{40, 3, 70},
                             Shape{1, 50'001, 3}, Shape{2, 70, 1030}}) {
    expect_cumsum(shape, float32);
  }
  expect_cumsum({1, 50'001, 3}, int8);
}

TEST(Scans, TakeFewColumnsInBands) {
  // Of one tile, of several, and of many bands. Most of these widths leave some threads over.
  for (const std::int64_t columns : {2, 3, 8, 31, 100, 128}) {
    for (const std::int64_t size : {5000, 20'000, 140'000}) {
      expect_cumsum({1, size / columns + 1, columns}, float32);
    }
  }
  expect_cumsum({3, 9001, 5}, int8);
  expect_cumsum({300, 1700, 3}, float64);
}

TEST(Scans, KeepFewColumnsApart) {
  const Array a = full({30'000, 3}, -0.0F);
  a(20'000, 1) = not_a_number;
  const Array sums = cumsum(a, 0);
  expect_values(sum(isnan(sums), 0), {0, 10'000, 0});
  expect_values(sum(signbit(sums(slice(_, 20'000))), 0), {20'000, 20'000, 20'000});

  const Array factors = ones({30'000, 2}, float32);
  factors(slice(_, _, 1000), 1) = 2;
  expect_values(cumprod(factors, 0)(slice(999, _, 14'500)), {1, 2, 1, 0x1p16, 1, 0x1p30});
}

TEST(Scans, WidenIntegersAndKeepOtherDtypes) {
  const Shape shape{2, 40, 1};
  const std::vector<std::int64_t> values = scattered(80, 0, 1);
  const std::vector<std::complex<double>> numbers(values.begin(), values.end());
  for (const Dtype dtype : all_dtypes) {
    const bool is_unsigned = dtype >= uint8 && dtype <= uint64;
    const Array sums = cumsum(array(values, dtype).reshape(shape), 1);
    EXPECT_EQ(sums.dtype(), dtype > uint64 ? dtype : (is_unsigned ? uint64 : int64));
    EXPECT_EQ(sums.to_vector<std::complex<double>>(), scanned(numbers, shape)) << to_string(dtype);
  }
}

TEST(Scans, MultiplyIntegersWithWrapping) {
  std::vector<std::uint64_t> odd;
  for (const std::int64_t value : scattered(9000, 0, 50)) odd.push_back(2 * value + 1);
  EXPECT_EQ(cumprod(array(odd)).to_vector<std::uint64_t>(),
            scanned(odd, {1, 9000, 1}, std::multiplies()));
}

TEST(Scans, MultiplyComplexNumbers) {
  using Complex = std::complex<double>;
  const std::array<Complex, 4> units{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  std::vector<Complex> values;
  for (const std::int64_t turn : scattered(5000, 0, 3)) values.push_back(units.at(turn));
  for (const Shape& shape : {Shape{1, 5000, 1}, Shape{1, 100, 50}}) {
    EXPECT_EQ(cumprod(array(values).reshape(shape), 1).to_vector<Complex>(),
              scanned(values, shape, std::multiplies()));
  }
}

TEST(Scans, AccumulateHalvesInFloat32) {
  // A float16 total would stop at 2048.
  const Array a = array(std::vector<int>(6000, 1), float16);
  EXPECT_EQ(cumsum(a).to_vector<float>().back(), 6000);
  EXPECT_EQ(cumsum(a.reshape({3000, 2}), 0).to_vector<float>().back(), 3000);
}

TEST(Scans, KeepSmallTermsOfALongSum) {
  constexpr int size = 400'000;
  const std::vector<float> sums = cumsum(array(std::vector<float>(size, 0.1F))).to_vector<float>();
  EXPECT_NEAR(sums.back(), size * 0.1, 1);  // In order, it is off by more than 100.
}

TEST(Scans, KeepSmallTermsInEachOfManyRows) {
  // In order, the first term would swallow all the others.
  constexpr int length = 4096;
  const Array rows = ones({40, length}, float32);
  rows(_, 0) = 0x1p24;
  expect_near(cumsum(rows, 1)(_, -1), std::vector<double>(40, 0x1p24 + length - 1), 1e-5);
}

TEST(Scans, SpreadNanOnlyForwardAlongItsRow) {
  const Array a = array({1.0, not_a_number, 2.0, 3.0, 4.0, 5.0}, float32).reshape({2, 3});
  expect_values(cumsum(a, 1), {1, not_a_number, not_a_number, 3, 7, 12});
  expect_values(nancumsum(a, 1), {1, 1, 3, 3, 7, 12});
  expect_values(nancumprod(a), {1, 1, 2, 6, 24, 120});
  expect_values(nancumsum(counting({4}, int64)), {0, 1, 3, 6});
}

TEST(Scans, KeepTheSignOfZero) {
  const std::vector<float> sums = cumsum(array({-0.F, -0.F, 0.F})).to_vector<float>();
  EXPECT_TRUE(std::signbit(sums[0]) && std::signbit(sums[1]));
  EXPECT_FALSE(std::signbit(sums[2]));
}

TEST(Scans, TakeEmptyAndZeroDimensionalArrays) {
  expect_array(cumsum(zeros({0, 3})), {0}, {});
  expect_array(cumprod(zeros({2, 0}), 0), {2, 0}, {});
  EXPECT_EQ(cumsum(zeros({0}, int8)).dtype(), int64);
  expect_array(cumsum(Array(7)), {1}, {7});
  expect_array(cumsum(Array(7), -1), {1}, {7});
}

TEST(Scans, AreLazyAndLetTheirNeighboursFuse) {
  const Array a = counting({4}, float32);
  const Array result = cumsum(a * 2 + 1) * 3 - a;
  a(0) = 100;
  EXPECT_EQ(gpu_plan({result}).kernels(), 3) << gpu_plan({result}).text();
  a.eval();
  expect_values(result, {3, 11, 25, 45});
}

TEST(Scans, GiveTheSameWithWorkOnBothSides) {
  using Stored = Array (*)(const Array&);
  using Program = std::function<Array(const Array&, const Array&, int, Stored)>;
  const std::vector<Program> programs{
      [](auto& a, auto&, int axis, Stored s) { return s(cumsum(s(a * a), axis)) / 2; },
      [](auto& a, auto& b, int axis, Stored s) { return b - s(cumsum(s(a * b + 1), axis)); },
      [](auto& a, auto& b, int axis, Stored s) { return s(cumsum(s(a > b), axis)) % 2 == 1; },
      [](auto& a, auto& b, int axis, Stored s) { return s(cumsum(s(a - max(b)), axis)) > a; },
      [](auto& a, auto&, int axis, Stored s) {
        return s(cumsum(a, axis)) / arange(1, a.size() + 1).reshape(a.shape()).astype(a.dtype());
      },
      [](auto& a, auto& b, int axis, Stored s) {
        return abs(s(cumprod(s(where(a > 0, 1, -1) * b / b), axis)) * std::complex(3.F, 4.F));
      },
      [](auto& a, auto& b, int axis, Stored s) {
        return s(cumsum(s(s(cumsum(s(a == 2), axis)) > 3), axis)) + s(cumsum(b, axis));
      }};
  const std::vector<std::tuple<Shape, int, Dtype>> cases{{{20'003}, 0, float64},
                                                         {{301, 36}, 1, float32},
                                                         {{3001, 5}, 0, float32},
                                                         {{40, 300}, 0, int16}};
  for (const auto& [shape, axis, dtype] : cases) {
    const Array i = counting(shape, int64);
    const Array a = (i * i % 1009 % 7 - 3).astype(dtype).eval();
    const Array b = (i % 2 + 1).astype(dtype).eval();
    for (const Program& program : programs) {
      SCOPED_TRACE(fmt::format("{} elements, program {}", a.size(), &program - programs.data()));
      const Array fused = program(a, b, axis, [](const Array& x) { return x; });
      const Array apart = program(a, b, axis, [](const Array& x) { return x.eval(); });
      EXPECT_EQ(fused.to_vector<double>(), apart.to_vector<double>());
    }
  }
}

TEST(Scans, HaveOneValueThoughTheirNeighboursComeFirst) {
  const Array a = random::Generator(3).normal({70'001}, float32).eval();
  const Array sums = cumsum(a);
  const Array doubled = (sums * 2).eval();
  a(slice(_, 5)) = 0;
  EXPECT_EQ((sums.eval() * 2).to_vector<float>(), doubled.to_vector<float>());
}

TEST(Scans, HaveOneValueThoughALaterStepThrows) {
  const Array a = random::Generator(3).normal({70'001}, float32).eval();
  for (int successes = 0; successes < 12; ++successes) {
    const FaultyBackend::Scope scope;
    const Array sums = cumsum(a), doubled = sums * 2, later = cumsum(flip(doubled));
    (*scope).fail_after(successes);
    try {
      eval(doubled, later);
    } catch (const Error&) {
      EXPECT_TRUE((*scope).has_failed());
    }
    (*scope).heal();
    EXPECT_EQ((sums.eval() * 2).to_vector<float>(), doubled.to_vector<float>()) << successes;
  }
}

TEST(Scans, PassOnErrorsFromWhatTheirNeighboursRead) {
  const Array a = ones({20'000}, int64).eval();
  const Array spoilt = floor_divide(a, arange(20'000)).eval();
  EXPECT_THROW((cumsum(a * 2) + spoilt).to_vector<std::int64_t>(), ZeroDivisionError);
  EXPECT_THROW(floor_divide(a, cumsum(a) - 7).to_vector<std::int64_t>(), ZeroDivisionError);
}

TEST(Scans, ReadRangesAndTheirOwnResults) {
  expect_values(cumsum(cumsum(arange(4))), {0, 1, 4, 10});
  const Array a = counting({4}, int64);
  a.assign(cumsum(a));
  a(slice(1, _)) = cumsum(a(slice(_, -1)));
  expect_values(a, {0, 0, 1, 4});
}

TEST(Scans, ConvertTheirElementsToTheDtypeFirst) {
  const Array wrapped = cumsum(array({100.5, 100.5, 1.0}), 0, {.dtype = int8});
  EXPECT_EQ(wrapped.dtype(), int8);
  Batch batch;
  batch.add(wrapped, {3}, {100, -56, -55});
  batch.add(cumsum(array({0, 2, -2}), 0, {.dtype = bool_}), {3}, {0, 1, 1});
  batch.add(cumsum(array({0x1p24F, 1.F}), 0, {.dtype = float64}), {2}, {0x1p24, 0x1p24 + 1});
  batch.add(nancumprod(array({2.5, not_a_number}), 0, {.dtype = int32}), {2}, {2, 2});
  batch.check();
}

TEST(Scans, MayStartWithTheTotalOfNothing) {
  const ScanOptions initial{.include_initial = true};
  Batch batch;
  batch.add(cumsum(counting({2, 2}), 1, initial), {2, 3}, {0, 0, 1, 0, 2, 5});
  batch.add(cumprod(array({{2, 3}}), _, initial), {3}, {1, 2, 6});
  batch.add(nancumsum(zeros({0, 2}), 0, initial), {1, 2}, {0, 0});
  batch.check();
}

TEST(Scans, NameABadAxis) {
  const Array a = zeros({2, 3});
  expect_error<IndexError>([&] { cumsum(a, 2); },
                           "cumsum: axis 2 is out of range for shape (2, 3)");
}

}  // namespace
}  // namespace ingot::test
