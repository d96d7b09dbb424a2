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
#include "runtime/os/fork_delay.hpp"
#include "runtime/os/thread_start.hpp"

namespace ingot::runtime {
namespace {

/// Ample for one compile, by NVRTC or by another process.
constexpr int64_t compiler_bytes = int64_t{256} << 20;

/// Returns once no other thread holds the dynamic loader's lock.
void pass_through_loader() {
  static constexpr char any_address = 0;
  Dl_info ignored;
  dladdr(&any_address, &ignored);
}

/// Threads that the caller gives up on outlive its call, and touch only this.
struct Crew {
  std::mutex mutex;
  std::condition_variable has_grown;
  bool has_members = false;
  bool is_dismissed = false;

  bool try_to_join() {
    const std::lock_guard guard(mutex);
    if (is_dismissed) return false;
    has_members = true;
    has_grown.notify_one();
    return true;
  }

  bool dismiss_if_nobody_comes() {
    std::unique_lock guard(mutex);
    is_dismissed = !has_grown.wait_for(guard, std::chrono::seconds(1), [&] { return has_members; });
    return is_dismissed;
  }
};

}  // namespace

void run_on_fresh_threads(int count, const std::function<void()>& work) {
  const ForkDelay delay;
  make_room(count * compiler_bytes);
  const auto crew = std::make_shared<Crew>();
  std::vector<std::jthread> threads;
  try {
    const ThreadStart start(count);
    while (std::ssize(threads) < count) {
      threads.emplace_back([crew, &work] {
        pass_through_loader();
        if (!crew->try_to_join()) return;
        const ForkDelay::Borrowed borrowed;
        work();
      });
    }
  } catch (const std::system_error&) {
    // Those that did start do it all.
  }

  // If the loader stays closed to them after it let the caller through, the caller holds it.
  pass_through_loader();
  if (threads.empty() || crew->dismiss_if_nobody_comes()) {
    for (std::jthread& thread : threads) thread.detach();
    work();
  }
}

}  // namespace ingot::runtime
