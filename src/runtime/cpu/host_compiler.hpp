// Compiling kernels to shared objects with the system's C++ compiler.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/compiler.hpp"
#include "runtime/cache/embedded_files.hpp"

namespace ingot::runtime {

/// INGOT_CXX, else the first of g++, clang++ and c++ on the PATH. Empty if there is none.
std::string find_host_compiler();

class HostCompiler : public Compiler {
 public:
  struct Settings {
    /// Targets whose code runs here, ending with the one to compile for.
    std::vector<std::string> targets;
    /// Flags that follow from the target's name.
    std::vector<std::string> target_flags;
    /// Flags besides those that keep arithmetic exact and the shared object self-contained.
    std::vector<std::string> flags;
    /// Headers besides runtime_kernels/.
    std::span<const EmbeddedFile> headers;
  };

  /// Optimised and vectorised for this machine's processor.
  static Settings native_settings();

  explicit HostCompiler(Settings settings = native_settings());

  std::string target() const override { return settings_.targets.back(); }
  bool can_run(std::string_view other) const override;
  std::string options() const override { return options_; }
  std::string identity() const override;
  CompiledCode compile(const codegen::Source& source) const override {
    return compile_exporting(source.name, source);
  }

 protected:
  /// A shared object that exports `symbol` and nothing else.
  CompiledCode compile_exporting(std::string_view symbol, const codegen::Source& source) const;

 private:
  std::vector<std::string> command(const std::string& program) const;

  Settings settings_;
  std::string options_;
};

}  // namespace ingot::runtime
