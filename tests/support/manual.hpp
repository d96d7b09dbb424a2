// What the program that tests/manual.py writes is built on. The manual's code may use these
// headers.
#pragma once

#include <complex>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <ingot/ingot.hpp>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace ingot::test {

struct Sample {
  const char* place;
  void (*run)();
  /// Null if the manual does not say.
  const char* output;
};

/// What is wrong with the sample, if anything is. It runs in a folder of its own.
inline std::string problem_with(const Sample& sample) {
  const ScratchDirectory folder;
  std::filesystem::current_path(folder.path());
  const std::ostringstream printed;
  std::streambuf* const terminal = std::cout.rdbuf(printed.rdbuf());
  std::string problem;
  try {
    random::seed(0);
    sample.run();
    synchronize();
    if (sample.output != nullptr && printed.str() != sample.output) {
      problem = "it prints:\n" + printed.str();
    }
  } catch (const std::exception& error) {
    problem = std::string("it throws: ") + error.what();
  }
  std::cout.rdbuf(terminal);
  std::filesystem::current_path(folder.path().parent_path());
  return problem;
}

inline int run_samples(const std::vector<Sample>& samples) {
  int failures = 0;
  for (const Sample& sample : samples) {
    const std::string problem = problem_with(sample);
    if (problem.empty()) continue;
    std::cerr << sample.place << ": " << problem << '\n';
    ++failures;
  }
  std::cerr << "Ran " << samples.size() << " samples, of which " << failures << " failed.\n";
  return failures == 0 && !samples.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace ingot::test
