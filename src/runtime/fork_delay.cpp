#include "runtime/fork_delay.hpp"

#include <chrono>
#include <thread>

namespace ingot::runtime {
namespace {

/// Forks are rare, so nobody else pays for waking their waiters.
void doze() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

}  // namespace

void ForkDelay::wait_for_fork() {
  do {
    --holders;
    while ((holders & forking) != 0) doze();
  } while ((holders++ & forking) != 0);
}

void ForkDelay::before_fork() {
  while ((holders.fetch_or(forking) & forking) != 0) doze();
  while (holders != forking + own_holds()) doze();
}

void ForkDelay::after_fork_in_parent() { holders &= ~forking; }

void ForkDelay::after_fork_in_child() { holders = own_holds(); }

}  // namespace ingot::runtime
