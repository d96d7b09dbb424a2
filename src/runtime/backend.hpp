// The one interface to a device: compile, allocate, launch, call and copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "codegen/source.hpp"
#include "core/allocation.hpp"
#include "core/target.hpp"

namespace ingot::runtime {

namespace cuda {
class Context;
}
class MemoryPool;
class RoutineState;
class Timestamp;

/// A kernel that is ready to launch on the back end that loaded it.
class LoadedKernel {
 public:
  explicit LoadedKernel(std::string id = {}) : id_(std::move(id)) {}
  virtual ~LoadedKernel() = default;

  /// What `ingot cache show` knows it by.
  virtual const std::string& id() const { return id_; }

 private:
  std::string id_;
};

/// Fewer launches gain nothing from a batch.
inline constexpr int shortest_batch = 4;

/// Work goes to the calling thread's stream, where it runs in the order of the calls that start it.
/// stream_order.hpp orders it across streams. Any thread may call any method, but on a GPU
/// callers take turns at launch(), call() and batching.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Target& target() const = 0;
  /// Null on the CPU.
  virtual const cuda::Context* context() const { return nullptr; }

  /// A kernel for each source: from memory, else from the disk cache, else its baseline, else
  /// compiled in parallel.
  virtual std::vector<std::shared_ptr<const LoadedKernel>> load(
      std::span<const codegen::Source* const> sources) = 0;

  /// The same, but it may return while they compile. Their launches then wait in the batch.
  virtual std::vector<std::shared_ptr<const LoadedKernel>> load_without_waiting(
      std::span<const codegen::Source* const> sources) {
    return load(sources);
  }

  /// Aligned to at least 64 bytes; `bytes` may be 0. Throws OutOfMemory.
  virtual std::unique_ptr<Allocation> allocate(int64_t bytes) = 0;
  /// The pool behind allocate().
  virtual MemoryPool& memory() = 0;

  /// `arguments` holds the kernel's Arguments struct, aligned to 16, and may be reused at once.
  virtual void launch(const LoadedKernel& kernel, codegen::Grid grid,
                      std::span<const std::byte> arguments) = 0;

  /// While it is on, launch() may hold kernels back to start them together. Any other work on the
  /// device, from any thread, starts them first. So does turning it off, unless some are compiling.
  virtual void set_batching(bool /*is_on*/) {}
  /// Says that the launches so far end a turn of a loop, and so may make a batch that recurs.
  virtual void end_turn() {}

  /// Starts all that is held back.
  virtual void submit() {}
  /// Whether that may first wait for a compile, and so throw CompileError.
  virtual bool holds_uncompiled() const { return false; }

  /// Starts and collects compiles in the background. Since it loads libraries, call it between
  /// evaluations and with no lock held, when has_chores() says so.
  virtual void do_chores() {}
  virtual bool has_chores() const { return false; }

  /// As launch(), with the function's struct of arguments. Any workspace comes from allocate().
  virtual void call(codegen::LibraryFunction function, std::span<const std::byte> arguments) = 0;
  virtual RoutineState& routine_state() = 0;

  /// Within the device, between ranges that do not overlap.
  virtual void copy(std::byte* destination, const std::byte* source, int64_t bytes) = 0;
  /// `host` may be reused at once. It does not wait for earlier work.
  virtual void upload(std::byte* destination, const void* host, int64_t bytes) = 0;
  /// Waits for earlier work and for the copy.
  virtual void download(void* host, const std::byte* source, int64_t bytes) = 0;
  /// Waits for every stream.
  virtual void synchronize() = 0;
  virtual std::unique_ptr<Timestamp> make_timestamp() = 0;

  /// codegen::counter_count counters on the device, for this thread's stream.
  virtual uint32_t* counters() = 0;
};

/// The device's back end, made on first use and never destroyed. Throws DeviceError.
Backend& backend(Device device);

/// The back ends made so far.
std::vector<Backend*> active_backends();

}  // namespace ingot::runtime
