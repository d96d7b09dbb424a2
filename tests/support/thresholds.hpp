#pragma once

#include <cstdlib>
#include <string_view>

namespace ingot::test {

/// False where small arrays get the kernels meant for large ones. Those are specialised by length
/// and alignment, so promises about the number of compiles are not made of them.
inline bool has_real_thresholds() {
  const char* lowering = std::getenv("INGOT_TEST_SMALL_THRESHOLDS");
  return lowering == nullptr || std::string_view(lowering) == "0";
}

}  // namespace ingot::test
