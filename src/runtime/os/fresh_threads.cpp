#include "runtime/os/fresh_threads.hpp"

#include <dlfcn.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/memory/host_room.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/thread_start.hpp"

namespace ingot::runtime {
namespace {

/// Ample for one compile, by NVRTC or by another process.
constexpr int64_t compiler_bytes = int64_t{256} << 20;

/// Settles whether the new threads do the work or the caller does. Threads that the caller gives
/// up on outlive its call, and touch only this.
struct Handshake {
  std::mutex mutex;
  std::condition_variable arrival;
  bool has_worker = false;
  bool is_cancelled = false;

  bool try_to_arrive() {
    const std::lock_guard guard(mutex);
    has_worker = !is_cancelled;
    arrival.notify_one();
    return has_worker;
  }

  bool cancel_on_timeout() {
    std::unique_lock guard(mutex);
    is_cancelled = !arrival.wait_for(guard, std::chrono::seconds(1), [&] { return has_worker; });
    return is_cancelled;
  }
};

}  // namespace

void pass_through_loader() {
  static constexpr char any_address = 0;
  Dl_info ignored;
  dladdr(&any_address, &ignored);
}

void run_on_fresh_threads(int count, const std::function<void()>& work) {
  const ForkGuard no_fork;
  make_room(count * compiler_bytes);
  const auto handshake = std::make_shared<Handshake>();
  std::vector<std::jthread> threads;
  try {
    const ThreadStart start(count);
    while (std::ssize(threads) < count) {
      threads.emplace_back([handshake, &work] {
        pass_through_loader();
        // The caller holds the fork lock, so this thread must overtake a fork that waits for that.
        if (!ForkLock::try_lock()) return;
        if (handshake->try_to_arrive()) work();
        ForkLock::unlock();
      });
    }
  } catch (const std::system_error&) {
    // Those that did start do it all.
  }

  // If the loader stays closed to them after it let the caller through, the caller holds it.
  pass_through_loader();
  if (threads.empty() || handshake->cancel_on_timeout()) {
    for (std::jthread& thread : threads) thread.detach();
    work();
  }
}

}  // namespace ingot::runtime
