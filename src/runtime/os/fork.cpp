#include "runtime/os/fork.hpp"

#include <pthread.h>

#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "graph/lock.hpp"
#include "runtime/os/fork_delay.hpp"

namespace ingot::runtime {
namespace {

class ForkWatcher {
 public:
  static ForkWatcher& instance() {
    static auto* const watcher = new ForkWatcher;
    return *watcher;
  }

  int generation() const { return generation_; }

  void add(BriefLock* lock) {
    const std::lock_guard guard(mutex_);
    locks_.push_back(lock);
  }

  void remove(BriefLock* lock) {
    const std::lock_guard guard(mutex_);
    std::erase(locks_, lock);
  }

 private:
  ForkWatcher() {
    pthread_atfork([] { instance().lock_all(); },
                   [] {
                     instance().unlock_all();
                     ForkDelay::after_fork_in_parent();
                   },
                   [] {
                     ++instance().generation_;
                     instance().unlock_all();
                     ForkDelay::after_fork_in_child();
                   });
  }

  /// In the order in which a thread may nest them.
  void lock_all() {
    ForkDelay::before_fork();
    mutex_.lock();
    for (BriefLock* lock : locks_) lock->lock();
    graph::Lock::acquire();
  }

  void unlock_all() {
    graph::Lock::release();
    for (BriefLock* lock : locks_) lock->unlock();
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::vector<BriefLock*> locks_;
  /// Written only while the child has one thread.
  int generation_ = 0;
};

// A fork may come before anything else has asked for the watcher.
[[maybe_unused]] const ForkWatcher& watcher_from_the_start = ForkWatcher::instance();

}  // namespace

int fork_generation() { return ForkWatcher::instance().generation(); }

BriefLock::BriefLock() { ForkWatcher::instance().add(this); }

BriefLock::~BriefLock() { ForkWatcher::instance().remove(this); }

void BriefLock::wait_until_open() const {
  constexpr int spins_before_sleeping = 1000;
  for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
    if (spins < spins_before_sleeping) {
      relax();
    } else {
      // The holder has lost its core. Unlike a yield, a sleep lets it run whatever its priority.
      std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
  }
}

}  // namespace ingot::runtime
