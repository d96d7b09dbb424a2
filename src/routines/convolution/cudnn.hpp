// Convolutions on a GPU, by cuDNN.
#pragma once

#include <map>
#include <vector>

#include "routines/convolution/convolution.hpp"
#include "routines/convolution/cudnn_engine.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::routines {

/// Any thread may use it, with the context current. It lasts as long as that does.
class Convolver {
 public:
  /// It keeps the engines of this many convolutions, the last that were used.
  static constexpr size_t most_engines = 1024;

  Convolver(const Cudnn& cudnn, const cuda::Context& context, runtime::MemoryPool& pool)
      : cudnn_(cudnn), context_(context), pool_(pool) {}
  Convolver(Convolver&&) = delete;
  ~Convolver();

  /// Whether cuDNN starts and has a suitable engine. The addresses do not
  /// matter.
  bool accepts(const ConvolutionArguments& arguments);

  enum class Outcome : uint8_t {
    done,
    /// Results that are not finite may be wrong.
    done_by_transform,
    /// cuDNN cannot run it after all, and accepts it no longer.
    refused,
  };
  [[nodiscard]] Outcome convolve(const ConvolutionArguments& arguments);

 private:
  struct Choice {
    std::optional<Engine> engine;
    uint64_t last_use = 0;
  };

  // These need the mutex.
  bool start();
  Cudnn::Handle handle_on_this_stream();
  std::optional<Engine>& engine_for(const ConvolutionArguments& arguments);
  std::optional<Engine> choose(const ConvolutionArguments& arguments);
  void forget_stalest();

  const Cudnn& cudnn_;
  const cuda::Context& context_;
  runtime::MemoryPool& pool_;

  runtime::ForkSafeMutex<> mutex_;
  Cudnn::Handle handle_ = nullptr;
  bool cannot_start_ = false;
  /// By the packed convolution and its dtype.
  std::map<std::vector<int64_t>, Choice> choices_;
  uint64_t uses_ = 0;
};

/// The fallback. If it throws, the call can be made again.
void convolve_directly(const ConvolutionArguments& arguments, Backend& gpu);
/// Computes again, by its definition, each element of the result that is NaN or infinite.
void recompute_non_finite(const ConvolutionArguments& arguments, Backend& gpu);

}  // namespace ingot::routines
