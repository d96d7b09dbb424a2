// Host conversions: rounding to 16 bits at every boundary, saturation, and unaligned memory.
#include "core/convert.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <limits>

namespace ingot {
namespace {

template <class To, class From>
To converted(From value, Dtype from = dtype_of<From>(), Dtype to = dtype_of<To>()) {
  To result{};
  convert(&value, from, &result, to, 1);
  return result;
}

/// Between each positive value and the next, the midpoint goes to the even one and no other does.
template <class Real>
void expect_rounding_to_nearest_even(Dtype dtype, uint16_t largest) {
  const auto narrowed = [&](Real x) { return converted<uint16_t>(x, dtype_of<Real>(), dtype); };
  for (uint16_t bits = 0; bits < largest; ++bits) {
    const auto low = converted<Real>(bits, dtype);
    const auto high = converted<Real>(static_cast<uint16_t>(bits + 1), dtype);
    const Real middle = low + (high - low) / 2;
    ASSERT_EQ(narrowed(-low), bits | 0x8000);
    ASSERT_EQ(narrowed(std::nextafter(middle, low)), bits);
    ASSERT_EQ(narrowed(middle), bits + bits % 2);
    ASSERT_EQ(narrowed(std::nextafter(middle, high)), bits + 1);
  }
}

TEST(Convert, RoundsToTheNearestSixteenBitFloat) {
  expect_rounding_to_nearest_even<float>(float16, 0x7bff);
  expect_rounding_to_nearest_even<double>(float16, 0x7bff);
  expect_rounding_to_nearest_even<float>(bfloat16, 0x7f7f);
}

TEST(Convert, OneNumberRoundsAsTheProcessorDoes) {
  for (int exponent = -155; exponent <= 127; ++exponent) {
    for (const double fraction : {1.0, 1 + 0x1p-24, 1 + 0x3p-24, 1.1, 2 - 0x1p-24, 2 - 0x3p-24}) {
      const double x = std::ldexp(fraction, exponent);
      for (const double near : {std::nextafter(x, 0), x, -std::nextafter(x, 2 * x)}) {
        const auto narrow = static_cast<float>(near);
        ASSERT_EQ(converted<float>(near), narrow) << near;
        ASSERT_EQ(converted<double>(narrow), narrow) << near;
      }
    }
  }
  for (const int64_t n : {0L, -16777217L, 16777219L, 2147483647L, 2147483648L, (1L << 60) + 1}) {
    EXPECT_EQ(converted<float>(n), static_cast<float>(n));
    EXPECT_EQ(converted<double>(n), static_cast<double>(n));
  }
  EXPECT_TRUE(std::signbit(converted<float>(-0.0)));
}

TEST(Convert, WidensFloat16ByItsDefinition) {
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const int exponent = bits >> 10;
    const int significand = (bits & 0x3ff) + (exponent == 0 ? 0 : 0x400);
    ASSERT_EQ(converted<double>(bits, float16),
              std::ldexp(significand, std::max(exponent, 1) - 25));
  }
}

TEST(Convert, SaturatesFloatsAndWrapsIntegers) {
  EXPECT_EQ(converted<int8_t>(1e9), 127);
  EXPECT_EQ(converted<uint32_t>(-1.5F), 0U);
  EXPECT_EQ(converted<int64_t>(0x1p63), std::numeric_limits<int64_t>::max());
  EXPECT_EQ(converted<int32_t>(std::nan("")), 0);
  EXPECT_EQ(converted<uint8_t>(-1), 255);
}

TEST(Convert, TakesAnyNonzeroByteForTrue) {
  const std::array<uint8_t, 2> bytes{7, 0};
  std::array<uint8_t, 2> result{};
  convert(bytes.data(), bool_, result.data(), bool_, 2);
  EXPECT_EQ(result, (std::array<uint8_t, 2>{1, 0}));
}

TEST(Convert, NeedsNoAlignment) {
  const std::array<double, 3> values{1.5, -2.5, 3};
  alignas(16) std::array<std::byte, 64> source{};
  alignas(16) std::array<std::byte, 64> destination{};
  std::memcpy(&source[1], values.data(), sizeof(values));
  convert(&source[1], float64, &destination[3], complex128, 3);
  std::array<double, 6> parts{};
  std::memcpy(parts.data(), &destination[3], sizeof(parts));
  EXPECT_EQ(parts, (std::array<double, 6>{1.5, 0, -2.5, 0, 3, 0}));
}

}  // namespace
}  // namespace ingot
