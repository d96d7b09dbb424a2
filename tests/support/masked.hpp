// What the tests of masked arrays share.
#pragma once

#include <ingot/ma.hpp>
#include <optional>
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

/// As expect_masked() for each, in one evaluation.
inline void expect_all_masked(const std::vector<std::pair<MaskedArray, MaybeNumbers>>& cases,
                              Caller caller = Caller()) {
  std::vector<MaskedArray> arrays;
  arrays.reserve(cases.size());
  for (const auto& each : cases) arrays.push_back(each.first);
  ma::eval(arrays);
  for (size_t index = 0; index < cases.size(); ++index) {
    SCOPED_TRACE("case " + std::to_string(index));
    expect_masked(cases[index].first, cases[index].second, caller);
  }
}

}  // namespace ingot::test
