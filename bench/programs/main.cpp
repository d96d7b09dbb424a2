// ingot-programs: times whole programs on the default device, and prints a JSON line for each.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "../command.hpp"
#include "programs.hpp"

namespace ingot::bench::programs {
namespace {

Figures measure(const Program& program, const Sizes& sizes, bool is_cold) {
  Arrays results;
  const auto call = [&](Stats& before, Stats& after) {
    results.clear();
    Arrays inputs = program.inputs(sizes);  // Programs write to their inputs.
    eval(inputs);
    synchronize();
    before = stats();
    const auto start = std::chrono::steady_clock::now();
    results = program.run(inputs, sizes);
    eval(results);
    synchronize();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    after = stats();
    return taken.count();
  };
  Stats a, b;
  const double first = call(a, b);
  const std::int64_t compiles = b.compiles - a.compiles, disk_hits = b.disk_hits - a.disk_hits;
  if (is_cold)
    return {{"first_s", first, 4}, {"compiles", compiles}, {"checksum", checksum(results)}};
  // A later call that still compiles is counted apart, and is timed only if none settles.
  std::int64_t later_compiles = 0;
  double spent = 0, unsettled = 0;
  std::vector<double> times;
  for (int calls = 1; times.size() < 5 && spent < 1.5; ++calls) {
    const double taken = call(a, b);
    const std::int64_t fresh = b.compiles - a.compiles + b.disk_hits - a.disk_hits;
    later_compiles += fresh;
    if (fresh > 0) unsettled += taken;
    if (fresh > 0 && calls < 6 && unsettled < 15) continue;
    times.push_back(taken);
    spent += taken;
  }
  std::sort(times.begin(), times.end());
  return {{"first_s", first, 3},
          {"ms", 1e3 * times[(times.size() - 1) / 2], 3},
          {"compiles", compiles},
          {"disk_hits", disk_hits},
          {"later_compiles", later_compiles},
          {"later_compiling_s", unsettled, 3},
          {"launches", b.kernels - a.kernels + b.library_calls - a.library_calls},
          {"checksum", checksum(results)}};
}

int run(int argc, char** argv) {
  const std::vector<Program> programs = all();
  Command command{.description = "Times whole scientific programs.", .has_medium = true};
  for (const Program& program : programs) command.known.push_back(program.name);
  if (const auto status = command.parse(argc, argv)) return *status;

  const Scale scale = command.small ? Scale::small : command.medium ? Scale::medium : Scale::full;
  bool passed = true;
  for (const Program& program : programs) {
    if (!command.names.empty() &&
        !std::count(command.names.begin(), command.names.end(), program.name))
      continue;
    passed &= print_figures(program.name,
                            [&] { return measure(program, program.sizes(scale), command.cold); });
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace ingot::bench::programs

int main(int argc, char** argv) try {
  return ingot::bench::programs::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ingot-programs: %s\n", error.what());
  return 1;
}
