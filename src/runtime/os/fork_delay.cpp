#include "runtime/os/fork_delay.hpp"

#include <pthread.h>

#include <chrono>
#include <thread>
#include <utility>

namespace ingot::runtime {
namespace {

/// Forks are rare, so nobody else pays for waking their waiters.
void doze() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

/// Several handlers of one fork may ask it to wait.
constinit thread_local bool has_waited_to_fork = false;

}  // namespace

void ForkDelay::wait_for_fork() {
  do {
    --holders;
    while ((holders & forking) != 0) doze();
  } while ((holders++ & forking) != 0);
}

// The latest handler runs first.
void ForkDelay::precede_other_handlers() { pthread_atfork(before_fork, nullptr, nullptr); }

void ForkDelay::before_fork() {
  if (std::exchange(has_waited_to_fork, true)) return;
  while ((holders.fetch_or(forking) & forking) != 0) doze();
  while (holders != forking + own_holds()) doze();
}

void ForkDelay::after_fork_in_parent() {
  has_waited_to_fork = false;
  holders &= ~forking;
}

void ForkDelay::after_fork_in_child() {
  has_waited_to_fork = false;
  holders = own_holds();
}

}  // namespace ingot::runtime
