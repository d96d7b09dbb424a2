// Compiling kernels to shared objects with the system's C++ compiler.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/compiler.hpp"
#include "runtime/cache/embedded_files.hpp"
#include "runtime/os/subprocess.hpp"

namespace ingot::runtime {

/// INGOT_CXX, else the first of g++, clang++ and c++ on the PATH. Empty if there is none.
std::string find_host_compiler();

/// Whether there is one, or INGOT_CXX says that there should be.
bool wants_host_compiler();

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
  /// The vector math library's results differ with the width of its vectors.
  bool gives_same_bits(std::string_view other, const codegen::Source& source) const override;
  std::string options() const override { return options_; }
  std::string identity() const override;
  CompiledCode compile(const codegen::Source& source) const override {
    return compile_exporting(source.name, source);
  }

  /// A compile that goes on beside the program, with no thread. Destroying it stops it.
  class Job {
   public:
    /// Throws CompileError, as result() does.
    Job(const HostCompiler& compiler, const codegen::Source& source);

    bool has_ended() const { return process_.has_ended(); }
    CompiledCode result() const;
    /// How long it took to give that.
    std::chrono::nanoseconds time() const { return process_.time(); }

   private:
    std::string name_;
    ScratchFolder folder_;
    std::vector<std::string> words_;
    DetachedCommand process_;
  };

 protected:
  /// A shared object that exports `symbol` and nothing else.
  CompiledCode compile_exporting(std::string_view symbol, const codegen::Source& source) const;

 private:
  std::vector<std::string> command(const std::string& program) const;
  /// Writes the compiler's inputs, and gives its command.
  std::vector<std::string> prepare(const ScratchFolder& folder, std::string_view symbol,
                                   const codegen::Source& source) const;

  Settings settings_;
  std::string options_;
};

}  // namespace ingot::runtime
