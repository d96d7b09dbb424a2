// Loading a shared object from bytes in memory.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/os/loader.hpp"

namespace ingot::runtime {

/// It needs no folder that allows writing or executing, and holds no file descriptor. The library
/// is a temporary one. Empty, with errno set, if the system makes no file in memory.
std::optional<DynamicLibrary> load_image(std::string_view image);

/// An image that has loaded, and its entry point.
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
