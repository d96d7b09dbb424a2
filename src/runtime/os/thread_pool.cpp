#include "runtime/os/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <system_error>

#include "runtime/os/environment.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/spin_lock.hpp"
#include "runtime/os/system_limits.hpp"
#include "runtime/os/thread_start.hpp"

namespace ingot::runtime {
namespace {

constexpr int64_t claims_per_share = 16;
constexpr int most_threads = 4096;

constinit thread_local int own_number = 0;

/// Spins first, since in a loop of kernels the next one comes sooner than a sleeper can wake.
uint32_t await_change(const std::atomic<uint32_t>& word, uint32_t old) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::microseconds(100);
  do {
    // Even a wait that returns at once would make the next notification a system call.
    if (const uint32_t now = word.load(); now != old) return now;
    relax();
  } while (Clock::now() < deadline);
  word.wait(old);
  return word.load();
}

int default_thread_count() {
  const int cores = process_core_count();
  const int asked = thread_setting("OMP_NUM_THREADS").value_or(cores);
  return static_cast<int>(std::min<int64_t>({cores, asked, system_limits().core_quota()}));
}

ThreadPool& process_pool() {
  struct Instance {
    ThreadPool pool{thread_count()};
    int generation = fork_generation();
    /// An ancestor's pool, which cannot be destroyed without its threads.
    Instance* inherited = nullptr;
  };
  static constinit std::atomic<Instance*> current = nullptr;

  Instance* seen = current.load();
  if (seen != nullptr && seen->generation == fork_generation()) return seen->pool;
  auto fresh = std::make_unique<Instance>();
  fresh->inherited = seen;
  return current.compare_exchange_strong(seen, fresh.get()) ? fresh.release()->pool : seen->pool;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(threads) {
  const ThreadStart start(threads - 1);
  workers_.reserve(shares_.size());
  try {
    for (size_t worker = 1; worker < shares_.size(); ++worker) {
      workers_.emplace_back([this, worker] { serve(worker); });
    }
  } catch (const std::system_error&) {
    // Shares without a thread of their own are taken by the others.
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  announce();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(int64_t tasks, TaskFunction function, const void* context) {
  int64_t start = 0;
  std::unique_lock turn(turn_, std::defer_lock);
  for (; tasks > 0 && !turn.try_lock(); --tasks, ++start) function(context, start, start + 1);
  if (tasks == 0) return;
  const auto share_count = static_cast<int64_t>(shares_.size());
  job_ = {function, context, std::max<int64_t>(1, tasks / (share_count * claims_per_share)),
          tasks > share_count};
  for (int64_t index = 0; index < share_count; ++index) {
    shares_[index].next.store(start, std::memory_order_relaxed);
    start += tasks / share_count + (index < tasks % share_count ? 1 : 0);
    shares_[index].end = start;
  }

  is_open_ = true;
  announce();
  work(0, shares_.size());
  is_open_ = false;
  for (const Share& share : shares_) {
    while (share.is_attended != 0) await_change(share.is_attended, 1);
  }
}

void ThreadPool::announce() {
  ++announcements_;
  announcements_.notify_all();
}

void ThreadPool::serve(size_t worker) {
  pthread_setname_np(pthread_self(), "ingot-worker");
  own_number = static_cast<int>(worker);
  for (uint32_t seen = 0; !stopping_;) {
    seen = await_change(announcements_, seen);
    // The caller closes the job before it looks at these flags, so one of the two sees the other.
    std::atomic<uint32_t>& is_attended = shares_[worker].is_attended;
    is_attended = 1;
    if (is_open_) work(worker, job_.is_worth_stealing ? shares_.size() : 1);
    is_attended = 0;
    is_attended.notify_one();
  }
}

void ThreadPool::work(size_t first_share, size_t shares) {
  for (size_t step = 0; step < shares; ++step) {
    Share& share = shares_[(first_share + step) % shares_.size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t first = share.next.fetch_add(job_.tasks_per_claim, std::memory_order_relaxed);
      const int64_t end = std::min(first + job_.tasks_per_claim, share.end);
      if (first < end) job_.function(job_.context, first, end);
    }
  }
}

int thread_count() {
  static const int count =
      environment_integer("INGOT_THREADS", 1, most_threads).value_or(default_thread_count());
  return count;
}

int worker_number() { return own_number; }

void run_in_parallel(int64_t tasks, TaskFunction function, const void* context) {
  if (tasks <= 0) return;
  if (tasks == 1 || thread_count() == 1) {
    function(context, 0, tasks);
  } else {
    process_pool().run(tasks, function, context);
  }
}

void copy_in_parallel(void* destination, const void* source, int64_t bytes) {
  constexpr int64_t task_bytes = int64_t{256} << 10;
  constexpr int64_t fewest_tasks = 4;
  if (bytes < fewest_tasks * task_bytes) {
    if (bytes > 0) std::memcpy(destination, source, bytes);
    return;
  }

  struct Copy {
    std::byte* destination;
    const std::byte* source;
    int64_t bytes;
  };
  const Copy whole{static_cast<std::byte*>(destination), static_cast<const std::byte*>(source),
                   bytes};
  const TaskFunction copy_part = [](const void* context, long long first, long long end) {
    const Copy& copy = *static_cast<const Copy*>(context);
    const int64_t start = first * task_bytes;
    const int64_t stop = std::min<int64_t>(end * task_bytes, copy.bytes);
    std::memcpy(copy.destination + start, copy.source + start, stop - start);
  };
  run_in_parallel((bytes + task_bytes - 1) / task_bytes, copy_part, &whole);
}

}  // namespace ingot::runtime
