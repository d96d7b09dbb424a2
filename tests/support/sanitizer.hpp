// One build of the tests is linked both with and without a sanitizer, so they ask at run time.
#pragma once

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace ingot::test {

/// Whether a sanitizer's allocator has replaced malloc.
inline bool is_sanitized() { return __sanitizer_get_current_allocated_bytes != nullptr; }

}  // namespace ingot::test
