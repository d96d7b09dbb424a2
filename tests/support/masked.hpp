// What the tests of masked arrays share.
#pragma once

#include <ingot/ma.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {

using ma::masked;
using ma::MaskedArray;
using MaybeNumbers = std::vector<std::optional<double>>;

/// Stands for a masked element.
inline constexpr std::nullopt_t gone = std::nullopt;

/// A stored vector. Its masked elements hold `hidden`.
inline MaskedArray gappy(const MaybeNumbers& elements, Dtype dtype = int32, double hidden = 99) {
  std::vector<double> values;
  std::vector<uint8_t> flags;
  for (const std::optional<double>& element : elements) {
    values.push_back(element.value_or(hidden));
    flags.push_back(element ? 0 : 1);
  }
  return ma::masked_array(array(values, dtype), array(flags, bool_));
}

/// The elements in row-major order, read as doubles. Any NaN matches any NaN.
inline void expect_masked(const MaskedArray& actual, const MaybeNumbers& expected,
                          Caller caller = Caller()) {
  const MaybeNumbers elements = actual.eval().to_vector<double>();
  const auto match = [](std::optional<double> a, std::optional<double> b) {
    return a && b ? is_near(*a, *b, 1e-12) : a == b;
  };
  if (actual.mask().shape() == actual.shape() && std::ranges::equal(elements, expected, match))
    return;
  ADD_FAILURE_AT(caller.file, caller.line) << "  actual:   " << testing::PrintToString(elements)
                                           << "\n  expected: " << testing::PrintToString(expected);
}

/// As expect_masked() for each. They are read as one joined array, so that they share a kernel.
inline void expect_all_masked(const std::vector<std::pair<MaskedArray, MaybeNumbers>>& cases,
                              Caller caller = Caller()) {
  std::vector<Array> values;
  std::vector<Array> flags;
  for (const auto& [actual, expected] : cases) {
    EXPECT_EQ(actual.mask().shape(), actual.shape());
    values.push_back(ravel(actual.data()).astype(float64));
    flags.push_back(ravel(actual.mask()));
  }
  const MaskedArray joined = ma::masked_array(concatenate(values), concatenate(flags)).eval();
  int64_t end = 0;
  for (size_t index = 0; index < cases.size(); ++index) {
    SCOPED_TRACE("case " + std::to_string(index));
    const int64_t start = std::exchange(end, end + cases[index].first.size());
    expect_masked(joined(slice(start, end)), cases[index].second, caller);
  }
}

}  // namespace ingot::test
