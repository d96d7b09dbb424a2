// Random programs give the eager model's results. Each seed is a test.
#include <gtest/gtest.h>

#include <ingot/autodiff.hpp>
#include <iostream>
#include <limits>
#include <map>

#include "eval/plan.hpp"
#include "random_programs/coverage.hpp"
#include "random_programs/generator.hpp"
#include "random_programs/loops/checking.hpp"
#include "random_programs/loops/writer.hpp"
#include "random_programs/slopes.hpp"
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

struct Probed {
  std::string code;
  std::function<void(Probe&)> run;
};

/// All the seeds are one test, which fails if too few of them could be checked.
void expect_slopes(int count, int least_percent, const std::function<Probed(int)>& make) {
  if (count == 0) GTEST_SKIP() << "INGOT_TEST_GRADIENTS asks for none";
  using enum SlopeCheck::Verdict;
  const bool prints = setting("INGOT_TEST_PRINT_PROGRAMS", 0) != 0;
  const int first = setting("INGOT_TEST_FIRST_SEED", 0);
  std::map<SlopeCheck::Verdict, int> counts;
  for (int seed = first; seed < first + count; ++seed) {
    const Probed program = make(seed);
    if (prints) std::cout << "// Seed " << seed << '\n' << program.code << std::flush;
    const auto [verdict, details] = check_slopes(program.run, seed);
    if (prints) std::cout << "// " << details << '\n';
    ++counts[verdict];
    EXPECT_NE(verdict, differs) << "seed " << seed << ": " << details << "\n\n" << program.code;
  }
  std::cout << fmt::format(
      "Of {}, {} agree. Unchecked: {} flat, {} invalid, {} with no derivative, {} not finite.\n",
      count, counts[agrees], counts[flat], counts[invalid], counts[no_derivative],
      counts[not_finite]);
  EXPECT_GE(counts[agrees], count * least_percent / 100);
  EXPECT_LE(counts[not_finite], 1 + count / 50);
}

TEST(RandomGradients, OfProgramsAgreeWithDifferences) {
  expect_slopes(setting("INGOT_TEST_GRADIENTS", 0), 50, [](int seed) {
    const Program program = generate(seed, Purpose::slopes);
    return Probed{to_cpp(program), [=](Probe& probe) { run_probed(program, probe); }};
  });
}

TEST(RandomGradients, OfLoopsAgreeWithDifferences) {
  // A loop takes several times as long.
  expect_slopes(setting("INGOT_TEST_GRADIENTS", 0) / 4, 80, [](int seed) {
    const loops::Block script = loops::generate_script(seed, Purpose::slopes);
    const auto run_script = [=](Probe& probe) {
      loops::Frame<Array> frame;
      frame.probe = &probe;
      run(script, frame);
    };
    return Probed{script_as_cpp(script), run_script};
  });
}

/// Of one elementwise function of 200 numbers.
SlopeCheck::Verdict verdict_on(const std::function<Array(const Array&)>& f) {
  const auto program = [&](Probe& probe) {
    probe.before_statement();
    probe.output(f(probe.input(arange(200.0) % 7)));
  };
  return check_slopes(program, 1).verdict;
}

TEST(RandomGradients, NoticeOneWrongElementAndTrustNoJump) {
  if (setting("INGOT_TEST_GRADIENTS", 0) == 0) GTEST_SKIP() << "INGOT_TEST_GRADIENTS is not set";
  using enum SlopeCheck::Verdict;
  const auto with_error = [](double error) {
    const auto backward = [=](const Array& g, const Array& x) {
      return g * (cos(x) + error * (arange(200) == 77));
    };
    return custom_vjp([](const Array& x) { return sin(x); }, backward);
  };
  EXPECT_EQ(verdict_on(with_error(0)), agrees);
  EXPECT_EQ(verdict_on(with_error(0.01)), differs);
  EXPECT_EQ(verdict_on(with_error(NAN)), not_finite);
  EXPECT_EQ(verdict_on([](const Array& x) { return stop_gradient(x); }), differs);
  EXPECT_EQ(verdict_on([](const Array& x) { return floor(x); }), flat);
  EXPECT_NE(verdict_on([](const Array& x) { return x * 1e9 % 13; }), differs);
}

}  // namespace
}  // namespace ingot::random_programs
