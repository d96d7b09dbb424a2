// Stored arrays of more than 2^32 elements. Expected values come from formulas on the host.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <ingot/ingot.hpp>
#include <span>
#include <vector>

#include "support/backend.hpp"
#include "support/expect.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

using std::int64_t;

// Element i of the input is i % period. That is prime, so an index that wraps finds another value.
constexpr int64_t period = 251;
constexpr int64_t height = 262 * period;
constexpr int64_t width = 65'617;
constexpr int64_t elements = height * width;
constexpr int64_t past_int32 = (int64_t{1} << 31) + 8;
constexpr int64_t past_uint32 = (int64_t{1} << 32) + 8;
static_assert(elements - elements / period > past_uint32 + (1 << 20));

using Formula = std::function<int64_t(int64_t)>;

int64_t residue(int64_t i) { return i % period; }

/// The sum of the input's first `count` elements.
int64_t sum_of_residues(int64_t count) {
  const auto triangle = [](int64_t n) { return n * (n - 1) / 2; };
  return count / period * triangle(period) + triangle(count % period);
}

/// Checks both ends of the flattened array, the places where 32 bits run out, and a sample of all.
void expect_formula(const Array& a, const Formula& expected, Caller caller = Caller()) {
  const Array flat = a.eval().reshape(-1);
  const auto check = [&](int64_t start, int64_t stop, int64_t step) {
    const auto values = flat(slice(start, stop, step)).to_vector<int64_t>();
    for (int64_t i = start; const int64_t value : values) {
      if (value != expected(i)) {
        ADD_FAILURE_AT(caller.file, caller.line)
            << "element " << i << " is " << value << ", not " << expected(i);
        return;
      }
      i += step;
    }
  };
  constexpr int64_t reach = 1 << 16;
  for (const int64_t middle : {int64_t{0}, past_int32, past_uint32, flat.size()}) {
    check(std::max<int64_t>(middle - reach, 0), middle + reach, 1);
  }
  check(0, flat.size(), 100'003);
}

/// Checks every one of the bytes, which repeat as the input does.
void expect_periodic(const Array& a, const Formula& expected, Caller caller = Caller()) {
  std::vector<std::uint8_t> cycle(period);
  for (int64_t i = 0; i < period; ++i) cycle[i] = static_cast<std::uint8_t>(expected(i));
  std::vector<std::uint8_t> pattern;
  for (int turn = 0; turn < 1 << 17; ++turn)
    pattern.insert(pattern.end(), cycle.begin(), cycle.end());

  const Array flat = a.eval().reshape(-1);
  std::vector<std::uint8_t> actual(pattern.size());
  for (int64_t start = 0; start < flat.size(); start += std::ssize(pattern)) {
    const Array part = flat(slice(start, start + std::ssize(pattern)));
    part.copy_to(std::span(actual).first(part.size()));
    if (std::memcmp(actual.data(), pattern.data(), part.size()) != 0) {
      ADD_FAILURE_AT(caller.file, caller.line) << "wrong elements after " << start;
      return;
    }
  }
}

Array residues(int64_t count = elements) {
  return broadcast_to(counting({period}, uint8), {count / period + 1, period})
      .reshape(-1)(slice(_, count))
      .copy()
      .eval();
}

/// For tests that hold so many bytes at once for each element of the input.
template <int bytes_an_element>
class NeedsRoom : public testing::Test {
  void SetUp() override {
    if (runs_on("emulator")) GTEST_SKIP() << "The emulator would take hours.";
    release_pooled_memory();
    constexpr int64_t held = bytes_an_element * elements;
    constexpr int64_t needed = held + std::min(held / 10, int64_t{4} << 30);
    const int64_t free = free_device_bytes();
    if (free < needed) {
      GTEST_SKIP() << "It needs " << (needed >> 20) << " MiB; " << (free >> 20) << " are free.";
    }
  }
  void TearDown() override { release_pooled_memory(); }
};
using LargeInputs = NeedsRoom<1>;
using LargeResults = NeedsRoom<3>;
using LargeWideResults = NeedsRoom<9>;
/// A GPU sorts bytes as pairs of 32-bit words, between two buffers.
using LargeSortedResults = NeedsRoom<2 + 16>;

TEST_F(LargeInputs, ArgmaxFindsPositionsBeyond32Bits) {
  const Array x = residues();
  expect_values(argmax(x), {period - 1});
  x(past_uint32) = 255;
  EXPECT_EQ(argmax(x).item<int64_t>(), past_uint32);
  x(past_int32) = 255;
  EXPECT_EQ(argmax(x).item<int64_t>(), 2'147'483'656);
  EXPECT_EQ(argmax(x(slice(_, past_int32 + 100))).item<int64_t>(), 2'147'483'656);
  EXPECT_EQ(argmin(~flip(x)).item<int64_t>(), elements - 1 - past_uint32);
  const Array matrix = x.reshape({height, width});
  EXPECT_EQ(argmax(matrix, 1).eval()(past_uint32 / width).item<int64_t>(), past_uint32 % width);
}

TEST_F(LargeInputs, ReductionsSeeEveryElement) {
  const Array x = residues();
  EXPECT_EQ(sum(x).item<int64_t>(), sum_of_residues(elements));
  EXPECT_EQ(count_nonzero(x < 255).item<int64_t>(), elements);
  expect_near(mean(x.astype(float32)), {125}, 1e-6);
  expect_near(var(x), {(period * period - 1) / 12.0}, 1e-12);

  const Array matrix = x.reshape({height, width});
  expect_formula(sum(matrix, 1), [](int64_t row) {
    return sum_of_residues((row + 1) * width) - sum_of_residues(row * width);
  });
  x(-2) = 255;
  expect_formula(max(matrix, 0), [](int64_t column) { return column == width - 2 ? 255 : 250; });
  expect_values(max(x), {255});
}

TEST_F(LargeInputs, BinsCountBeyond32Bits) {
  const Array x = zeros({elements}, uint8);
  x(-1) = 2;
  expect_values(bincount(x), {elements - 1, 0, 1});
}

TEST_F(LargeInputs, IndicesReachEveryElement) {
  const Array x = residues();
  const Array places = array({past_uint32, past_int32, int64_t{-1}, past_uint32});
  expect_values(x(places), {131, 195, 250, 131});
  const Array matrix = x.reshape({height, width});
  expect_formula(matrix(array({-1, 0})),
                 [](int64_t i) { return residue(i < width ? elements - width + i : i - width); });

  x(places) = array({1, 2, 3, 4});
  add_at(x, places, 10);
  view::take(x, places)(2) += 100;
  expect_values(x(slice(past_uint32 - 1, past_uint32 + 2)), {130, 24, 132});
  expect_values(x(places), {24, 12, 113, 24});
  expect_values(x(slice(7, 10)), {7, 8, 9});
  EXPECT_THROW(x(array({elements})).item<int>(), IndexError);
}

TEST_F(LargeInputs, WritesInPlaceReachEveryElement) {
  Array x = residues();
  const ScopedRoom no_copy(1 << 30);
  x += 2;
  x.eval();
  x(slice(1, _)) -= 1;
  x(x == 100) = 0;
  expect_periodic(x(slice(period, _)), [](int64_t i) { return i == 99 ? 0 : i + 1; });
  const Array tail = x(slice(past_uint32, past_uint32 + 100));
  map_inplace<int>(tail, [](int value) { return value + 1; });
  expect_values(x(slice(past_uint32 - 1, past_uint32 + 2)), {131, 133, 134});
}

TEST_F(LargeResults, OfElementwiseWork) {
  const Array x = residues();
  expect_periodic(x * 3 + 1, [](int64_t i) { return i * 3 + 1; });
  expect_formula(x(slice(1, _)) ^ flip(x)(slice(_, -1)),
                 [](int64_t i) { return residue(i + 1) ^ residue(elements - 1 - i); });
  const Array matrix = x.reshape({height, width});
  expect_formula(matrix + matrix(_, slice(1, 2)),
                 [](int64_t i) { return (residue(i) + residue(i / width * width + 1)) % 256; });
  expect_formula((arange(elements) >> 25).astype(uint8), [](int64_t i) { return i >> 25; });
}

TEST_F(LargeResults, OfReductions) {
  const Array x = residues();
  expect_formula(max(sliding_window_view(x, {3}), 1), [](int64_t i) {
    return std::max({residue(i), residue(i + 1), residue(i + 2)});
  });
  const Array matrix = x.reshape({height, width});
  expect_formula(max(matrix, 1, {.keepdims = true}) - matrix,
                 [](int64_t i) { return period - 1 - residue(i); });
}

TEST_F(LargeResults, OfCopies) {
  const Array x = residues();
  const Array matrix = x.reshape({height, width});
  expect_formula(matrix.T().copy(),
                 [](int64_t i) { return residue(i % height * width + i / height); });
  expect_formula(roll(x, past_uint32),
                 [](int64_t i) { return residue(i + elements - past_uint32); });
  expect_formula(concatenate({x(slice(past_int32, _)), x(slice(_, past_int32))}),
                 [](int64_t i) { return residue(i + past_int32); });
  expect_formula(pad(x, {{3, 5}}, Pad::constant, 255),
                 [](int64_t i) { return i < 3 || i >= elements + 3 ? 255 : residue(i - 3); });

  const Array written = x.copy();
  written(slice(_, 1)) += 7;
  expect_values(written.eval()(0), {7});
  expect_periodic(written(slice(period, _)), residue);
}

TEST_F(LargeResults, OfTransfers) {
  if (free_host_bytes() < 3 * elements) GTEST_SKIP() << "The host has too little memory.";
  const std::vector<std::uint8_t> host = residues().to_vector<std::uint8_t>();
  EXPECT_EQ(host[past_uint32], residue(past_uint32));
  expect_periodic(array(host), residue);
}

TEST_F(LargeResults, OfGathers) {
  const Array x = residues();
  expect_formula(x((arange(elements) * 7) % elements), [](int64_t i) { return residue(7 * i); });
  expect_formula(flatnonzero(x == 250), [](int64_t i) { return i * period + 250; });
  const Array kept = x(x != 0);
  ASSERT_EQ(kept.size(), elements / period * (period - 1));
  expect_formula(kept, [](int64_t i) { return i % (period - 1) + 1; });
}

TEST_F(LargeWideResults, OfIntegerScans) {
  const Array x = residues();
  expect_formula(cumsum(x), [](int64_t i) { return sum_of_residues(i + 1); });
  expect_formula(cumsum(x.reshape({height, width}), 1), [](int64_t i) {
    return sum_of_residues(i + 1) - sum_of_residues(i / width * width);
  });
  expect_formula(cumsum(x.reshape({-1, period}), 0),
                 [](int64_t i) { return (i / period + 1) * residue(i); });
}

TEST_F(LargeWideResults, OfFloatScans) {
  // So few ones that every partial sum is exact.
  const Array x = ((arange(elements) & 1023) == 0).astype(float32);
  expect_formula(cumsum(x), [](int64_t i) { return i / 1024 + 1; });
}

TEST_F(LargeSortedResults, OfBytes) {
  expect_formula(sort(residues()), [](int64_t i) { return i / (elements / period); });
}

}  // namespace
}  // namespace ingot::test
