// Compiles on threads of its own, while the program goes on.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <memory>
#include <optional>

#include "runtime/cache/compiler.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::runtime {

/// Any thread may call it. Its threads last only while there is work.
class CompileQueue {
 public:
  class Job {
   public:
    Job(const Compiler& compiler, codegen::Source source)
        : compiler_(compiler), source_(std::move(source)) {}

    const codegen::Source& source() const { return source_; }
    bool has_succeeded() const { return state_ == State::succeeded; }
    /// Waits for it, or compiles now if it has not begun or has failed. One thread at a time may
    /// call it, and again if it throws.
    const CompiledCode& await();
    std::chrono::nanoseconds time() const { return time_; }

   private:
    friend class CompileQueue;
    enum class State : uint8_t { queued, running, succeeded, left_to_waiter };

    bool try_to_begin();
    /// Gives the failure, if any.
    std::exception_ptr compile() noexcept;
    void end();

    const Compiler& compiler_;
    const codegen::Source source_;
    std::atomic<State> state_ = State::queued;
    std::optional<CompiledCode> code_;
    std::chrono::nanoseconds time_{};
  };

  explicit CompileQueue(const Compiler& compiler) : compiler_(compiler) {}
  CompileQueue(CompileQueue&&) = delete;
  /// Waits for the compiles that have begun.
  ~CompileQueue();

  std::shared_ptr<Job> add(const codegen::Source& source);

 private:
  void serve();
  std::shared_ptr<Job> take();

  const Compiler& compiler_;
  ForkSafeMutex<> mutex_;
  std::deque<std::weak_ptr<Job>> jobs_;
  int threads_ = 0;
};

}  // namespace ingot::runtime
