// The command line and the JSON lines of ingot-programs, ingot-models and ingot-latency. CLI11 and
// nlohmann-json are slow to compile, so they stay behind this header.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace ingot::bench {

struct Command {
  std::string description;
  /// Whether it takes --medium and --cold.
  bool has_medium = false;
  std::vector<std::string> known;  ///< The names that may be given.

  std::vector<std::string> names;
  bool small = false;
  bool medium = false;
  bool cold = false;

  /// Sets those four, and unless it is cold has the CPU compile every kernel. Gives a status to
  /// exit with, after help or a mistake.
  std::optional<int> parse(int argc, char** argv);
};

struct Field {
  const char* key;
  std::variant<std::int64_t, double> value;
  std::optional<int> decimals;
};

using Figures = std::vector<Field>;

/// Prints a line with what `measure` gives, or with the error that stops it and then returns false.
bool print_figures(const std::string& program, const std::function<Figures()>& measure);

void print_error(const std::string& program, const std::string& error);

}  // namespace ingot::bench
