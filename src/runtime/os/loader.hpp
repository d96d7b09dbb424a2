// What Ingot asks of the dynamic loader.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct link_map;

namespace ingot::runtime {

/// A shared library, or the failure to load one. Ingot links none of those that it calls, so that
/// it builds and runs without them.
class DynamicLibrary {
 public:
  enum class Mode : uint8_t {
    permanent,
    if_loaded,  ///< It fails unless the process has it already.
    temporary,  ///< It is unloaded with the last copy of this object.
    isolated,   ///< As temporary, in a linker namespace of its own.
  };

  /// Sets the members of a table of functions, and throws DeviceError for one that is missing.
  struct Resolver {
    std::string library;
    std::string_view remedy;
    std::function<void*(const char* symbol)> look_up;

    template <class Function>
    void operator()(Function*& function, const char* symbol) const {
      function = reinterpret_cast<Function*>(require(symbol));
    }
    void* require(const char* symbol) const;
  };

  /// `name` is a path, or a file for the loader to search for.
  explicit DynamicLibrary(std::string name, Mode mode = Mode::permanent);

  static std::vector<DynamicLibrary> all_loaded();
  /// Whether the loader would find a file by this name. It runs none of its code.
  static bool exists(const std::string& name);

  explicit operator bool() const { return handle_ != nullptr; }
  void* handle() const { return handle_.get(); }
  /// Why it did not load.
  const std::string& error() const { return error_; }
  /// The file that it came from. Empty if it did not load.
  std::string path() const;
  /// The loader's record of one that did load.
  const link_map& map() const;

  /// From the library or one that it depends on. Null if they lack it, or it did not load.
  template <class T>
  T* find(const char* symbol) const {
    return reinterpret_cast<T*>(address_of(symbol));
  }

  /// Throws DeviceError if it did not load. Errors call it `title`, and say to install `remedy`.
  Resolver resolver(std::string_view title, std::string_view remedy) const;

 private:
  void* address_of(const char* symbol) const;

  std::string name_;
  std::string error_;
  std::shared_ptr<void> handle_;
};

inline DynamicLibrary loaded_library(const std::string& name) {
  return DynamicLibrary(name, DynamicLibrary::Mode::if_loaded);
}

/// That of the program, library or plugin that Ingot is part of. Null in a static program.
const link_map* own_link_map();

/// Makes dlclose leave the library or plugin that Ingot is part of in place, since Ingot's threads,
/// handlers and tables last as long as the process.
bool keep_ingot_loaded();

}  // namespace ingot::runtime
