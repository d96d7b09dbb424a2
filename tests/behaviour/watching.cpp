// INGOT_PROFILE and INGOT_EAGER. A process reads each once, so every case runs in a new one.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <iostream>

#include "support/environment.hpp"
#include "support/expect.hpp"
#include "support/process.hpp"

namespace ingot::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// Runs `checks` in a new process that has this setting, and matches its stderr.
void expect_in_process(const char* variable, const char* value, const std::function<void()>& checks,
                       const testing::Matcher<const std::string&>& errors) {
  const ScopedVariable setting(variable, value);
  expect_in_new_process(checks, errors);
}

TEST(Profile, CountsEveryLaunchAndWait) {
  const auto program = [] {
    Array x = counting({4}, float32);
    // More than are ever left unfinished, and the last are never waited for.
    for (int step = 0; step < 3000; ++step) x = (x + 1).eval();
    expect_values(x, {3000, 3001, 3002, 3003});
    for (int step = 0; step < 5; ++step) x = (x + 1).eval();
  };
  expect_in_process(
      "INGOT_PROFILE", "1", program,
      AllOf(
          ContainsRegex("\nadd_f32 +([0-9a-f]{10}|baseline) +(cpu|cuda:0) +3005 +[0-9.]+ [mu]?s "),
          ContainsRegex("\nCompiling +[0-9.]+ [mu]?s"),
          ContainsRegex("\n  to_vector +[0-9.]+ [mu]?s +waits: 1\n")));
}

TEST(Profile, IsPrintedOnlyByTheProcessThatBeganIt) {
  const auto program = [] {
    const DeviceScope scope(Device::cpu());
    (counting({4}, float32) + 1).eval();
    const pid_t child = fork();
    if (child == 0) std::exit((counting({4}, float32) + 1).to_vector<int>().back());
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status), 4);
  };
  expect_in_process(
      "INGOT_PROFILE", "1", program,
      AllOf(HasSubstr("kernels: 1, library calls: 0"), Not(ContainsRegex("GB/s.*GB/s"))));
}

TEST(Eager, RunsEachOperationAtItsCall) {
  const auto program = [] {
    Array x = counting({4}, float32);
    const std::int64_t launches = stats().kernels;
    const Array y = x + 1;
    EXPECT_TRUE(y.is_evaluated());
    EXPECT_EQ(stats().kernels, launches + 1);
    const Array z = y + 1 + 1;
    EXPECT_EQ(stats().kernels, launches + 3);
    x += z;
    EXPECT_TRUE(x.is_evaluated());
    x(0) = -1;
    EXPECT_TRUE(x.is_evaluated());
    EXPECT_TRUE(cumsum(x).is_evaluated());
    expect_values(x, {-1, 5, 7, 9});
    EXPECT_FALSE(zeros({1 << 20, 1 << 20}).is_evaluated());
  };
  expect_in_process("INGOT_EAGER", "1", program, "");
}

TEST(Eager, ThrowsAnErrorInTheDataAtItsOwnLine) {
  const auto program = [] {
    Array a = counting({4});
    const Array beyond = array({1, 4});
    const std::string bad_index = ": an index array holds an index that is out of range";
    expect_error<ZeroDivisionError>([&] { a % a; }, "remainder: integer division by zero");
    expect_error<IndexError>([&] { a(beyond); }, "index" + bad_index);
    expect_error<IndexError>([&] { take(a, beyond); }, "take" + bad_index);
    expect_error<IndexError>([&] { a(beyond) = 7; }, "index" + bad_index);
    expect_error<ZeroDivisionError>([&] { a %= a; }, "remainder: integer division by zero");
    synchronize();
    expect_values(a, {0, 1, 2, 3});
  };
  expect_in_process("INGOT_EAGER", "1", program, "");
}

TEST(Eager, RefusesABadSetting) {
  const auto program = [] {
    expect_error<ValueError>([] { zeros({1}); },
                             "INGOT_EAGER: 'yes' is not an integer from 0 to 1");
  };
  expect_in_process("INGOT_EAGER", "yes", program, "");
}

}  // namespace
}  // namespace ingot::test
