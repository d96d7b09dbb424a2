// Fusion, an element's place in its array and another thread's FastMath change no bits.
#include <bit>
#include <cstdint>
#include <random>
#include <thread>

#include "support/expect.hpp"
#include "support/ulps.hpp"

namespace ingot::test {
namespace {

using Complex = std::complex<double>;

/// Enough for whole vectors and a tail.
constexpr size_t length = 203;

std::vector<double> random_values(unsigned seed, size_t count = length) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<double> distribution(0.25, 4);
  std::vector<double> values(count);
  for (double& value : values) value = distribution(engine);
  return values;
}

void expect_bits(const Array& actual, const std::vector<double>& expected,
                 Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, to_string(actual.dtype()));
  const std::vector<double> values = actual.to_vector<double>();
  ASSERT_EQ(values.size(), expected.size());
  for (size_t index = 0; index < values.size(); ++index) {
    ASSERT_TRUE(is_within(values[index], expected[index], 0))
        << "element " << index << " is " << values[index] << ", not " << expected[index];
  }
}

TEST(ExactBits, ANumberIsRoundedOnceToTheArraysDtype) {
  const Array third = array({1.F}) * (1.0 / 3);
  EXPECT_EQ(std::bit_cast<uint32_t>(third.item<float>()), 0x3eaaaaabU);
}

TEST(ExactBits, ProductsAreNotContracted) {
  const Array x = array(std::vector(length, 4097.F));
  const Array y = array(std::vector(length, 4097.F));
  expect_bits(x * x - y * y, std::vector(length, 0.0));
}

TEST(ExactBits, ComplexProductsAreNotContracted) {
  const Array narrow = array(std::vector(length, std::complex(4097.F, 4097.F)));
  const Array wide = array(std::vector(length, Complex(0x1p27 + 1, 0x1p27 + 1)));
  const std::vector<Array> squares{narrow * narrow, wide * wide};
  for (const Array& z : squares) expect_bits(z, std::vector(length, 0.0));
}

TEST(ExactBits, ANarrowingCastIsNotDropped) {
  // g++ 12 drops the casts of two neighbouring values.
  const Array z = array(std::vector(length, Complex(0.1, 0.1)));
  const Array x = array(std::vector(length, 0.1));
  const Array parts = z.astype(complex64).astype(complex128);
  const Array single = x.astype(float32).astype(float64);
  const Array half = x.astype(float16).astype(float64);
  eval(parts, single, half);
  EXPECT_EQ(parts.to_vector<Complex>(), std::vector(length, Complex(0.1F, 0.1F)));
  expect_bits(single, std::vector<double>(length, 0.1F));
  expect_bits(half, std::vector(length, 0.0999755859375));
}

TEST(ExactBits, AFusedChainEqualsItsStepsRunOneByOne) {
  std::vector<Array> fused;
  std::vector<Array> stepped;
  for (const Dtype dtype : {float16, bfloat16, float32, float64}) {
    fused.push_back(array(random_values(1), dtype));
    stepped.push_back(array(random_values(1), dtype));
  }
  const std::vector<Array (*)(const Array&)> steps{
      [](const Array& x) { return x * 0.7; }, [](const Array& x) { return x + 0.1; },
      [](const Array& x) { return exp(x); }, [](const Array& x) { return x / 3; },
      [](const Array& x) { return x - 0.3; }};
  for (const auto step : steps) {
    for (Array& x : fused) x = step(x);
    for (Array& x : stepped) x = step(x);
    eval(stepped);
  }
  eval(fused);
  for (size_t index = 0; index < fused.size(); ++index) {
    expect_bits(fused[index], stepped[index].to_vector<double>());
  }
}

std::vector<Array> math_of(const Array& x) {
  return {exp(x), log(x), sin(x), tan(x), tanh(x), erfc(x), cbrt(x), pow(x, 1.7), atan2(x, 2)};
}

TEST(ExactBits, MathIsTheSameInEveryLaneAndTail) {
  constexpr size_t shift = 101;
  std::vector<double> values = random_values(2);
  for (size_t index = 0; index < length; index += 23) values[index] = 1e30;  // A slow path.
  std::vector<double> rotated = values;
  std::rotate(rotated.begin(), rotated.begin() + shift, rotated.end());

  for (const Dtype dtype : {float32, float64}) {
    const std::vector<Array> results = math_of(array(values, dtype));
    const std::vector<Array> moved = math_of(array(rotated, dtype));
    const std::vector<Array> alone = math_of(array({rotated[0]}, dtype));
    for (const auto& arrays : {results, moved, alone}) eval(arrays);
    for (size_t index = 0; index < results.size(); ++index) {
      std::vector<double> expected = results[index].to_vector<double>();
      std::rotate(expected.begin(), expected.begin() + shift, expected.end());
      expect_bits(moved[index], expected);
      expect_bits(alone[index], {expected[0]});
    }
  }
}

TEST(ExactBits, SignedZerosSurviveIdentities) {
  const Array x = array({0.F, -0.F});
  const std::vector<Array> results{x + 0, x - 0, 0 - x, x * 0, -x, x - x, maximum(x, -x)};
  eval(results);
  const std::vector<std::vector<double>> expected{{0, 0},    {0, -0.0}, {0, 0}, {0, -0.0},
                                                  {-0.0, 0}, {0, 0},    {0, 0}};
  for (size_t index = 0; index < results.size(); ++index) {
    expect_bits(results[index], expected[index]);
  }
}

TEST(ExactBits, ScalarPowersAreSquaresRootsAndReciprocals) {
  std::vector<double> values = random_values(3);
  values.insert(values.end(), {-0.0, -infinity, -2});
  for (const Dtype dtype : {float16, float32, float64}) {
    const Array x = array(values, dtype);
    const std::vector<Array> pairs{pow(x, 2),  x * x, pow(x, 0.5), sqrt(x),
                                   pow(x, -1), 1 / x, pow(x, 1),   x};
    eval(pairs);
    for (size_t index = 0; index < pairs.size(); index += 2) {
      expect_bits(pairs[index], pairs[index + 1].to_vector<double>());
    }
  }
}

TEST(ExactBits, WholeRootsAndLogarithmsAreWholeOnTheCpu) {
  if (!default_device().is_cpu()) GTEST_SKIP() << "CUDA promises only an error bound";
  Batch batch;
  for (const Dtype dtype : {float32, float64}) {
    batch.add(log10(array({10, 100, 1000, 1000000}, dtype)), {4}, {1, 2, 3, 6});
    batch.add(exp10(array({1, 2, 3, 6}, dtype)), {4}, {10, 100, 1000, 1000000});
  }
  batch.add(cbrt(array({-8, 27, 125, 1000}, float32)), {4}, {-2, 3, 5, 10});
  batch.check();
}

TEST(ExactBits, EverySixteenBitFloatConvertsToItselfThroughFloat32) {
  std::vector<uint16_t> patterns(1 << 16);
  std::iota(patterns.begin(), patterns.end(), 0);
  for (const Dtype dtype : {float16, bfloat16}) {
    const Array x = bitcast(array(patterns), dtype);
    const Array wide = x.astype(float32);
    const Array back = bitcast(wide.eval().astype(dtype), uint16);
    EXPECT_TRUE(all(back == array(patterns) || isnan(wide)));
    const int fraction_bits = dtype == float16 ? 10 : 7;
    EXPECT_EQ(count_nonzero(isnan(wide)).item<int>(), 2 * ((1 << fraction_bits) - 1));
  }
}

/// Exactly 0 unless a product is contracted.
Array cancelling() {
  const Array x = array({4097.F, 4097.F});
  const Array y = array({4097.F, 4097.F});
  return x * x - y * y;
}

bool is_approximate(const Array& a) {
  return gpu_plan({a}).source(0).find("fast::") != std::string::npos;
}

TEST(FastMath, CoversWhatItsThreadRecordsWhileItLives) {
  const Array x = array({1.F, 2.F});
  const Array before = exp(x);
  Array during;
  Array after_inner;
  Array elsewhere;
  {
    const FastMath outer;
    during = exp(x);
    { const FastMath inner; }
    after_inner = exp(x);
    std::thread([&] { elsewhere = exp(x); }).join();
    EXPECT_FALSE(is_approximate(before));
  }
  EXPECT_TRUE(is_approximate(during));
  EXPECT_TRUE(is_approximate(after_inner));
  EXPECT_FALSE(is_approximate(elsewhere));
  EXPECT_FALSE(is_approximate(exp(x)));
}

TEST(FastMath, LeavesEarlierOperationsInTheSameKernelExact) {
  const Array exact = cancelling();
  const FastMath fast_math;
  expect_bits(exact * 2 + exact, {0, 0});
}

TEST(FastMath, StaysCloseToExactResults) {
  const auto functions = [](const Array& x) {
    return std::vector{1.5 / x, reciprocal(x), sqrt(x),    rsqrt(x), exp(x),
                       exp2(x), exp10(x),      log(x),     log2(x),  log10(x),
                       sin(x),  cos(x),        tan(x / 4), tanh(x),  x * x + x};
  };
  for (const Dtype dtype : {float16, float32}) {
    const Array x = array(random_values(4), dtype);
    const std::vector<Array> exact = functions(x);
    const FastMath fast_math;
    const std::vector<Array> fast = functions(x);
    eval(exact);
    eval(fast);
    for (size_t index = 0; index < exact.size(); ++index) {
      expect_near(fast[index], exact[index].to_vector<double>(), dtype == float16 ? 2e-3 : 1e-3);
    }
  }
}

}  // namespace
}  // namespace ingot::test
