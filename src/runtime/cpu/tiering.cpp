#include "runtime/cpu/tiering.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "runtime/cpu/cpu_kernel.hpp"
#include "runtime/os/thread_pool.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot::runtime {
namespace {

using namespace std::chrono_literals;

/// About half of what the compile will take. The rest is won back by later runs, from the disk.
std::chrono::nanoseconds time_to_repay(const codegen::Source& source) {
  return 25ms + 10us * source.text.size();
}

}  // namespace

class Tiering::TieredKernel final : public CpuKernel {
 public:
  TieredKernel(Tiering& tiering, const codegen::Source& source,
               std::shared_ptr<Candidate> candidate)
      : CpuKernel("baseline"),
        tiering_(tiering),
        baseline_(source.baseline),
        candidate_(std::move(candidate)) {}

  const std::string& id() const override {
    return candidate_->has_compiled ? candidate_->compiled->id() : CpuKernel::id();
  }

  void run(int64_t tasks, const std::byte* arguments) const override {
    Candidate& candidate = *candidate_;
    if (!candidate.has_compiled.load(std::memory_order_acquire)) [[unlikely]] {
      return run_uncompiled(tasks, arguments);
    }
    static_cast<const CpuKernel&>(*candidate.compiled).run(tasks, arguments);
  }

 private:
  void run_uncompiled(int64_t tasks, const std::byte* arguments) const {
    const Clock::time_point start = Clock::now();
    if (tiering_.has_compiles_.load(std::memory_order_relaxed)) tiering_.attend(candidate_, start);
    if (candidate_->has_compiled) return run(tasks, arguments);
    run_baseline(*baseline_, tasks, arguments);
    const Clock::time_point end = Clock::now();
    const std::chrono::nanoseconds spent = (end - start) * std::min<int64_t>(tasks, thread_count());
    if ((candidate_->nanoseconds_left -= spent.count()) < 0 && !candidate_->was_started) {
      tiering_.attend(candidate_, end);
    }
  }

  Tiering& tiering_;
  /// Unlike the source, it may have a plan's numbers in it.
  std::shared_ptr<const codegen::BaselineKernel> baseline_;
  std::shared_ptr<Candidate> candidate_;
};

KernelCache::Kernel Tiering::load(const codegen::Source& source) {
  std::unique_lock guard(candidates_mutex_);
  std::shared_ptr<Candidate> candidate;
  if (const auto found = candidates_.find(source.text); found != candidates_.end()) {
    candidate = found->second.lock();
  }
  if (!candidate) {
    guard.unlock();
    if (KernelCache::Kernel cached = compiler_ != nullptr ? cache_.find(source) : nullptr)
      return cached;
    candidate.reset(new Candidate{{source.name, source.text, source.description},
                                  time_to_repay(source).count()});
    candidate->was_started = compiler_ == nullptr;
    guard.lock();
    candidates_[source.text] = candidate;
    if (candidates_.size() > candidates_to_sweep_) {
      std::erase_if(candidates_, [](const auto& entry) { return entry.second.expired(); });
      candidates_to_sweep_ = 2 * candidates_.size();
    }
  }
  return std::make_shared<TieredKernel>(*this, source, std::move(candidate));
}

void Tiering::attend(const std::shared_ptr<Candidate>& candidate, Clock::time_point now) {
  if (now < next_look_.load(std::memory_order_relaxed)) return;
  const std::unique_lock guard(compiles_mutex_, std::try_to_lock);
  if (!guard || has_stopped_) return;
  collect_ended();
  // The rest of the cores are the program's.
  const bool has_room = std::ssize(compiles_) < std::max(1, thread_count() / 4);
  if (has_room && candidate->nanoseconds_left < 0 && !candidate->was_started) start(candidate);
  has_compiles_ = !compiles_.empty();
  next_look_ = Clock::now() + 2ms;
}

void Tiering::start(const std::shared_ptr<Candidate>& candidate) {
  candidate->was_started = true;
  if (!wants_host_compiler()) return;
  const HostSpan span(Activity::compiling, "compiling");
  if (!std::exchange(stops_at_exit_, true)) {
    // A test may make several, and each of these handlers stops one.
    static constinit std::atomic<Tiering*> latest = nullptr;
    earlier_ = latest.exchange(this);
    std::atexit([] { latest.exchange(latest.load()->earlier_)->stop(); });
  }
  try {
    compiles_.emplace_back(*compiler_, candidate);
  } catch (const std::exception& failure) {
    report(failure);
  }
}

void Tiering::collect_ended() {
  if (std::exchange(generation_, fork_generation()) != fork_generation()) {
    for (const Compile& compile : compiles_) compile.candidate->was_started = false;
    inherited_.splice(inherited_.end(), compiles_);
  }
  compiles_.remove_if([&](const Compile& compile) {
    if (!compile.job.has_ended()) return false;
    Candidate& candidate = *compile.candidate;
    try {
      CompiledCode code = compile.job.result();
      candidate.compiled = cache_.adopt(candidate.source, std::move(code), compile.job.time());
      candidate.has_compiled = true;
    } catch (const std::exception& failure) {
      report(failure);
    }
    return true;
  });
}

void Tiering::report(const std::exception& failure) {
  if (std::exchange(has_reported_, true)) return;
  std::fprintf(stderr, "ingot: a kernel stays in the interpreter, which is slower: %s\n",
               failure.what());
}

/// What has compiled is kept for the next run.
void Tiering::stop() {
  const std::lock_guard guard(compiles_mutex_);
  has_stopped_ = true;
  collect_ended();
  compiles_.clear();
}

}  // namespace ingot::runtime
