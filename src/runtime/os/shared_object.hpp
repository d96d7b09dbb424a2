// Loading a shared object from bytes in memory.
#pragma once

#include <string>
#include <string_view>

#include "runtime/os/loader.hpp"

namespace ingot::runtime {

/// It needs no folder that allows writing or executing, and holds no file descriptor.
class SharedObject {
 public:
  /// Loads `image`, which defines the symbol `entry_name`. Throws CompileError.
  SharedObject(std::string_view image, const std::string& entry_name);

  template <class FunctionPointer>
  FunctionPointer entry() const {
    return reinterpret_cast<FunctionPointer>(entry_);
  }

 private:
  DynamicLibrary library_;
  void* entry_;
};

}  // namespace ingot::runtime
