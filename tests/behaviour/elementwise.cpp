// Weak numbers, errors, and the elementwise functions that take more than arrays of one shape.
#include <cstdint>
#include <numeric>
#include <type_traits>

#include <ingot/ma.hpp>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

using namespace std::complex_literals;
using Complexes = std::vector<std::complex<double>>;

constexpr uint64_t largest_uint64 = std::numeric_limits<uint64_t>::max();

TEST(WeakNumbers, FloatStaysFloat32WhereNoFloatingArrayTakesPart) {
  const Array mask = zeros(3, bool_);
  const Array counts = zeros(3, int64);
  EXPECT_EQ(where(mask, 1.F, 0.F).dtype(), float32);
  EXPECT_EQ(where(mask, 1.F, 0).dtype(), float32);
  EXPECT_EQ(where(mask, 1.F, 0.0).dtype(), float64);
  EXPECT_EQ(where(mask, 1, 0).dtype(), int64);
  EXPECT_EQ((counts * 2.F).dtype(), float32);
  EXPECT_EQ((counts / 2.F).dtype(), float32);
  EXPECT_EQ((counts * 2.0).dtype(), float64);
  EXPECT_EQ((counts * 2if).dtype(), complex64);
  EXPECT_EQ(sqrt(Array(2.F)).dtype(), float32);
  EXPECT_EQ(sqrt(Array(2)).dtype(), float64);
  EXPECT_EQ((zeros(3, float64) * 2.F).dtype(), float64);
  EXPECT_EQ((zeros(3, float16) * 2.F).dtype(), float16);
  EXPECT_EQ((zeros(3, float64) * 2if).dtype(), complex128);
}

TEST(WeakNumbers, ResultsAndCopiesAreNotWeak) {
  const Array narrow = zeros(3, float32);
  const Array number = 2.5;
  EXPECT_EQ((narrow * number).dtype(), float32);
  EXPECT_EQ((narrow * number.copy()).dtype(), float64);
  EXPECT_EQ((narrow * (number + 1)).dtype(), float64);
}

TEST(WeakNumbers, AnIntegerThatDoesNotFitIsAValueError) {
  const Array bytes = array({200, 100}, uint8);
  EXPECT_THROW(bytes + 256, ValueError);
  EXPECT_THROW(-1 * bytes, ValueError);
  EXPECT_THROW(where(bytes, bytes, 300), ValueError);
  EXPECT_THROW(zeros(2, int64) + largest_uint64, ValueError);
  Batch batch;
  batch.add(bytes + 255, {2}, {199, 99});
  batch.add(bytes / 400, {2}, {0.5, 0.25});
  batch.add(clip(bytes, -5, 1000), {2}, {200, 100});
  batch.add(clip(bytes, -5, 150), {2}, {150, 100});
  batch.check();
}

TEST(WeakNumbers, ComparisonsBeyondTheRangeAreExact) {
  const Array bytes = array({0, 255}, uint8);
  const Array words = array<int64_t>({-1, std::numeric_limits<int64_t>::max()});
  Batch batch;
  for (const Array& holds : {(bytes < 256), bytes <= 256, bytes != 256, bytes > -1, -1 < bytes,
                             256 >= bytes, words < largest_uint64, words != largest_uint64}) {
    batch.add(holds, {2}, {1, 1});
  }
  for (const Array& fails : {bytes >= 256, bytes == -1, bytes <= -1, words == largest_uint64}) {
    batch.add(fails, {2}, {0, 0});
  }
  batch.add(bytes == 255, {2}, {0, 1});
  batch.add(array({-128, 127}, int8) > -128, {2}, {0, 1});
  batch.add(Array(-1) < largest_uint64, {}, {1});
  batch.check();
}

TEST(Elementwise, ThreeOperandsPromoteInAnyOrder) {
  const Array a = zeros(1, int8);
  const Array b = zeros(1, uint8);
  const Array c = zeros(1, float16);
  for (const Array& result : {fma(a, b, c), fma(c, a, b), clip(a, b, c), clip(b, c, a)}) {
    EXPECT_EQ(result.dtype(), float16);
  }
}

TEST(Elementwise, Broadcasts) {
  const Array column = counting({2, 1});
  const Array row = counting({3});
  Batch batch;
  batch.add(10 * column + row, {2, 3}, {0, 1, 2, 10, 11, 12});
  batch.add(where(column, row, -1), {2, 3}, {-1, -1, -1, 0, 1, 2});
  batch.add(clip(row, column, 1), {2, 3}, {0, 1, 1, 1, 1, 1});
  batch.add(fma(column, row, row), {2, 3}, {0, 1, 2, 0, 2, 4});
  batch.add(column + zeros({0}), {2, 0}, {});
  batch.check();
}

TEST(Elementwise, ShapeErrorsNameEveryOperand) {
  const Array a = zeros({2, 3});
  const Array b = zeros({4});
  const auto expect_mismatch = [&](const std::string& name, const std::function<void()>& action) {
    expect_error<ShapeError>(action, name + ": shapes (2, 3) and (4,) do not broadcast together");
  };
  expect_mismatch("add", [&] { a + b; });
  expect_mismatch("less", [&] { a < b; });
  expect_mismatch("less", [&] { a.astype(int8) < b.astype(uint64); });
  expect_mismatch("pow", [&] { pow(a, b); });
  expect_mismatch("divmod", [&] { divmod(a, b); });
  expect_mismatch("logaddexp", [&] { logaddexp(a, b); });
  expect_mismatch("allclose", [&] { allclose(a, b); });
  expect_error<ShapeError>([&] { where(b, 1, a); },
                           "where: shapes (4,), () and (2, 3) do not broadcast together");
  expect_error<ShapeError>([&] { clip(a, 1, b); },
                           "clip: shapes (2, 3), () and (4,) do not broadcast together");
  expect_error<ShapeError>(
      [&] { polyval(1, b); },
      "polyval: the coefficients need an axis, but the shapes are () and (4,)");
  constexpr int64_t vast = int64_t{1} << 40;
  EXPECT_THROW(zeros({vast, 1}) + zeros({vast}), ShapeError);
}

TEST(Elementwise, TypeErrorsNameEveryOperand) {
  const Array mask = zeros(2, bool_);
  const Array real = zeros(2, float32);
  const Array complex = zeros(2, complex64);
  expect_error<TypeError>([&] { -mask; }, "negative: not defined for bool");
  expect_error<TypeError>([&] { +mask; }, "positive: not defined for bool");
  expect_error<TypeError>([&] { mask - mask; }, "subtract: not defined for bool and bool");
  expect_error<TypeError>([&] { real& mask; }, "bitwise_and: not defined for float32 and bool");
  expect_error<TypeError>([&] { ldexp(mask, real); }, "ldexp: not defined for bool and float32");
  expect_error<TypeError>([&] { round(mask, 1); }, "round: not defined for bool");
  expect_error<TypeError>([&] { modf(complex); }, "modf: not defined for complex64");
  expect_error<TypeError>([&] { isposinf(complex); }, "isposinf: not defined for complex64");
  expect_error<TypeError>([&] { divmod(complex, 2); },
                          "divmod: not defined for complex64 and int64");
}

TEST(Elementwise, ANegativeIntegerPowerThatIsANumberThrowsAtTheCall) {
  const Array a = array({7, -7, 7});
  const std::string negative = "pow: an integer cannot be raised to a negative integer power";
  expect_error<ValueError>([&] { pow(a, -1); }, negative);
}

TEST(Elementwise, FloorDivisionRoundsDown) {
  expect_values(floor_divide(array({7, -7, 7}), array({2, 2, -2})), {3, -4, -4});
}

TEST(Elementwise, IntegerDivisionIsExactBesideTheLargestMultiples) {
  for (const auto& [dtype, highest] : {std::pair{int8, int64_t{INT8_MAX}},
                                       {uint16, UINT16_MAX},
                                       {int32, INT32_MAX},
                                       {uint32, UINT32_MAX}}) {
    SCOPED_TRACE(dtype);
    const bool is_signed = dtype == int8 || dtype == int32;
    std::vector<int64_t> dividends;
    std::vector<int64_t> divisors;
    std::vector<double> quotients;
    std::vector<double> rests;
    for (int64_t b = 2; b <= highest; b += 1 + b / 9) {
      const int64_t most = highest / b;
      for (const auto& [quotient, rest] :
           {std::pair{most, int64_t{0}}, {most - 1, b - 1}, {-most, 0}, {-most, 1}}) {
        if (quotient < 0 && !is_signed) continue;
        dividends.push_back(quotient * b + rest);
        divisors.push_back(b);
        quotients.push_back(static_cast<double>(quotient));
        rests.push_back(static_cast<double>(rest));
      }
    }
    const auto [quotient, rest] = divmod(array(dividends, dtype), array(divisors, dtype));
    expect_values(quotient, quotients);
    expect_values(rest, rests);
  }
}

TEST(Elementwise, AComplexArrayTimesOrOverARealOneWorksOnItsParts) {
  const Array z = array(Complexes{{infinity, 1}, {3, -infinity}});
  const Array r = array({2.F, 4.F});
  const std::vector<Array> results{z * r, r * z, z / r, z * 2};
  eval(results);
  EXPECT_EQ(results[0].to_vector<std::complex<double>>(),
            (Complexes{{infinity, 2}, {12, -infinity}}));
  EXPECT_EQ(results[1].to_vector<std::complex<double>>(),
            (Complexes{{infinity, 2}, {12, -infinity}}));
  EXPECT_EQ(results[2].to_vector<std::complex<double>>(),
            (Complexes{{infinity, 0.5}, {0.75, -infinity}}));
  EXPECT_EQ(results[3].to_vector<std::complex<double>>(),
            (Complexes{{infinity, 2}, {6, -infinity}}));
}

TEST(Elementwise, PairsAndPolynomials) {
  const Array x = array({-7.5, 7.5, not_a_number, 0.0});
  const auto [quotient, rest] = divmod(x, 2);
  Batch batch;
  batch.add(quotient, {4}, {-4, 3, not_a_number, 0});
  batch.add(rest, {4}, {0.5, 1.5, not_a_number, 0});
  batch.add(clip(x, -1, 2), {4}, {-1, 2, not_a_number, 0});
  batch.add(clip(x, 3, 2), {4}, {2, 2, not_a_number, 2});
  batch.add(polyval(array({2, 0, -1}), x), {4}, {111.5, 111.5, not_a_number, -1});
  batch.add(polyval(Array(), x), {4}, {0, 0, 0, 0});
  batch.add(round(array({15, 25, -35, 1234}), -1), {4}, {20, 20, -40, 1230});
  batch.check();
  EXPECT_EQ(polyval(zeros(2, int8), zeros(3, float32)).dtype(), float32);
}

TEST(Elementwise, ClipLeavesASideOpen) {
  const Array a = array({-3, 0, 5}, int8);
  EXPECT_EQ(clip(a, _, 1000).dtype(), int8);
  expect_values(hstack({clip(a, _, 1), clip(a, 0.5, _), clip(a, _, 1000), clip(a, _, _)}),
                {-3, 0, 1, 0.5, 0.5, 5, -3, 0, 5, -3, 0, 5});
  const ma::MaskedArray m = ma::masked_equal(a, 0);
  expect_values(
      hstack({clip(m, _, 1).filled(9), clip(a, m + 1, _).filled(9), clip(m, _, _).filled(9)}),
      {-3, 9, 1, -2, 9, 6, -3, 9, 5});
}

TEST(Elementwise, NanToNumReplacesEachPart) {
  const Array x = array({not_a_number, infinity, -infinity, 1.5}, float16);
  const Array z = make_complex(x, flip(x));
  EXPECT_EQ(nan_to_num(x).dtype(), float16);
  Batch batch;
  batch.add(nan_to_num(x), {4}, {0, 65504, -65504, 1.5});
  batch.add(bitcast(nan_to_num(z, {.nan = infinity, .posinf = 2, .neginf = 3}), float32), {8},
            {infinity, 1.5, 2, 3, 3, 2, 1.5, infinity});
  batch.add(nan_to_num(array({7})), {1}, {7});
  batch.add(nan_to_num(ma::masked_greater(x, 2)).filled(9), {4}, {0, 9, -65504, 1.5});
  batch.check();
}

TEST(Elementwise, NextafterStepsThroughBfloat16) {
  const Array x = array({1.0, 1.0, 0.0, infinity, -0x1p-133, 2.0}, bfloat16);
  const Array towards = array({2.0, 0.0, -1.0, 0.0, 1.0, not_a_number}, bfloat16);
  expect_values(nextafter(x, towards),
                {1 + 0x1p-7, 1 - 0x1p-8, -0x1p-133, 0xffp120, 0, not_a_number});
  const ElementwiseKernel next("next", {"a"}, "nextafter(a, 2.0f)");
  expect_values(next(ones(1, float32)), {1 + 0x1p-23});
}

TEST(Elementwise, I0OverflowsOnlyWhereItsValueDoes) {
  expect_near(i0(array({-713.0, 714.0})), {6.705128263670996e307, infinity}, 1e-14);
}

TEST(Elementwise, FmaRoundsOnce) {
  Batch batch;
  for (const auto& [dtype, step] :
       {std::pair{float16, 0x1p-8}, {bfloat16, 0x1p-6}, {float32, 0x1p-20}, {float64, 0x1p-40}}) {
    const Array x = array({1 + step}, dtype);
    batch.add(fma(x, x, -1 - 2 * step), {1}, {step * step});
  }
  batch.check();
}

TEST(Elementwise, ClosenessAndEquality) {
  const Array a = array({1.0, 100.0, infinity});
  EXPECT_TRUE(allclose(a, array({1.0, 100.0001, infinity})));
  EXPECT_FALSE(allclose(a, array({1.0, 100.01, infinity})));
  EXPECT_TRUE(allclose(a, array({1.0, 100.01, infinity}), 1e-3));
  EXPECT_TRUE(allclose(a, array({1.5, 100.0, infinity}), 0, 0.5));
  EXPECT_TRUE(allclose(Array(), 1));
  expect_values(isclose(a, infinity), {0, 0, 1});
  EXPECT_TRUE(array_equal(a, a));
  EXPECT_FALSE(array_equal(a, a.reshape({1, 3})));
  EXPECT_FALSE(array_equal(a, array({1.0, 100.0, not_a_number})));
}

TEST(Elementwise, AstypeAndCopyNeverAlias) {
  const Array a = array({1, 2});
  const Array converted = a.astype(int32);
  const Array copied = a.copy();
  const Array positive = +a;
  a.assign(0);
  for (const Array& kept : {converted, copied, positive}) expect_values(kept, {1, 2});
}

TEST(Elementwise, PlainNumbersAndBoolsStayPlain) {
  static_assert(std::is_same_v<decltype(ingot::abs(-1)), int>);
  static_assert(std::is_same_v<decltype(ingot::isnan(1.0)), bool>);
  static_assert(std::is_same_v<decltype(Array() && Array()), Array>);
  // NOLINTNEXTLINE(readability-simplify-boolean-expr): the bool is what is tested.
  static_assert(std::is_same_v<decltype(true && Array()), bool>);
  const Array ambiguous = zeros(2);
  EXPECT_TRUE(ambiguous.size() == 2 || ambiguous);
}

TEST(ComposedDivisors, OutrankTheStandardLibrarys) {
  // Here in namespace ingot, `using namespace std` would leave the standard ones hidden.
  using std::gcd, std::lcm, ingot::gcd, ingot::lcm;
  const Array a = array({4, 9}, int8);
  EXPECT_EQ(gcd(a, 6).dtype(), int8);
  expect_values(hstack({gcd(a, 6), gcd(6L, a), lcm(a, 6U), lcm(6, a)}),
                {2, 3, 2, 3, 12, 18, 12, 18});
  static_assert(gcd(4, 6) == 2);
}

}  // namespace
}  // namespace ingot::test
