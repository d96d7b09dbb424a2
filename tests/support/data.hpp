// Where tests find files. Each place has an environment variable, for a test program that runs
// away from the machine that built it.
#pragma once

#include <filesystem>
#include <string>

namespace ingot::test {

/// The repository: INGOT_TEST_SOURCE_DIR.
std::filesystem::path source_directory();

/// Public data sets: INGOT_TEST_DATA_DIR, else ../shared/data beside the repository.
/// Tests that read it skip where it is absent.
std::filesystem::path shared_data_directory();

/// A Python that has NumPy 2 and SciPy: INGOT_TEST_PYTHON.
std::string python_executable();

}  // namespace ingot::test
