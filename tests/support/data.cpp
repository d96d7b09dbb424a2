#include "support/data.hpp"

#include <cstdlib>

namespace ingot::test {
namespace {

std::filesystem::path setting(const char* variable, const std::filesystem::path& built_in) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : built_in;
}

}  // namespace

std::filesystem::path source_directory() {
  return setting("INGOT_TEST_SOURCE_DIR", INGOT_SOURCE_DIR);
}

std::filesystem::path shared_data_directory() {
  return setting("INGOT_TEST_DATA_DIR", source_directory() / "../shared/data");
}

std::string python_executable() { return setting("INGOT_TEST_PYTHON", INGOT_PYTHON); }

}  // namespace ingot::test
