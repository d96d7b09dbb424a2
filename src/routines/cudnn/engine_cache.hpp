// Runs work on a GPU's cuDNN, and keeps the engines that it chose for that.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "routines/cudnn/engine.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::routines {

struct CudnnWork {
  /// All that the choice depends on. It starts with the code of the routine.
  std::vector<int64_t> key;
  /// None if cuDNN has no suitable engine. A DeviceError means the same.
  std::function<std::optional<Engine>(const Cudnn&, Cudnn::Handle)> choose_engine;
  /// Of the tensor with one of the engine's ids.
  std::function<const void*(int64_t id)> address_of;
};

/// Any thread may use it, with the context current. It lasts as long as that does.
class EngineCache {
 public:
  /// It keeps this many engines, the last that were used.
  static constexpr size_t most_engines = 1024;

  EngineCache(const Cudnn& cudnn, const cuda::Context& context, runtime::MemoryPool& pool)
      : cudnn_(cudnn), context_(context), pool_(pool) {}
  EngineCache(EngineCache&&) = delete;
  ~EngineCache();

  /// Null if the device has no cuDNN.
  static EngineCache* of(runtime::Backend& device);

  /// Whether cuDNN starts and has a suitable engine. The addresses do not matter.
  bool accepts(const CudnnWork& work);

  enum class Outcome : uint8_t {
    done,
    /// Results that are not finite may be wrong.
    done_by_transform,
    /// cuDNN cannot run it after all, and accepts it no longer.
    refused,
  };
  [[nodiscard]] Outcome run(const CudnnWork& work);

 private:
  struct Choice {
    std::optional<Engine> engine;
    uint64_t last_use = 0;
  };

  // These need the mutex.
  bool start();
  Cudnn::Handle handle_on_this_stream();
  std::optional<Engine>& engine_for(const CudnnWork& work);
  std::optional<Engine> choose(const CudnnWork& work);
  void forget_stalest();

  const Cudnn& cudnn_;
  const cuda::Context& context_;
  runtime::MemoryPool& pool_;

  runtime::ForkSafeMutex<> mutex_;
  Cudnn::Handle handle_ = nullptr;
  bool cannot_start_ = false;
  std::map<std::vector<int64_t>, Choice> choices_;
  uint64_t uses_ = 0;
};

}  // namespace ingot::routines
