// What the kernel cache needs from a compiler.
#pragma once

#include <string>
#include <string_view>

#include "codegen/source.hpp"

namespace ingot::runtime {

struct CompiledCode {
  /// A shared object, a cubin, or PTX for a GPU that is newer than the compiler.
  std::string binary;
  /// Empty on the CPU.
  std::string ptx;
};

/// Any thread may call any method. Only compile() may be slow.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// What the code runs on: "x86-64-v3" or "sm_90".
  virtual std::string target() const = 0;
  /// Whether code compiled for `other` runs on this target too.
  virtual bool can_run(std::string_view other) const = 0;
  /// Whether that code, of `source`, also gives the bits that this target's would.
  virtual bool gives_same_bits(std::string_view /*other*/,
                               const codegen::Source& /*source*/) const {
    return true;
  }
  /// All else that the code depends on besides the source and the compiler: flags, and a digest
  /// of the headers.
  virtual std::string options() const = 0;
  /// Differs between versions of the compiler. Empty when none is installed.
  virtual std::string identity() const = 0;

  /// Throws CompileError.
  virtual CompiledCode compile(const codegen::Source& source) const = 0;
};

}  // namespace ingot::runtime
