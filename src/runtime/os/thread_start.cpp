#include "runtime/os/thread_start.hpp"

#include <pthread.h>

#include "runtime/memory/host_room.hpp"

namespace ingot::runtime {

sigset_t asynchronous_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGPROF, SIGXCPU, SIGXFSZ}) {
    sigdelset(&signals, own);
  }
  return signals;
}

ThreadStart::ThreadStart(int count) {
  make_address_room(count * thread_stack_bytes() + slack_bytes);
  const sigset_t blocked = asynchronous_signals();
  pthread_sigmask(SIG_BLOCK, &blocked, &outer_signals_);
}

ThreadStart::~ThreadStart() { pthread_sigmask(SIG_SETMASK, &outer_signals_, nullptr); }

int64_t thread_stack_bytes() {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  size_t bytes = 0;
  pthread_attr_getstacksize(&defaults, &bytes);
  pthread_attr_destroy(&defaults);
  return static_cast<int64_t>(bytes);
}

}  // namespace ingot::runtime
