// Convolutions on a GPU, by cuDNN.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "codegen/library/convolution.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/cuda/cudnn_engine.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::runtime::cuda {

/// Any thread may use it, with the context current. It lasts as long as that does.
class Convolver {
 public:
  /// It keeps the engines of this many convolutions, the last that were used.
  static constexpr size_t most_engines = 1024;

  /// `library` gives cuDNN, and is first called by accepts().
  Convolver(std::function<const Cudnn*()> library, const Context& context, MemoryPool& pool)
      : library_(std::move(library)), context_(context), pool_(pool) {}
  Convolver(Convolver&&) = delete;
  ~Convolver();

  /// Whether cuDNN, which is installed, starts and has a suitable engine. The addresses do not
  /// matter.
  bool accepts(const codegen::ConvolutionArguments& arguments);

  enum class Outcome : uint8_t {
    done,
    /// Results that are not finite may be wrong.
    done_by_transform,
    /// cuDNN cannot run it after all, and accepts it no longer.
    refused,
  };
  [[nodiscard]] Outcome convolve(const codegen::ConvolutionArguments& arguments);

 private:
  struct Choice {
    std::optional<Engine> engine;
    uint64_t last_use = 0;
  };

  // These need the mutex.
  bool start();
  Cudnn::Handle handle_on_this_stream();
  std::optional<Engine>& engine_for(const codegen::ConvolutionArguments& arguments);
  std::optional<Engine> choose(const codegen::ConvolutionArguments& arguments);
  void forget_stalest();

  std::function<const Cudnn*()> library_;
  const Context& context_;
  MemoryPool& pool_;

  ForkSafeMutex<> mutex_;
  Cudnn::Handle handle_ = nullptr;
  bool cannot_start_ = false;
  /// By the packed convolution and its dtype.
  std::map<std::vector<int64_t>, Choice> choices_;
  uint64_t uses_ = 0;
};

}  // namespace ingot::runtime::cuda
