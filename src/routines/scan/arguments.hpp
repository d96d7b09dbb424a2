// The arguments of the scan of one long row. nvcc compiles this file too.
#pragma once

#include <cstdint>

namespace ingot::routines {

/// The running sum of one row.
struct RunningSumArguments {
  enum class Element : uint8_t { integer64, real32, real64 };

  const void* in;
  void* out;
  int64_t length;
  Element element;
};

}  // namespace ingot::routines
