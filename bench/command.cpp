#include "command.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace ingot::bench {
namespace {

void print_line(const std::string& program, const nlohmann::ordered_json& fields) {
  nlohmann::ordered_json line{{"program", program}, {"peer", "ingot"}};
  line.update(fields);
  // An error may quote a compiler, whose output need not be UTF-8.
  fmt::print("{}\n", line.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
  std::fflush(stdout);
}

}  // namespace

std::optional<int> Command::parse(int argc, char** argv) {
  constexpr int misuse_status = 2;
  CLI::App app(description + " Runs on the device that INGOT_DEVICE names, and prints JSON lines.");
  app.add_option("names", names, "What to run, in place of the usual list")
      ->check(CLI::IsMember(known));
  CLI::Option* small_flag = app.add_flag("--small", small, "Use tiny sizes, to check the results");
  if (has_medium) app.add_flag("--medium", medium, "Use sizes for a CPU")->excludes(small_flag);
  if (has_medium)
    app.add_flag("--cold", cold,
                 "Time only a first call, and let the CPU's kernels start uncompiled");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : misuse_status;
  }
  if (!cold) setenv("INGOT_TIER", "compiled", /*replace=*/0);
  return std::nullopt;
}

bool print_figures(const std::string& program, const std::function<Figures()>& measure) try {
  nlohmann::ordered_json fields;
  for (const Field& field : measure()) {
    if (field.decimals) {
      const double unit = std::pow(10, *field.decimals);
      fields[field.key] = std::round(std::get<double>(field.value) * unit) / unit;
    } else {
      std::visit([&](auto value) { fields[field.key] = value; }, field.value);
    }
  }
  print_line(program, fields);
  return true;
} catch (const std::exception& error) {
  print_error(program, error.what());
  return false;
}

void print_error(const std::string& program, const std::string& error) {
  print_line(program, {{"error", error}});
}

}  // namespace ingot::bench
