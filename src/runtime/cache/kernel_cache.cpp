#include "runtime/cache/kernel_cache.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>

#include "ingot/errors.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/fresh_threads.hpp"
#include "runtime/os/thread_pool.hpp"
#include "runtime/profile/profile.hpp"
#include "runtime/statistics.hpp"

namespace ingot::runtime {

KernelCache::KernelCache(const Compiler& compiler, Loader loader, DiskCache& disk, size_t capacity)
    : compiler_(compiler), loader_(std::move(loader)), disk_(disk), capacity_(capacity) {
  // A bad INGOT_THREADS must throw here, not while other threads wait for a claim.
  thread_count();
}

std::vector<KernelCache::Kernel> KernelCache::load(
    std::span<const codegen::Source* const> sources) {
  const ForkGuard no_fork;  // A child would wait for ever for the claims of a vanished thread.
  std::vector<Claim> claims;
  std::vector<std::shared_future<Kernel>> futures;
  claims.reserve(sources.size());
  futures.reserve(sources.size());
  for (const codegen::Source* source : sources) futures.push_back(find_or_claim(*source, claims));

  // A thread settles all its claims before it waits for another's, so none can deadlock.
  std::vector<Claim*> misses;
  for (Claim& claim : claims) {
    if (!settle(claim, &KernelCache::read_from_disk)) misses.push_back(&claim);
  }
  compile_in_parallel(misses);
  evict();

  std::vector<Kernel> kernels;
  kernels.reserve(futures.size());
  for (const auto& future : futures) kernels.push_back(future.get());
  return kernels;
}

KernelCache::Kernel KernelCache::find(const codegen::Source& source) {
  const ForkGuard no_fork;
  {
    const std::lock_guard guard(lock_);
    if (const auto found = slots_.find(source.text); found != slots_.end()) {
      found->second.last_use = ++clock_;
      return found->second.ready ? found->second.kernel.get() : nullptr;
    }
  }
  Kernel kernel = read_from_disk(source);
  if (kernel) remember(source, kernel);
  evict();
  return kernel;
}

KernelCache::Kernel KernelCache::adopt(const codegen::Source& source, CompiledCode code,
                                       std::chrono::nanoseconds time) {
  const ForkGuard no_fork;
  Kernel kernel = load_and_store(source, std::move(code), time);
  remember(source, kernel);
  return kernel;
}

bool KernelCache::has_working_compiler() {
  const ForkGuard no_fork;
  const std::string installed = compiler_.identity();
  const std::lock_guard guard(lock_);
  return !installed.empty() && installed == working_compiler_;
}

void KernelCache::remember(const codegen::Source& source, Kernel kernel) {
  std::promise<Kernel> promise;
  promise.set_value(std::move(kernel));
  const std::lock_guard guard(lock_);
  slots_.try_emplace(source.text, Slot{promise.get_future(), ++clock_, true});
}

std::shared_future<KernelCache::Kernel> KernelCache::find_or_claim(const codegen::Source& source,
                                                                   std::vector<Claim>& claims) {
  const std::lock_guard guard(lock_);
  Slot& slot = slots_[source.text];
  if (!slot.kernel.valid()) {
    claims.push_back({&source, {}});
    slot.kernel = claims.back().promise.get_future();
  }
  slot.last_use = ++clock_;
  return slot.kernel;
}

bool KernelCache::settle(Claim& claim, Kernel (KernelCache::*make)(const codegen::Source&)) {
  try {
    Kernel kernel = (this->*make)(*claim.source);
    if (!kernel) return false;
    claim.promise.set_value(std::move(kernel));
    const std::lock_guard guard(lock_);
    slots_.at(claim.source->text).ready = true;
  } catch (...) {
    {
      const std::lock_guard guard(lock_);
      slots_.erase(claim.source->text);
    }
    claim.promise.set_exception(std::current_exception());
  }
  return true;
}

/// Even a single compile gets a thread, because NVRTC needs more stack than the caller may have.
void KernelCache::compile_in_parallel(std::span<Claim* const> claims) {
  if (claims.empty()) return;
  const HostSpan span(Activity::compiling, "compiling");
  std::atomic<size_t> next = 0;
  run_on_fresh_threads(static_cast<int>(std::min<size_t>(claims.size(), thread_count())), [&] {
    for (size_t index = next++; index < claims.size(); index = next++) {
      settle(*claims[index], &KernelCache::compile);
    }
  });
}

void KernelCache::evict() {
  const auto goes_first = [](const auto& a, const auto& b) {
    return std::pair(!a.second.ready, a.second.last_use) <
           std::pair(!b.second.ready, b.second.last_use);
  };
  while (true) {
    // Unloading may wait for the device, so the kernel outlives the guard.
    decltype(slots_)::node_type evicted;
    const std::lock_guard guard(lock_);
    if (slots_.size() <= capacity_) return;
    const auto oldest = std::min_element(slots_.begin(), slots_.end(), goes_first);
    if (!oldest->second.ready) return;
    evicted = slots_.extract(oldest);
  }
}

Recipe KernelCache::recipe_for(const codegen::Source& source) const {
  return {source, compiler_.options(), compiler_.target(), compiler_.identity()};
}

KernelCache::Kernel KernelCache::read_from_disk(const codegen::Source& source) {
  const HostSpan span(Activity::cache_read, "reading the cache");
  const Recipe recipe = recipe_for(source);
  std::vector<CacheEntry> candidates;
  if (recipe.compiler.empty()) {
    candidates = disk_.find_other_builds(recipe);
    // Of the targets that one machine can run, the later name has the more instructions.
    std::ranges::stable_sort(candidates, std::greater(),
                             [](const CacheEntry& entry) { return entry.recipe.target; });
  } else if (auto entry = disk_.find(recipe)) {
    candidates.push_back(std::move(*entry));
  }

  for (const CacheEntry& entry : candidates) {
    if (!compiler_.can_run(entry.recipe.target)) continue;
    if (source.baseline && !compiler_.gives_same_bits(entry.recipe.target, source)) continue;
    try {
      Kernel kernel = loader_(entry);
      disk_.touch(entry.recipe);
      statistics.disk_hits.add();
      return kernel;
    } catch (const Error&) {
      // It may need a newer C library or driver than this machine has. A compile replaces it.
    }
  }
  return nullptr;
}

KernelCache::Kernel KernelCache::compile(const codegen::Source& source) {
  using Clock = std::chrono::steady_clock;
  const std::string activity = "compile " + source.name;
  const HostSpan span(Activity::compile, activity);
  const auto start = Clock::now();
  CompiledCode code = compiler_.compile(source);
  return load_and_store(source, std::move(code), Clock::now() - start);
}

KernelCache::Kernel KernelCache::load_and_store(const codegen::Source& source, CompiledCode code,
                                                std::chrono::nanoseconds time) {
  statistics.compiles.add();
  const CacheEntry entry{recipe_for(source), std::move(code),
                         std::chrono::duration_cast<std::chrono::microseconds>(time)};
  Kernel kernel = loader_(entry);
  disk_.store(entry);
  const std::lock_guard guard(lock_);
  working_compiler_ = entry.recipe.compiler;
  return kernel;
}

}  // namespace ingot::runtime
