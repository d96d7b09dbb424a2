// A decorator that makes the default device's back end fail at a chosen point.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <list>

#include "ingot/errors.hpp"
#include "runtime/devices.hpp"
#include "runtime/timestamp.hpp"

namespace ingot::test {

/// Counts each allocation, each kernel to load, and each launch, library call, copy and transfer.
/// From a chosen one on they all fail, having done nothing, until heal().
class FaultyBackend final : public runtime::Backend {
 public:
  /// Stands in for the default device's back end while it lives. No plan is cached for it yet.
  class Scope {
   public:
    Scope() : faulty_(all().emplace_back(runtime::backend(device_))) {
      runtime::exchange_backend(device_, faulty_);
    }
    Scope(Scope&&) = delete;
    ~Scope() {
      faulty_.heal();
      runtime::exchange_backend(device_, faulty_.real_);
    }

    FaultyBackend& operator*() const { return faulty_; }

   private:
    /// Plans know a back end by its address, so none is ever freed.
    static std::list<FaultyBackend>& all() {
      static auto* const instances = new std::list<FaultyBackend>;
      return *instances;
    }

    Device device_ = default_device();
    FaultyBackend& faulty_;
  };

  explicit FaultyBackend(Backend& real) : real_(real) {}

  void fail_after(int64_t successes) { successes_left_ = successes; }
  void heal() { successes_left_ = std::numeric_limits<int64_t>::max(); }
  bool has_failed() const { return has_failed_; }

  /// Lets a test act in the middle of an evaluation.
  std::function<void()> after_launch;

  std::vector<std::shared_ptr<const runtime::LoadedKernel>> load(
      std::span<const codegen::Source* const> sources) override {
    for (size_t index = 0; index < sources.size(); ++index) attempt<CompileError>("compile");
    return real_.load(sources);
  }
  std::unique_ptr<Allocation> allocate(int64_t bytes) override {
    attempt<OutOfMemory>("allocation");
    return real_.allocate(bytes);
  }
  void launch(const runtime::LoadedKernel& kernel, codegen::Grid grid,
              std::span<const std::byte> arguments) override {
    attempt<DeviceError>("launch");
    real_.launch(kernel, grid, arguments);
    if (after_launch) after_launch();
  }
  void call(codegen::LibraryFunction function, std::span<const std::byte> arguments) override {
    attempt<DeviceError>("library call");
    real_.call(function, arguments);
  }
  void copy(std::byte* destination, const std::byte* source, int64_t bytes) override {
    attempt<DeviceError>("copy");
    real_.copy(destination, source, bytes);
  }
  void upload(std::byte* destination, const void* host, int64_t bytes) override {
    attempt<OutOfMemory>("upload");
    real_.upload(destination, host, bytes);
  }
  void download(void* host, const std::byte* source, int64_t bytes) override {
    attempt<OutOfMemory>("download");
    real_.download(host, source, bytes);
  }

  const Target& target() const override { return real_.target(); }
  const runtime::cuda::Context* context() const override { return real_.context(); }
  runtime::MemoryPool& memory() override { return real_.memory(); }
  runtime::RoutineState& routine_state() override { return real_.routine_state(); }
  void submit() override { real_.submit(); }
  bool holds_uncompiled() const override { return real_.holds_uncompiled(); }
  void do_chores() override { real_.do_chores(); }
  bool has_chores() const override { return real_.has_chores(); }
  void synchronize() override { real_.synchronize(); }
  std::unique_ptr<runtime::Timestamp> make_timestamp() override { return real_.make_timestamp(); }
  uint32_t* counters() override { return real_.counters(); }

 private:
  template <class ErrorType>
  void attempt(const std::string& work) {
    if (successes_left_-- > 0) return;
    has_failed_ = true;
    throw ErrorType("the test failed this " + work);
  }

  Backend& real_;
  std::atomic<int64_t> successes_left_ = std::numeric_limits<int64_t>::max();
  bool has_failed_ = false;
};

}  // namespace ingot::test
