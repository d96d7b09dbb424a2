// ingot-bench: times workloads on the default device, and prints a JSON line for each.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>

#include "host_loops.hpp"
#include "nn.hpp"
#include "regret/report.hpp"
#include "sweep.hpp"
#include "timing.hpp"
#include "workloads.hpp"

namespace ingot::bench {
namespace {

using Json = nlohmann::ordered_json;

struct Options {
  std::vector<std::string> names;
  bool fast_math = false;
  bool explain = false;
  bool sweep = false;
  bool nn = false;
  bool host_loops = false;
  bool regret = false;
  bool check = false;
  bool skip_check = false;
  bool skip_peak = false;
  std::string target;
  double scale = 1;
  Batches batches;
  double copy_gb_s = 0;
  regret::Settings contests{.jobs = static_cast<int>(std::thread::hardware_concurrency()) - 1};
};

double rounded(double value, int decimals) {
  const double unit = std::pow(10, decimals);
  return std::round(value * unit) / unit;
}

double gigabytes_per_second(std::int64_t bytes, double seconds) {
  return static_cast<double>(bytes) / seconds / 1e9;
}

/// Prints a line that names what was run, then what `measure` adds to it or the error that stops
/// it.
Json report(const Options& options, const char* key, const Json& value,
            const std::function<void(Json&)>& measure) {
  Json line{{"peer", options.fast_math ? "ingot-fast-math" : "ingot"},
            {"device", default_device().is_cpu() ? "cpu" : "cuda"},
            {key, value}};
  try {
    measure(line);
  } catch (const std::exception& error) {
    line["error"] = error.what();
  }
  fmt::print("{}\n", line.dump());
  std::fflush(stdout);
  return line;
}

void print_plan(const std::string& name, const Computation& run, const Arrays& inputs,
                const Options& options) {
  const Plan found = plan(run, inputs, {.target = options.target});
  fmt::print("==== {}\n{}\n", name, found.text());
  for (int kernel = 0; kernel < found.kernels(); ++kernel) {
    fmt::print("---- {}, kernel {}\n{}\n", name, kernel, found.source(kernel));
  }
}

// ---- Workloads

std::vector<Workload> chosen_workloads(const Options& options) {
  if (options.nn) return nn_workloads(options.scale, options.names);
  if (options.names.empty()) return workloads(options.scale);
  std::vector<Workload> chosen;
  for (const std::string& name : options.names)
    chosen.push_back(find_workload(name, options.scale));
  return chosen;
}

void time_workload(const Workload& workload, const Options& options, Json& line) {
  Loop loop(workload.run, workload.arguments(generate(workload.inputs)), workload.state);
  const Timing timing = loop.time(options.batches);
  line["us"] = rounded(timing.seconds * 1e6, 1);
  line["first_s"] = rounded(timing.first_seconds, 3);
  line["kernels"] = timing.kernels;
  line["library_calls"] = timing.library_calls;
  line["compiles"] = timing.compiles;
  if (!options.skip_peak) line["allocated_bytes"] = loop.allocated_bytes();
  if (workload.floor_bytes == 0) return;
  line["floor_bytes"] = workload.floor_bytes;
  line["floor_gb_s"] = rounded(gigabytes_per_second(workload.floor_bytes, timing.seconds), 1);
}

bool run_workloads(const Options& options) {
  bool passed = true;
  for (const Workload& workload : chosen_workloads(options)) {
    if (options.explain) {
      print_plan(workload.name, workload.run, workload.arguments(placeholders(workload.inputs)),
                 options);
      continue;
    }
    const Json result = report(options, "workload", workload.name, [&](Json& line) {
      time_workload(workload, options, line);
      if (!options.skip_check) verify(workload);
      line["checked"] = !options.skip_check;
    });
    passed &= !result.contains("error");
    release_pooled_memory();
  }
  return passed;
}

// ---- The sweep

void summarize_sweep(std::vector<Json> lines, Json& summary) {
  constexpr std::size_t worst_shown = 12;
  std::erase_if(lines, [](const Json& line) { return line.contains("error"); });
  if (lines.empty()) return;
  std::sort(lines.begin(), lines.end(),
            [](const Json& a, const Json& b) { return a["percent"] < b["percent"]; });
  std::vector<double> percents;
  for (const Json& line : lines) percents.push_back(line["percent"]);
  summary["median_percent"] = rounded(median(percents), 1);
  for (std::size_t i = 0; i < std::min(worst_shown, lines.size()); ++i) {
    summary["worst"][lines[i]["case"].get<std::string>()] = percents[i];
  }
}

bool time_sweep(const std::vector<SweepCase>& cases, const Options& options) {
  const double copy_gb_s =
      options.copy_gb_s > 0 ? options.copy_gb_s : measure_copy_rate(options.scale) / 1e9;
  SweepData data(cases);
  warm_up(cases, data);

  std::vector<Json> lines;
  for (const SweepCase& sweep_case : cases) {
    lines.push_back(report(options, "case", sweep_case.name(), [&](Json& line) {
      const Timing timing = Loop(sweep_case.computation(), data.parents(sweep_case))
                                .time({.count = 3, .seconds = 0.003});
      const double rate = gigabytes_per_second(sweep_case.floor_bytes(), timing.seconds);
      line["us"] = rounded(timing.seconds * 1e6, 1);
      line["kernels"] = timing.kernels;
      line["floor_bytes"] = sweep_case.floor_bytes();
      line["percent"] = rounded(100 * rate / copy_gb_s, 1);
      if (options.check) data.verify(sweep_case);
    }));
  }
  const auto failures = std::count_if(lines.begin(), lines.end(),
                                      [](const Json& line) { return line.contains("error"); });
  report(options, "cases", cases.size(), [&](Json& summary) {
    summary["failures"] = failures;
    summary["copy_gb_s"] = rounded(copy_gb_s, 1);
    summarize_sweep(lines, summary);
  });
  return failures == 0;
}

bool run_sweep(const Options& options) {
  const std::vector<SweepCase> cases = sweep_cases(options.scale, options.names);
  if (cases.empty()) {
    throw ValueError("no case of the sweep matches; names look like sum/float32/8192x8192/axis0");
  }
  if (!options.explain) return time_sweep(cases, options);
  for (const SweepCase& sweep_case : cases) {
    print_plan(sweep_case.name(), sweep_case.computation(), placeholders(sweep_case.parents()),
               options);
  }
  return true;
}

// ---- Host loops

void run_host_loops(const Options& options) {
  for (const Figure& figure : time_host_loops(options.scale)) {
    report(options, "figure", figure.name, [&](Json& line) {
      line["us"] = rounded(figure.seconds * 1e6, 3);
      line["per"] = figure.unit;
      line["new_kernels"] = figure.new_kernels;
      if (figure.baseline.empty()) return;
      line["baseline"] = figure.baseline;
      line["ratio"] = rounded(figure.ratio(), 3);
      line["target_ratio"] = figure.target_ratio;
      if (figure.target_seconds) line["target_us"] = *figure.target_seconds * 1e6;
      if (figure.target_kernels) line["target_kernels"] = *figure.target_kernels;
      line["met"] = figure.meets_targets();
    });
  }
}

// ---- Mappings

bool run_regret(const Options& options) {
  if (options.explain && options.target.empty()) {
    throw ValueError("--regret --explain needs a --target, such as sm_90");
  }
  regret::Settings settings = options.contests;
  settings.names = options.names;
  settings.scale = options.scale;
  settings.target = options.target;
  return regret::report(settings);
}

// ---- The command line

void describe(CLI::App& app, Options& options) {
  app.add_option(
      "workloads", options.names,
      "Workloads to run, or with --sweep, --nn or --regret parts of names; all by default");
  app.add_flag("--fast-math", options.fast_math, "Record everything under FastMath");
  app.add_option("--scale", options.scale, "Multiply the amount of work by this")
      ->check(CLI::PositiveNumber);
  app.add_option("--batch-seconds", options.batches.seconds, "Time a workload in batches this long")
      ->check(CLI::PositiveNumber);
  CLI::Option* explain =
      app.add_flag("--explain", options.explain, "Print plans and kernel sources; run nothing");
  app.add_option("--target", options.target, "Plan for this device, such as sm_90 or cpu")
      ->needs(explain);
  CLI::Option* sweep =
      app.add_flag("--sweep", options.sweep, "Time simple operations over many shapes and dtypes");
  app.add_flag("--check", options.check, "Check the sweep's results against plain loops")
      ->needs(sweep);
  app.add_option("--copy-rate", options.copy_gb_s,
                 "Rate the sweep against these GB/s, not a measured copy")
      ->needs(sweep)
      ->check(CLI::PositiveNumber);
  app.add_flag("--no-peak", options.skip_peak, "Do not measure the memory that a call allocates");
  app.add_flag("--no-check", options.skip_check, "Do not check the workloads' results")
      ->excludes(sweep);
  CLI::Option* nn =
      app.add_flag("--nn", options.nn, "Time the layers of neural networks")->excludes(sweep);
  CLI::Option* regret =
      app.add_flag("--regret", options.regret, "Time every candidate GPU mapping on random shapes")
          ->excludes(sweep, nn);
  app.add_option("--seed", options.contests.seed, "Draw the shapes from this seed")->needs(regret);
  app.add_option("--cases", options.contests.random_cases, "Draw this many cases")
      ->needs(regret)
      ->check(CLI::Range(0, 4000));
  app.add_flag("--benchmarks", options.contests.has_benchmarks, "Add the benchmarks' own kernels")
      ->needs(regret);
  app.add_option("--jobs", options.contests.jobs, "Compile the candidates in this many processes")
      ->needs(regret)
      ->check(CLI::Range(0, 256));
  app.add_flag("--host-loops", options.host_loops, "Time host loops, single elements and a(mask)")
      ->excludes(sweep, explain, nn, regret);
  app.set_version_flag("--version", version());
}

int run(int argc, char** argv) {
  CLI::App app("Times workloads on the device that INGOT_DEVICE names, and prints JSON lines.");
  Options options;
  describe(app, options);
  CLI11_PARSE(app, argc, argv);
  setenv("INGOT_TIER", "compiled", /*replace=*/0);  // These are warm timings.

  std::optional<FastMath> fast_math;
  if (options.fast_math) fast_math.emplace();
  if (options.regret) return run_regret(options) ? 0 : 1;
  // Planning for a named target needs no device, and the CPU never touches unused allocations.
  const DeviceScope scope(options.target.empty() ? default_device() : Device::cpu());
  if (options.host_loops) {
    run_host_loops(options);
    return 0;
  }
  const bool passed = options.sweep ? run_sweep(options) : run_workloads(options);
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace ingot::bench

int main(int argc, char** argv) {
  try {
    return ingot::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ingot-bench: %s\n", error.what());
    return 1;
  }
}
