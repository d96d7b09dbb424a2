// Compiling CUDA kernels with NVRTC, which needs neither a GPU nor a driver.
#pragma once

#include <string>
#include <string_view>

#include "runtime/cache/compiler.hpp"
#include "runtime/cuda/nvrtc_library.hpp"

namespace ingot::runtime::cuda {

/// It loads NVRTC only to compile, so a warm disk cache never pays for that.
class NvrtcCompiler final : public Compiler {
 public:
  /// `compute_capability` is 90 for sm_90. It takes an NVRTC that suits that GPU and the driver.
  explicit NvrtcCompiler(int compute_capability, int driver_major = newest_cuda);

  std::string target() const override;
  bool can_run(std::string_view other) const override;
  std::string options() const override { return options_; }
  std::string identity() const override;
  CompiledCode compile(const codegen::Source& source) const override;

 private:
  int compute_capability_;
  int newest_major_;
  std::string options_;
};

}  // namespace ingot::runtime::cuda
