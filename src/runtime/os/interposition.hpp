// Replacing a function for one library alone, which the dynamic loader has no call for.
#pragma once

#include <string>

#include "runtime/os/loader.hpp"

namespace ingot::runtime {

struct Interposition {
  const char* symbol;
  void* replacement;
};

/// Loads a library for good, and sends its calls of an imported function to the replacement. That
/// includes the calls of its constructors, unless the process has loaded it already.
DynamicLibrary load_interposed(const std::string& path, Interposition interposition);

}  // namespace ingot::runtime
