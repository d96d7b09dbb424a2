// `round` to decimal places, where scaling by the power of ten would round or overflow.
#include <climits>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

/// Against division in 128 bits, for numbers around the halves and the ends of the range.
template <class T>
void expect_exact_rounding() {
  __extension__ using Wide = __int128;
  constexpr T lowest = std::numeric_limits<T>::min();
  constexpr T highest = std::numeric_limits<T>::max();
  std::vector<T> numbers{lowest, lowest + 1, highest, highest - 1, 0};
  for (Wide unit = 1; unit <= highest; unit *= 10) {
    for (const int units : {5, 15, 25, -5, -15, -25}) {
      for (const int offset : {-1, 0, 1}) numbers.push_back(static_cast<T>(units * unit + offset));
    }
  }
  const Array x = array(numbers);
  Wide unit = 1;
  for (int places = 1; places <= 21; ++places) {
    unit *= 10;
    std::vector<T> expected;
    for (const T number : numbers) {
      const Wide rest = (number % unit + unit) % unit;
      const Wide below = number - rest;
      const bool goes_up = 2 * rest > unit || (2 * rest == unit && below / unit % 2 != 0);
      expected.push_back(static_cast<T>(std::clamp<Wide>(below + goes_up * unit, lowest, highest)));
    }
    EXPECT_EQ(round(x, -places).to_vector<T>(), expected) << x.dtype() << " to " << places;
  }
  EXPECT_EQ(round(x, INT_MIN).to_vector<T>(), std::vector<T>(numbers.size()));
}

TEST(Rounding, OfWideIntegersIsExact) {
  EXPECT_EQ(round(array({std::int64_t{1700000000123456789}}), -6).item<std::int64_t>(),
            1700000000123000000);
  expect_exact_rounding<std::int64_t>();
  expect_exact_rounding<std::uint64_t>();
}

TEST(Rounding, OfNarrowIntegersIsExact) {
  expect_exact_rounding<std::int8_t>();
  expect_exact_rounding<std::uint16_t>();
  expect_exact_rounding<std::int32_t>();
  expect_exact_rounding<std::uint32_t>();
}

TEST(Rounding, LeavesNumbersThatHaveNoDigitToDrop) {
  const std::vector<std::pair<Dtype, std::vector<double>>> cases{
      {float16, {700, -65504, 0.5, infinity, not_a_number}},
      {bfloat16, {700, -0x1.fep127, 0.5, infinity, not_a_number}},
      {float32, {16777213, -0x1.fffffep127, 0.5, infinity, not_a_number}},
      {float64, {56294995342131.5, -1.7e308, 0.5, infinity, not_a_number}}};
  for (const auto& [dtype, numbers] : cases) {
    for (const int decimals : {2, 3, 5, 39, 309, INT_MAX}) {
      SCOPED_TRACE(to_string(dtype) + " to " + std::to_string(decimals));
      const Array rounded = round(array(numbers, dtype), decimals);
      EXPECT_EQ(rounded.dtype(), dtype);
      expect_values(rounded, numbers);
    }
  }
}

TEST(Rounding, TakesUnitsThatTheDtypeCannotHold) {
  const auto in = [](Dtype dtype, const std::vector<double>& x) {
    return array(x, dtype).to_vector<double>();
  };
  Batch batch;
  batch.add(round(array({1.24e-4, 3e-6}, float16), 5), {2}, in(float16, {1.2e-4, 0}));
  batch.add(round(array({0.01234, 3e-6}, bfloat16), 4), {2}, in(bfloat16, {0.0123, 0}));
  batch.add(round(array({1.26e-39, 1e-44}, float32), 40), {2}, in(float32, {1.3e-39, 0}));
  batch.add(round(array({1.26e-310, 5e-324}), 311), {2}, {1.3e-310, 0});
  batch.add(round(array({1.26e-310, 5e-324}), 400), {2}, {1.26e-310, 5e-324});
  batch.add(round(array({40000.0, -infinity}, float16), -5), {2}, {0, -infinity});
  batch.add(round(array({3e38, -infinity}, float32), -39), {2}, {0, -infinity});
  batch.add(round(array({1.7e308, -infinity}), INT_MIN), {2}, {0, -infinity});
  batch.add(signbit(round(array({1.0, -1.0}), -400)), {2}, {0, 1});
  const Array z = round(array({std::complex<float>(0x1p127F, 0.126F)}), 2);
  batch.add(real(z), {1}, {0x1p127});
  batch.add(imag(z), {1}, {0.13F});
  batch.check();
}

}  // namespace
}  // namespace ingot::test
