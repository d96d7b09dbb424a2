// For the tests of functions that write files.
#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <complex>
#include <csignal>
#include <filesystem>
#include <ingot/ingot.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace ingot::test {

/// NumPy finds `arrays` in the files: one in each .npy file, and an archive's in order of name.
inline void expect_numpy_finds(const std::vector<Array>& arrays,
                               const std::vector<std::filesystem::path>& paths) {
  std::istringstream lines(run_python("numpy_side/describe.py", paths));
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    std::string heading;
    std::string numbers;
    std::getline(std::getline(lines, heading), numbers);
    std::istringstream parts(numbers);
    std::vector<std::complex<double>> values;
    for (double re = 0, im = 0; parts >> re >> im;) values.emplace_back(re, im);

    EXPECT_EQ(to_string(arrays[i].dtype()) + " " + to_string(arrays[i].shape()), heading)
        << "array " << i;
    EXPECT_EQ(arrays[i].to_vector<std::complex<double>>(), values) << "array " << i;
  }
}

/// Makes this process's writes fail beyond a file size, as they do on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_limit_);
    const rlimit limit{bytes, old_limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(FileSizeLimit&&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_limit_);
    std::signal(SIGXFSZ, old_handler_);
  }

 private:
  void (*old_handler_)(int);
  rlimit old_limit_{};
};

}  // namespace ingot::test
