// Checks that need a process of their own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>

namespace ingot::test {

/// A process that takes longer has hung, and is killed.
inline constexpr unsigned process_patience_seconds = 120;

/// Runs checks in a forked child.
class Child {
 public:
  explicit Child(const std::function<void()>& checks) {
    std::fflush(nullptr);
    id_ = fork();
    if (id_ != 0) return;
    alarm(process_patience_seconds);
    EXPECT_NO_THROW(checks());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
  }

  /// Waits for it.
  [[nodiscard]] bool passed() const {
    int status = 0;
    return waitpid(id_, &status, 0) == id_ && status == 0;
  }

 private:
  pid_t id_ = -1;
};

/// Starts the test program again for `checks`, lets it exit, and matches its stderr.
inline void expect_in_new_process(const std::function<void()>& checks,
                                  const testing::Matcher<const std::string&>& errors = testing::_) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    alarm(process_patience_seconds);
    checks();
    // A death test prints none of its own failures.
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part) {
      std::cerr << result.GetTestPartResult(part);
    }
    std::exit(result.Failed() ? EXIT_FAILURE : EXIT_SUCCESS);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(EXIT_SUCCESS), errors);
}

}  // namespace ingot::test
