// ingot-models: times whole models on the default device, and prints a JSON line for each.
//
// `compiles` is for the first call, `recompiles` for all later ones, `launches` (kernels and
// library calls) for the last, and `check` for the second.
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "../command.hpp"
#include "models.hpp"

namespace ingot::bench::models {
namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Figures measure(const Model& model, bool small) {
  const Call call = model.make(small);
  synchronize();
  std::vector<double> times;
  std::int64_t compiles = 0, disk_hits = 0, recompiles = 0, launches = 0, library_calls = 0,
               peak = 0;
  double checked = 0, later = 0;
  for (int i = 0; i <= 5 && later < 10; ++i) {
    const Stats before = stats();
    const double start = now();
    const Array result = call();
    synchronize();
    times.push_back(now() - start);
    const Stats after = stats();
    (i == 0 ? compiles : recompiles) += after.compiles - before.compiles;
    disk_hits += after.disk_hits - before.disk_hits;
    library_calls = after.library_calls - before.library_calls;
    launches = after.kernels - before.kernels + library_calls;
    peak = after.peak_bytes;
    if (i > 0) later += times.back();
    if (i == 1) checked = check(result);
  }
  std::sort(times.begin() + 1, times.end());
  return {{"first_s", times[0], 3},         {"ms", 1e3 * times[1 + (times.size() - 1) / 2], 4},
          {"compiles", compiles},           {"launches", launches},
          {"peak_mb", peak / 1e6, 1},       {"check", checked, 6},
          {"library_calls", library_calls}, {"recompiles", recompiles},
          {"disk_hits", disk_hits}};
}

int run(int argc, char** argv) {
  constexpr int reported_status = 3;  // Of a child that has printed its own error.
  const std::vector<Model> models = all();
  Command command{.description = "Times whole models. resnet50 runs only if it is named."};
  for (const Model& model : models) command.known.push_back(model.name);
  if (const auto status = command.parse(argc, argv)) return *status;
  if (command.names.empty()) {
    for (const Model& model : models) {
      if (model.by_default) command.names.push_back(model.name);
    }
  }

  bool passed = true;
  for (const std::string& name : command.names) {
    const Model& model = *std::find_if(models.begin(), models.end(),
                                       [&](const Model& other) { return other.name == name; });
    // Each runs in a child, so that it finds no kernel loaded. The parent never uses Ingot.
    const pid_t child = fork();
    if (child == 0) {
      return print_figures(name, [&] { return measure(model, command.small); }) ? 0
                                                                                : reported_status;
    }
    int status = 0;
    const bool ended = child > 0 && waitpid(child, &status, 0) == child;
    if (ended && status == 0) continue;
    passed = false;
    if (WIFEXITED(status) && WEXITSTATUS(status) == reported_status) continue;
    print_error(name, fmt::format("the child ended with status {}", status));
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace ingot::bench::models

int main(int argc, char** argv) try {
  return ingot::bench::models::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ingot-models: %s\n", error.what());
  return 1;
}
