// Which back end the behavioural tests are running on.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace ingot::test {

inline bool runs_on(std::string_view backend) {
  const char* chosen = std::getenv("INGOT_TEST_BACKEND");
  return backend == (chosen == nullptr ? "cpu" : chosen);
}

/// At least as many as the GPU has, for tests of kernels that need enough work to fill it.
inline std::int64_t most_multiprocessors() { return runs_on("gpu") ? 200 : 4; }

}  // namespace ingot::test
