// Random programs give the eager model's results. Each seed is a test.
#include <gtest/gtest.h>

#include <iostream>
#include <limits>

#include "eval/plan.hpp"
#include "random_programs/coverage.hpp"
#include "random_programs/generator.hpp"
#include "random_programs/loops/checking.hpp"
#include "random_programs/loops/writer.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::random_programs {
namespace {

int setting(const char* name, int otherwise) {
  return runtime::environment_integer(name, 0, std::numeric_limits<int>::max() / 2)
      .value_or(otherwise);
}

auto seeds(const char* count_name, int usual_count) {
  const int first = setting("INGOT_TEST_FIRST_SEED", 0);
  return testing::Range(first, first + setting(count_name, usual_count));
}

/// For scripts/compare_kernels.py.
void print_kernels(const graph::Program& program, const Target& target) {
  const schedule::Schedule schedule = schedule::make_schedule(program, target);
  for (const schedule::Step& step : schedule.steps) {
    for (const codegen::Launchable& launch : codegen::generate(schedule.program, step, target)) {
      std::cout << "---- " << launch.source.name << ", " << launch.blocks.hint() << " blocks of "
                << launch.threads << '\n'
                << launch.source.text;
    }
  }
}

class RandomProgram : public testing::TestWithParam<int> {
 public:
  static void SetUpTestSuite() {
    if (reports_coverage()) start_counting();
    if (setting("INGOT_TEST_PRINT_KERNELS", 0) != 0) evaluation::plan_observer = print_kernels;
  }
  static void TearDownTestSuite() {
    if (reports_coverage()) std::cout << coverage_report();
  }

 private:
  static bool reports_coverage() { return setting("INGOT_TEST_COVERAGE", 0) != 0; }
};

TEST_P(RandomProgram, AgreesWithTheEagerModel) {
  const Program program = generate(GetParam());
  // Before it runs, for a program that crashes.
  if (setting("INGOT_TEST_PRINT_PROGRAMS", 0) != 0) std::cout << to_cpp(program) << std::flush;
  const std::optional<std::string> mismatch = find_mismatch(program);
  if (!mismatch) return;
  const Program shorter = shrink(program, setting("INGOT_TEST_SHRINK_RUNS", 150));
  FAIL() << find_mismatch(shorter).value_or(*mismatch + ", but not on every run") << "\n\n"
         << to_cpp(shorter);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomProgram, seeds("INGOT_TEST_PROGRAMS", 20),
                         testing::PrintToStringParamName());

class RandomLoop : public RandomProgram {};

TEST_P(RandomLoop, AgreesWithTheEagerModel) {
  const loops::Block script = loops::generate_script(GetParam());
  if (setting("INGOT_TEST_PRINT_PROGRAMS", 0) != 0)
    std::cout << script_as_cpp(script) << std::flush;
  const std::optional<std::string> mismatch = script_mismatch(script);
  if (!mismatch) return;
  const loops::Block shorter = shrink_script(script, setting("INGOT_TEST_SHRINK_RUNS", 60));
  FAIL() << script_mismatch(shorter).value_or(*mismatch + ", but not on every run") << "\n\n"
         << script_as_cpp(shorter);
}

INSTANTIATE_TEST_SUITE_P(Loops, RandomLoop, seeds("INGOT_TEST_LOOPS", 6),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(RandomLoop);

}  // namespace
}  // namespace ingot::random_programs
