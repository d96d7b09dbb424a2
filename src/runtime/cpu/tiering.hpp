// A CPU kernel starts in the baseline tier. Once it has taken about as long there as a compile
// would, the compiler runs beside the program, and its code takes over at a later launch.
#pragma once

#include <atomic>
#include <chrono>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/cache/kernel_cache.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::runtime {

/// It has no thread: do_chores() starts the compiles, and collects them. Any thread may call it. It
/// must outlive its kernels, and is never destroyed once it has started a compile.
class Tiering {
 public:
  /// With no `compiler`, kernels stay in the baseline tier.
  Tiering(const HostCompiler* compiler, KernelCache& cache) : compiler_(compiler), cache_(cache) {}

  /// A CpuKernel for a source that has a baseline.
  KernelCache::Kernel load(const codegen::Source& source);

  bool has_chores() const {
    return is_busy_.load(std::memory_order_relaxed) && Clock::now() >= next_look_.load();
  }
  void do_chores();

 private:
  using Clock = std::chrono::steady_clock;
  class TieredKernel;

  /// What the kernels of one source share.
  struct Candidate {
    codegen::Source source;
    /// What it may yet take in the baseline tier, on all threads together, before it is compiled.
    std::atomic<int64_t> nanoseconds_left;
    /// It is set once, and before `has_compiled`.
    KernelCache::Kernel compiled = nullptr;
    std::atomic<bool> has_compiled = false;
  };

  struct Compile {
    Compile(const HostCompiler& compiler, std::shared_ptr<Candidate> chosen)
        : candidate(std::move(chosen)), job(compiler, candidate->source) {}

    std::shared_ptr<Candidate> candidate;
    HostCompiler::Job job;
  };

  void enqueue(const std::shared_ptr<Candidate>& candidate);
  /// The one that is furthest past its time, if any.
  std::shared_ptr<Candidate> dequeue();
  void start(const std::shared_ptr<Candidate>& candidate);
  void collect_ended();
  void report(const std::exception& failure);
  void stop();

  const HostCompiler* const compiler_;
  KernelCache& cache_;
  /// Whether any compile is due or under way.
  std::atomic<bool> is_busy_ = false;
  std::atomic<Clock::time_point> next_look_{};

  ForkSafeMutex<> candidates_mutex_;
  std::unordered_map<std::string, std::weak_ptr<Candidate>> candidates_;
  size_t candidates_to_sweep_ = 0;
  std::vector<std::weak_ptr<Candidate>> due_;

  ForkSafeMutex<> compiles_mutex_;
  std::list<Compile> compiles_;
  /// Those of the process that this one was forked from, which it must leave alone.
  std::list<Compile> inherited_;
  int generation_ = fork_generation();
  bool stops_at_exit_ = false;
  bool has_stopped_ = false;
  bool has_reported_ = false;
};

}  // namespace ingot::runtime
