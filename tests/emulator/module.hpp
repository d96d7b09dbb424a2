// A loaded kernel of the emulator's compiler.
#pragma once

#include "emulator/kernel/interface.hpp"
#include "runtime/os/shared_object.hpp"

namespace ingot::emulator {

class Module {
 public:
  /// `image` is a binary from make_compiler(). Throws CompileError.
  explicit Module(const void* image);

  const KernelInfo& kernel() const { return kernel_; }

 private:
  runtime::SharedObject object_;
  KernelInfo kernel_{};
};

}  // namespace ingot::emulator
