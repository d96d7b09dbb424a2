// ingot-latency: times how soon new code gives its first result. Run it on an empty cache.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <ingot/ingot.hpp>
#include <random>
#include <vector>

#include "command.hpp"

namespace ingot::bench {
namespace {

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Sums of 1,000 elements, each of three operations that no other has in that order.
Figures new_expressions() {
  using Operation = Array (*)(const Array&, const Array&);
  const std::vector<Operation> operations{
      [](const Array& x, const Array& y) { return x * 0.5 + y; },
      [](const Array& x, const Array& y) { return exp(-x) / y; },
      [](const Array& x, const Array& y) { return where(x > y, x, 1.0); }};
  const Array a = array(std::vector<double>(1000, 1.5));
  const Array b = array(std::vector<double>(1000, 2.5));
  std::vector<double> times;
  for (const Operation first : operations) {
    for (const Operation second : operations) {
      for (const Operation third : operations) {
        times.push_back(seconds_of([&] { sum(third(second(first(a, b), b), a)).item<double>(); }));
      }
    }
  }
  const double first = times.front();
  std::ranges::sort(times);
  return {{"first_s", first, 5}, {"ms", 1e3 * times[times.size() / 2], 3}};
}

template <int steps_between_reads>
Figures branching_loop() {
  std::minstd_rand coins;
  Array x = array(std::vector<double>(1000, 1.0));
  double total = 0;
  const double seconds = seconds_of([&] {
    for (int step = 1; step <= 10'000; ++step) {
      x = coins() % 2 == 0 ? x + 1 : x * 0.5;
      if (step % steps_between_reads == 0) total = sum(x).item<double>();
    }
  });
  return {{"first_s", seconds, 4}, {"checksum", total}};
}

Figures many_draws() {
  const auto work = [] {
    Array total = zeros({1000}, int64);
    for (int draw = 0; draw < 40; ++draw) total = total + random::integers(0, 1000, {1000});
    sum(total).item<std::int64_t>();
  };
  return {{"first_s", seconds_of(work), 4}};
}

/// 140 operations, of which 20 are math functions: more than one kernel may hold.
template <Dtype dtype>
Figures long_chain() {
  const Array start = array(std::vector<float>(1 << 22, 0.5F), dtype).eval();
  const auto work = [&] {
    Array x = start;
    for (int step = 0; step < 20; ++step) x = sin(abs(x * 0.5 + start) - 0.25) * x + 0.125;
    x.eval();
    synchronize();
  };
  return {{"first_s", seconds_of(work), 4}};
}

int run_cases(int argc, char** argv) {
  const std::vector<std::pair<std::string, Figures (*)()>> cases{
      {"new_expression", new_expressions},
      {"branching_loop", branching_loop<10'000>},
      {"branching_loop_with_reads", branching_loop<50>},
      {"many_draws", many_draws},
      {"long_chain_float16", long_chain<float16>},
      {"long_chain_bfloat16", long_chain<bfloat16>},
      {"long_chain_float32", long_chain<float32>}};
  Command command{.description = "Times first results.", .cold = true};
  for (const auto& entry : cases) command.known.push_back(entry.first);
  if (const auto status = command.parse(argc, argv)) return *status;
  bool passed = true;
  for (const auto& [name, measure] : cases) {
    if (command.names.empty() || std::ranges::count(command.names, name) > 0)
      passed &= print_figures(name, measure);
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace ingot::bench

int main(int argc, char** argv) try {
  return ingot::bench::run_cases(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ingot-latency: %s\n", error.what());
  return 1;
}
