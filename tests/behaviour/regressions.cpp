// Corners of the pipeline that ordinary programs seldom reach.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <limits>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

TEST(Laziness, AWriteThroughAReshapedStridedViewChangesTheParent) {
  const Array a = counting({2, 4});
  const Array evens = a(_, slice(_, _, 2)).reshape(4);
  evens(slice(1, 3)) = array({-1, -2});
  expect_values(a, {0, 1, -1, 3, -2, 5, 6, 7});
}

TEST(Laziness, ADrawHasOneValueHoweverOftenItIsRead) {
  const Array r = random::uniform({4});
  const std::vector<double> in_passing = (r * 1).to_vector<double>();
  expect_values(r - r, {0, 0, 0, 0});
  expect_values(r, in_passing);
  expect_values(r, in_passing);
  EXPECT_NE(random::uniform({4}).to_vector<double>(), in_passing);
}

TEST(Laziness, APlanForAWriteThatDoesNotOverlapIsNotReusedForOneThatDoes) {
  const auto after_writing_at = [](int d) {
    Array a = array({0, 10, 20, 30, 40, 50, 60, 70});
    a(slice(d, d + 4)) = a(slice(0, 4)) + 1;
    return a;
  };
  expect_values(after_writing_at(4), {0, 10, 20, 30, 1, 11, 21, 31});
  expect_values(after_writing_at(1), {0, 1, 11, 21, 31, 50, 60, 70});
}

TEST(EmptyProducts, AreZerosEvenInMemoryThatHeldOtherValues) {
  for (const Dtype dtype : {float32, float64, int32}) {
    expect_values(array({1, 2, 3, 4, 5, 6}, dtype), {1, 2, 3, 4, 5, 6});
    const Array product = matmul(empty({3, 0}, dtype), empty({0, 2}, dtype));
    EXPECT_EQ(product.dtype(), dtype);
    expect_array(product, {3, 2}, {0, 0, 0, 0, 0, 0});
  }
}

TEST(Reinterpretation, AWriteInWiderItemsKeepsTheBytesAfterTheLastWholeOne) {
  // `original` keeps the old buffer, so the writes cannot happen in place.
  const Array original = counting({7}, uint8);
  const Array assigned = original.copy();
  bitcast(assigned(slice(0, 4)), uint32).assign(array({0x09080706}));
  const Array scattered = original.copy();
  add_at(bitcast(scattered(slice(0, 4)), uint16), array({1, 1}), 0x0101);
  eval(assigned, scattered);
  expect_values(assigned, {6, 7, 8, 9, 4, 5, 6});
  expect_values(scattered, {0, 1, 4, 5, 4, 5, 6});
}

TEST(Reinterpretation, SplitsElementsThatAreNeverLoaded) {
  expect_values(bitcast(arange(3), int32) + 1, {1, 1, 2, 1, 3, 1});
  expect_values(bitcast(full({1}, 0x00020001, int32), int16) + 1, {2, 3});
  expect_values(real(bitcast(arange(2), complex128)), {0});
}

TEST(BadIndices, TouchNoMemoryWhenAChainIsCutBetweenTwoAxes) {
  const Array backwards = flip(counting({2, 100'000}), 1);
  const Array columns = array({99'999, 99'999});
  // At one of these lengths, the positions of the rows alone are stored.
  for (int length = 317; length <= 320; ++length) {
    Array rows = array({5, -5});
    for (int step = 0; step < length; ++step) rows = -rows;
    EXPECT_THROW(backwards(rows, columns).to_vector<int>(), IndexError);
  }
}

TEST(ShortSums, KeepTheirBitsWhenTheyAreStoredAfterBeingRecomputed) {
  const Array x = (1 / (counting({64, 32}, float32) + 3)).eval();
  const Array sums = sum(x, 1);
  const std::vector<float> in_passing = (flip(sums) * 1).to_vector<float>();
  EXPECT_FALSE(sums.is_evaluated());
  EXPECT_EQ(flip(sums.eval()).to_vector<float>(), in_passing);
}

TEST(ShortReductions, MayIndexThemselves) {
  const Array tops = max(array({1, 2, 0, 0, 0, 1}).reshape({3, 2}), 1);
  expect_values(take(tops, tops(0)), {1});
}

TEST(LongChains, OfStencilsFitInKernels) {
  Array a = counting({64}, uint8);
  for (int step = 0; step < 32; ++step) a = roll(a, 1) ^ roll(a, -1);
  expect_values(a(slice(0, 4)), {0, 0, 0, 0});
}

TEST(LongChains, OfShortReductionsFitInKernels) {
  Array a = counting({4, 4});
  for (int step = 0; step < 60; ++step) a = max(a, step % 2, {.keepdims = true}) + a - a;
  expect_values(a(0), {15, 15, 15, 15});
}

TEST(LongChains, OfJoinsFitInKernels) {
  Array a = counting({8});
  for (int step = 0; step < 32; ++step) a = concatenate({a(slice(3, _)), a(slice(_, 3))});
  expect_values(a(slice(0, 4)), {0, 1, 2, 3});
}

// The GPU's compiler has dropped each of these wraps; see `narrow` in runtime_kernels/cast.hpp.
template <class T>
void expect_row_extrema_to_wrap(Dtype dtype) {
  constexpr int rows = 128;
  constexpr int length = 33;
  std::vector<T> values;
  std::vector<double> least_differences;
  std::vector<double> greatest_sums;
  std::vector<double> counts_below;
  for (int row = 0; row < rows; ++row) {
    // Odd, so that each row has `length` nonzero elements.
    const auto element = [&](int column) { return static_cast<T>(row * 74 + column * 7910 + 1); };
    T least = std::numeric_limits<T>::max();
    T greatest = std::numeric_limits<T>::min();
    int below = 0;
    for (int column = 0; column < length; ++column) {
      values.push_back(element(column));
      const auto difference = static_cast<T>(element(column) - length);
      least = std::min(least, difference);
      greatest = std::max(greatest, static_cast<T>(element(column) + length));
      below += difference < element(column) ? 1 : 0;
    }
    least_differences.push_back(least);
    greatest_sums.push_back(greatest);
    counts_below.push_back(below);
  }
  const Array x = array(values, dtype).reshape({rows, length});
  const auto count = [&] { return count_nonzero(x, {1}, {.keepdims = true}).astype(dtype); };
  Batch batch;
  batch.add(min(x - count(), 1), {rows}, least_differences);
  batch.add(max(x + count(), 1), {rows}, greatest_sums);
  batch.add(sum(x - count() < x, 1), {rows}, counts_below);
  batch.check();
}

TEST(NarrowIntegers, WrapBeforeTheyAreCompared) {
  expect_row_extrema_to_wrap<int8_t>(int8);
  expect_row_extrema_to_wrap<uint8_t>(uint8);
  expect_row_extrema_to_wrap<int16_t>(int16);
}

TEST(NarrowIntegers, WrapWhenTheLowestIsNegated) {
  const Array x = array({-32768, -5, 7}, int16);
  const Array bytes = array({-128, -5, 7}, int8);
  const Array bits = array({32768, 5, 0}, uint16);
  Batch batch;
  batch.add((-x).astype(int32), {3}, {-32768, 5, -7});
  batch.add(abs(x).astype(int32), {3}, {-32768, 5, 7});
  batch.add(x < -x, {3}, {0, 1, 0});
  batch.add(abs(bytes).astype(int32), {3}, {-128, 5, 7});
  batch.add(bitcast(-bits, int16).astype(int32), {3}, {-32768, -5, 0});
  batch.check();
}

void expect_zeros(const Array& a, bool are_negative) {
  const Array stored = a.eval();
  EXPECT_TRUE(all((stored == 0) & (signbit(stored) == are_negative)).item<bool>());
}

TEST(SignedZeros, ACastThroughAnIntegerLosesTheSign) {
  for (const Dtype dtype : {float16, float32, float64}) {
    const Array fractions = full({4099}, -0.5, dtype).eval();
    for (const Dtype integer : {int16, int32, int64})
      expect_zeros(fractions.astype(integer).astype(dtype), false);
  }
}

TEST(SignedZeros, ANegatedFmaThatCancelsIsNegative) {
  for (const Dtype dtype : {float32, float64}) {
    const Array one = ones({4099}, dtype).eval();
    const Array minus_one = (-one).eval();
    expect_zeros(-fma(one, one, minus_one), true);
    const Array z = make_complex(fma(one, one, minus_one), fma(minus_one, one, one));
    expect_zeros(real(-z), true);
    expect_zeros(imag(conj(z)), true);
  }
}

}  // namespace
}  // namespace ingot::test
