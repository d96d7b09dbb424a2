// The threads that run CPU kernels and large copies.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace ingot::runtime {

/// Runs tasks [first, end). It is the signature of a CPU kernel, and must not throw.
using TaskFunction = void (*)(const void* context, long long first, long long end);

/// Each thread starts on a contiguous share of the tasks, the same one each time, which keeps data
/// in that core's cache. When its share is done it helps with the others.
class ThreadPool {
 public:
  /// `threads` counts the caller of run(). If the system refuses some, the rest do their work.
  explicit ThreadPool(int threads);
  ThreadPool(ThreadPool&&) = delete;
  ~ThreadPool();

  /// Returns when every task has run once. While the pool is busy with another caller's tasks, this
  /// caller works through its own alone.
  void run(int64_t tasks, TaskFunction function, const void* context);

 private:
  static constexpr size_t cache_line_bytes = 64;

  struct alignas(cache_line_bytes) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
    /// Whether its worker is inside the job. The caller waits only for those that are, never for
    /// one that is slow to wake. One count for all would take microseconds to pass between cores.
    std::atomic<uint32_t> is_attended = 0;
  };

  struct Job {
    TaskFunction function = nullptr;
    const void* context = nullptr;
    int64_t tasks_per_claim = 1;
    /// If not, only the caller helps with other shares.
    bool is_worth_stealing = false;
  };

  void serve(size_t worker);
  void work(size_t first_share, size_t shares);
  void announce();

  std::mutex turn_;
  Job job_;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::atomic<bool> stopping_ = false;
  /// Changes when workers should look for a job.
  alignas(cache_line_bytes) std::atomic<uint32_t> announcements_ = 0;
  /// Whether more workers may join the job.
  std::atomic<bool> is_open_ = false;
};

/// INGOT_THREADS, else the least of the process's cores, its CPU quota and OMP_NUM_THREADS.
int thread_count();

/// Runs tasks on the process's pool, which starts on first use and again in a forked child.
/// A single task runs on the caller's thread.
void run_in_parallel(int64_t tasks, TaskFunction function, const void* context);

/// Of this thread among those that run a caller's tasks. The caller's own is 0.
int worker_number();

/// memcpy, on several threads when that is faster.
void copy_in_parallel(void* destination, const void* source, int64_t bytes);

}  // namespace ingot::runtime
