// The caller's floating-point mode changes nothing, and is the caller's again afterwards.
#include <cfenv>
#include <functional>
#include <ingot/fmt.hpp>
#include <ingot/ingot.hpp>
#include <ingot/ma.hpp>
#include <ingot/nn.hpp>
#include <map>
#include <string>
#include <vector>

#include "support/backend.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace ingot::test {
namespace {

void flush_subnormals() {
  std::fenv_t environment;
  std::fegetenv(&environment);
#if defined(__x86_64__)
  environment.__mxcsr |= 0x8040;  // Results, and operands.
#else
  environment.__fpcr |= 1 << 24;
#endif
  std::fesetenv(&environment);
}

const std::map<std::string, void (*)()> float_modes = {
    {"default", [] {}},
    {"upward", [] { std::fesetround(FE_UPWARD); }},
    {"downward", [] { std::fesetround(FE_DOWNWARD); }},
    {"flush", flush_subnormals},
    {"trap", [] { feenableexcept(FE_ALL_EXCEPT); }},
};

/// The mode and the flags.
std::string float_environment() {
  std::fenv_t environment;
  std::fegetenv(&environment);
#if defined(__x86_64__)
  const auto control = environment.__mxcsr;
#else
  const auto control = environment.__fpcr;
#endif
  return fmt::format("{:x} {} {} {}", control, std::fegetround(), fegetexcept(),
                     std::fetestexcept(FE_ALL_EXCEPT));
}

template <class T>
std::string bits_of_results(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string bits_of_results(const Array& a) { return bits_of_results(to_bytes(a)); }

using FloatStatements = std::map<std::string, std::function<std::string()>>;

/// They give their results' bits or their errors' messages, and do no arithmetic of their own.
FloatStatements float_statements(const ScratchDirectory& scratch) {
  static constexpr double tiny = 3e-310;
  const auto thirds = [](const Shape& shape) { return (counting(shape, float64) + 1) / 3; };
  const auto odd_ones = [] { return array({0.1, -0.7, 1e-40, tiny, 1e300, not_a_number}); };
  const std::string path = scratch / "table.txt";
  const std::int64_t many = runs_on("emulator") ? 1000 : 1 << 20;
  return {
      {"kernel", [=] { return bits_of_results(thirds({many}) * tiny / 7); }},
      {"specials",
       [=] { return bits_of_results(isnan(log(odd_ones())) | isinf(exp(odd_ones()) / 0)); }},
      {"sum", [=] { return bits_of_results(sum(thirds({many}))); }},
      {"sort", [=] { return bits_of_results(sort(odd_ones() * -1)); }},
      {"product",
       [=] {
         return bits_of_results(matmul(thirds({120, 120}) * tiny, thirds({120, 120})));
       }},
      {"factor",
       [=] {
         const Array c = zeros({20, 20});
         gemm(thirds({20, 20}), thirds({20, 20}), c, tiny, 0.1);
         return bits_of_results(c);
       }},
      {"einsum",
       [=] {
         const Array a = thirds({3, 3});
         return bits_of_results(einsum("ab,bc,cd,de,ef,fg,gh->ah", {a, a, a, a, a, a, a}));
       }},
      {"numbers", [] { return bits_of_results(ones({2}, float32) * 0.1 * 16777217 * 1e-40); }},
      {"conversion", [=] { return bits_of_results(odd_ones().to_vector<float>()); }},
      {"item", [=] { return bits_of_results(std::vector{odd_ones()(0).item<float>()}); }},
      {"truth", [=] { return std::to_string(bool(odd_ones()(3))); }},
      {"creation",
       [] {
         return bits_of_results(array({0.1, 1e-6, 1e9}, float16));
       }},
      {"element",
       [] {
         const Array a = zeros({2}, float32).eval();
         a(0) = 0.7;
         return bits_of_results(a);
       }},
      {"arange",
       [] { return bits_of_results(arange(0.1, 0.4, 0.1)) + bits_of_results(arange(0, 1, 0.1)); }},
      {"whole arange", [] { return bits_of_results(arange(0, 10, 3)); }},
      {"linspace",
       [] { return bits_of_results(linspace(0.1, 1, 8)) + bits_of_results(linspace(0, tiny, 4)); }},
      {"isclose",
       [=] {
         return bits_of_results(isclose(array({0.0, tiny}), tiny, 0.3, 0));
       }},
      {"round",
       [=] {
         return bits_of_results(round(thirds({4}) * 1e-28, 30)) +
                bits_of_results(round(odd_ones(), 320));
       }},
      {"histogram", [=] { return bits_of_results(histogram(thirds({9}), 7, 0.1, 3).second); }},
      {"quantile", [=] { return bits_of_results(percentile(thirds({9}), 33.3)); }},
      {"bad quantile", [=] { return bits_of_results(quantile(thirds({9}), -tiny)); }},
      {"norm", [=] { return bits_of_results(norm(thirds({9}), 3)); }},
      {"variance",
       [=] {
         return bits_of_results(var(thirds({9}))) + bits_of_results(cov(thirds({2, 5})));
       }},
      {"no freedom", [=] { return bits_of_results(var(thirds({2}), _, {.ddof = 2})); }},
      {"interp",
       [=] {
         return bits_of_results(interp(thirds({4}), thirds({3}), thirds({3}), {.period = 0.7}));
       }},
      {"softplus", [=] { return bits_of_results(nn::softplus(thirds({4}), {.beta = 3})); }},
      {"layer_norm",
       [=] {
         const Array x = thirds({2, 3});
         return bits_of_results(nn::layer_norm(x)) +
                bits_of_results(nn::layer_norm_backward(x * x, x).input);
       }},
      {"batch_norm",
       [=] {
         const Array x = thirds({7, 2});
         const nn::RunningStatistics running{zeros({2}), ones({2})};
         const Array y = nn::batch_norm(x, {}, {}, {.running = running, .momentum = 0.3});
         return bits_of_results(y) + bits_of_results(running.variance) +
                bits_of_results(nn::batch_norm_backward(x * x, x).input);
       }},
      {"masked",
       [=] { return bits_of_results(ma::masked_values(odd_ones(), tiny, 0.3, 0).mask()); }},
      {"printing", [=] { return to_string(odd_ones()) + to_string(thirds({3}).astype(float16)); }},
      {"format", [=] { return fmt::format("{:.3e} {}", odd_ones(), odd_ones()(3)); }},
      {"savetxt",
       [=] {
         savetxt(path, odd_ones());
         return file_contents(path);
       }},
      {"loadtxt",
       [=] {
         write_contents(path, "0.1\n0.3\n1e-40\n3e-310\n1e-400\n");
         return bits_of_results(loadtxt(path)) + bits_of_results(loadtxt(path, {.dtype = float32}));
       }},
      {"explain",
       [=] {
         return explain({sum(thirds({3001, 77}), 0)}, {"sm_90"}).text();
       }},
  };
}

std::string outcome_of(const std::function<std::string()>& statement) {
  try {
    return statement();
  } catch (const ValueError& error) {
    return error.what();
  }
}

/// The first mode is the one in which the threads start, and kernels are planned.
void expect_one_outcome_starting_in(const std::string& first_mode) {
  const ScratchDirectory scratch;
  for (const auto& [name, statement] : float_statements(scratch)) {
    const auto outcome_in = [&, &name = name, &statement = statement](const std::string& mode) {
      std::fesetenv(FE_DFL_ENV);
      float_modes.at(mode)();
      const std::string before = float_environment();
      std::string outcome = outcome_of(statement);
      const std::string after = float_environment();
      std::fesetenv(FE_DFL_ENV);
      EXPECT_EQ(after, before) << name << ", " << mode;
      return outcome;
    };
    const std::string first = outcome_in(first_mode);
    for (const auto& mode : float_modes) {
      EXPECT_TRUE(outcome_in(mode.first) == first) << name << ", " << mode.first;
    }
  }
}

TEST(FloatMode, ChangesNothingOnceThreadsHaveStarted) { expect_one_outcome_starting_in("default"); }

TEST(FloatMode, NewThreadsDoNotInheritRounding) {
  expect_in_new_process([] { expect_one_outcome_starting_in("upward"); });
}

TEST(FloatMode, NewThreadsDoNotInheritTraps) {
  expect_in_new_process([] { expect_one_outcome_starting_in("trap"); });
}

TEST(FloatMode, FlagsThatWereRaisedStayRaised) {
  std::feclearexcept(FE_ALL_EXCEPT);
  std::feraiseexcept(FE_OVERFLOW | FE_DIVBYZERO);
  const std::string before = float_environment();
  (sqrt(arange(0.1, 1, 0.3) - 2) / 3).eval();
  EXPECT_EQ(float_environment(), before);
}

TEST(FloatMode, CallbacksRunInTheCallers) {
  const DeviceScope scope(Device::cpu());
  std::vector<double> memory = {1, 2};
  std::vector<int> seen;
  const auto look = [&] { seen.push_back(std::fegetround()); };
  std::fesetround(FE_UPWARD);
  // Evaluating it drops the last use of the memory.
  const Array pending = wrap(memory.data(), {2}, float64, Device::cpu(), look) / 3;
  for_each<float>(pending, [&](float /*value*/) { look(); });
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(seen, std::vector(3, FE_UPWARD));
}

}  // namespace
}  // namespace ingot::test
