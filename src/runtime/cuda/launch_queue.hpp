// Holds small launches back for a moment, and replays sequences that recur as CUDA graphs. A launch
// costs the host over 3 µs, and a node of a graph 1 µs or, if its arguments stay, nothing.
// Launches also wait here for kernels that are still compiling, so that the host need not.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "codegen/source.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::runtime::cuda {

struct KernelLaunch {
  FunctionHandle function;
  codegen::Grid grid;
  std::span<const std::byte> arguments;
};

/// `overlaps` lets the kernel be scheduled while the one before it drains, and wait for it itself.
Result launch_kernel(const Driver& driver, const KernelLaunch& launch, StreamHandle stream,
                     bool overlaps);

/// A function that is being compiled.
class AwaitedFunction {
 public:
  virtual ~AwaitedFunction() = default;

  virtual bool is_ready() const = 0;
  /// If it throws, it may be called again.
  virtual FunctionHandle await() const = 0;
};

/// Every Context::Current submits what is held, so no other work on the GPU can overtake it.
class LaunchQueue {
 public:
  LaunchQueue(const Driver& driver, StreamHandle stream, bool overlaps)
      : driver_(driver), stream_(stream), overlaps_(overlaps) {}

  // These four need no context.
  size_t size() const { return size_.load(std::memory_order_acquire); }
  /// The launch's function is `awaited`, if that is given.
  void push(const KernelLaunch& launch, std::shared_ptr<const AwaitedFunction> awaited = nullptr);
  bool awaits_functions() const { return awaits_functions_.load(std::memory_order_acquire); }
  /// Whether submit() would wait for a compile.
  bool would_wait();

  /// If a function fails to compile or load, it throws that and keeps every launch for another try.
  /// Once a launch itself has failed it always throws, since results that count as computed are
  /// then missing.
  void submit();

  /// For a function that is about to be unloaded, after submit().
  void forget(FunctionHandle function);

 private:
  /// Launches of some functions, with their arguments one after another.
  struct Batch {
    std::vector<codegen::Grid> grids;
    std::vector<std::byte> arguments;
    std::vector<size_t> starts{0};

    std::span<const std::byte> arguments_of(size_t launch) const {
      return std::span(arguments).subspan(starts[launch], starts[launch + 1] - starts[launch]);
    }
  };

  struct Sequence {
    int sightings = 0;
    uint64_t last_use = 0;
    /// Null until it has recurred, and where the driver refuses.
    GraphHandle graph = nullptr;
    GraphExecHandle executable = nullptr;
    std::vector<GraphNodeHandle> nodes = {};
    /// What the nodes are set to.
    Batch batch = {};
  };

  KernelLaunch held(size_t number) const {
    return {functions_[number], batch_.grids[number], batch_.arguments_of(number)};
  }
  Sequence& sequence_of_held();
  bool try_to_replay();
  bool try_to_build(Sequence& sequence);
  bool try_to_update(Sequence& sequence);
  void destroy_graph(Sequence& sequence) const;

  const Driver& driver_;
  StreamHandle stream_;
  bool overlaps_;
  ForkSafeMutex<> mutex_;
  std::atomic<size_t> size_ = 0;
  std::vector<FunctionHandle> functions_;
  Batch batch_;
  /// The places in `functions_` that are yet to be filled, and how many of those are known to be
  /// ready.
  std::vector<std::pair<size_t, std::shared_ptr<const AwaitedFunction>>> awaited_;
  size_t ready_count_ = 0;
  std::atomic<bool> awaits_functions_ = false;
  Result failure_ = Result::success;
  std::map<std::vector<FunctionHandle>, Sequence> sequences_;
  uint64_t submissions_ = 0;
};

}  // namespace ingot::runtime::cuda
