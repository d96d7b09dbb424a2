// ingot-everyday: times one-liners on the default device, and prints a JSON line for each.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "../command.hpp"
#include "cases.hpp"

namespace ingot::bench::everyday {
namespace {

double seconds_each(const Call& call, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call().eval();
  synchronize();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / calls;
}

Figures measure(const Case& one, Scale scale, bool is_cold) {
  const Call call = one.prepare(scale);
  synchronize();
  Figures figures{{"first_s", seconds_each(call, 1), 3}};
  if (!is_cold) {
    // Batches of about 10 ms hide the wait for the device.
    const int calls = static_cast<int>(std::clamp(0.01 / seconds_each(call, 1), 1.0, 50.0));
    double times[3];
    for (double& time : times) time = seconds_each(call, calls);
    std::ranges::sort(times);
    figures.push_back({"ms", 1e3 * times[1], 4});
  }
  if (scale == Scale::small && one.comparable)
    figures.push_back({"checksum", programs::checksum({one.comparable(call())})});
  return figures;
}

int run(int argc, char** argv) {
  std::vector<Case> cases = one_liners();
  for (const Case& one : solvers_and_transforms()) cases.push_back(one);
  Command command{.description = "Times everyday one-liners.", .has_medium = true};
  for (const Case& one : cases) command.known.push_back(one.name);
  if (const auto status = command.parse(argc, argv)) return *status;

  const Scale scale = command.small ? Scale::small : command.medium ? Scale::medium : Scale::full;
  bool passed = true;
  for (const Case& one : cases) {
    if (command.names.empty() || std::ranges::count(command.names, one.name) > 0)
      passed &= print_figures(one.name, [&] { return measure(one, scale, command.cold); });
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace ingot::bench::everyday

int main(int argc, char** argv) try {
  return ingot::bench::everyday::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ingot-everyday: %s\n", error.what());
  return 1;
}
