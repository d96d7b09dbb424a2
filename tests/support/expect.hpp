// Checks that the behavioural tests share. A failure is reported at the caller's line.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "support/messages.hpp"

namespace ingot::test {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline constexpr std::array all_dtypes{bool_,    int8,    int16,   int32,     int64,
                                       uint8,    uint16,  uint32,  uint64,    float16,
                                       bfloat16, float32, float64, complex64, complex128};

/// The place of a call, as a default argument. Clang 14 lacks std::source_location.
struct Caller {
  explicit Caller(const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file(in), line(at) {}

  const char* file;
  int line;
};

/// Whether `actual` is within `tolerance * max(1, |expected|)`. Any NaN matches any NaN.
inline bool is_near(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

/// The elements in row-major order, read as doubles, are near `expected`.
inline void expect_near(const Array& actual, const std::vector<double>& expected, double tolerance,
                        Caller caller = Caller()) {
  const std::vector<double> values = actual.to_vector<double>();
  const auto near = [&](double a, double b) { return is_near(a, b, tolerance); };
  const auto [mine, theirs] =
      std::mismatch(values.begin(), values.end(), expected.begin(), expected.end(), near);
  if (mine == values.end() && theirs == expected.end()) return;
  ADD_FAILURE_AT(caller.file, caller.line) << "values differ from element " << mine - values.begin()
                                           << "\n  actual:   " << testing::PrintToString(values)
                                           << "\n  expected: " << testing::PrintToString(expected);
}

/// The elements in row-major order, read as doubles, equal `expected`.
inline void expect_values(const Array& actual, const std::vector<double>& expected,
                          Caller caller = Caller()) {
  expect_near(actual, expected, 0, caller);
}

/// The shape and the values.
inline void expect_array(const Array& actual, const Shape& shape,
                         const std::vector<double>& expected, Caller caller = Caller()) {
  if (actual.shape() != shape) {
    ADD_FAILURE_AT(caller.file, caller.line) << "shape " << actual.shape() << " is not " << shape;
  }
  expect_values(actual, expected, caller);
}

/// Checks that are made together, so that their arrays can share kernels. Call check() last.
class Batch {
 public:
  Batch() = default;
  Batch(Batch&&) = delete;
  ~Batch() { EXPECT_TRUE(cases_.empty()) << "a Batch was never checked"; }

  void add(const Array& actual, const Shape& shape, std::vector<double> expected,
           double tolerance = 0, Caller caller = Caller()) {
    arrays_.push_back(actual);
    cases_.push_back({shape, std::move(expected), tolerance, caller});
  }

  void check() {
    const std::vector<Array> arrays = std::exchange(arrays_, {});
    const std::vector<Case> cases = std::exchange(cases_, {});
    eval(arrays);
    for (std::size_t index = 0; index < cases.size(); ++index) {
      const auto& [shape, expected, tolerance, caller] = cases[index];
      const testing::ScopedTrace trace(caller.file, caller.line, "case " + std::to_string(index));
      EXPECT_EQ(arrays[index].shape(), shape);
      expect_near(arrays[index], expected, tolerance, caller);
    }
  }

 private:
  struct Case {
    Shape shape;
    std::vector<double> expected;
    double tolerance;
    Caller caller;
  };

  std::vector<Array> arrays_;
  std::vector<Case> cases_;
};

/// Whether compiled or found on disk.
inline std::int64_t kernels_loaded() { return stats().compiles + stats().disk_hits; }

inline std::vector<int> count_to(int stop) {
  std::vector<int> numbers(stop);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// 0, 1, 2, ... in row-major order, already stored.
inline Array counting(const Shape& shape, Dtype dtype = int32) {
  std::size_t count = 1;
  for (const std::int64_t extent : shape) count *= static_cast<std::size_t>(extent);
  std::vector<std::int64_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return array(values, dtype).reshape(shape);
}

/// `action` throws an ErrorType, whose message `check` is given.
template <class ErrorType>
void expect_thrown(const std::function<void()>& action,
                   const std::function<void(const std::string&)>& check) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_NE(dynamic_cast<const ErrorType*>(&error), nullptr) << "another type of error";
    check(error.what());
    note_checked(error);
  }
}

/// `action` throws an ErrorType with exactly this message.
template <class ErrorType>
void expect_error(const std::function<void()>& action, const std::string& message,
                  Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, "expected: " + message);
  expect_thrown<ErrorType>(action, [&](const std::string& actual) { EXPECT_EQ(actual, message); });
}

/// For a message that depends on the machine: it has all of `parts`.
template <class ErrorType>
void expect_error_with(const std::function<void()>& action, const std::vector<std::string>& parts,
                       Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, "expected an error");
  expect_thrown<ErrorType>(action, [&](const std::string& actual) {
    for (const std::string& part : parts) {
      EXPECT_NE(actual.find(part), std::string::npos) << actual << "\nlacks: " << part;
    }
  });
}

/// What evaluating `arrays` would run on an H100; it needs no GPU.
inline Plan gpu_plan(const std::vector<Array>& arrays) {
  return explain(arrays, {.target = "sm_90"});
}

/// On an H100, `arrays` take one kernel and nothing else is stored.
inline void expect_one_kernel(const std::vector<Array>& arrays, Caller caller = Caller()) {
  const Plan plan = gpu_plan(arrays);
  if (plan.kernels() == 1 && plan.library_calls() == 0 && plan.temporary_bytes() == 0) return;
  ADD_FAILURE_AT(caller.file, caller.line) << "not one kernel without temporaries:\n"
                                           << plan.text();
}

}  // namespace ingot::test
