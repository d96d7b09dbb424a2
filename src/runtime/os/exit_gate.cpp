#include "runtime/os/exit_gate.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "runtime/os/loader.hpp"

namespace ingot::runtime {
namespace {

/// A signal handler, or the library itself, may call exit() from inside.
constinit thread_local const ExitGate* entered_gate = nullptr;

constinit std::atomic<int> loads_under_way = 0;
constinit thread_local int own_loads = 0;

void wait_while(const auto& condition) {
  while (condition()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// exit() destroys the latest globals first, so no handler can precede those of a library that is
/// still loading. Only the destructors of the exiting thread's thread-locals run earlier.
bool await_loads_when_this_thread_exits() {
  struct Waiter {
    ~Waiter() {
      wait_while([] { return loads_under_way > own_loads; });
    }
  };
  thread_local const Waiter waiter;
  return true;
}

[[maybe_unused]] const bool main_thread_awaits_loads = await_loads_when_this_thread_exits();

int ignore_destructor(void (* /*destructor*/)(void*), void* /*global*/, void* /*library*/) {
  return 0;
}

}  // namespace

ExitGate::Pass::Pass(ExitGate& gate) : gate_(&gate) {
  ++gate.inside_;
  if (gate.closed_by_ == 0 || gate.closed_by_ == gettid()) {
    entered_gate = &gate;
  } else {
    --gate.inside_;
    gate_ = nullptr;
  }
}

ExitGate::Pass::~Pass() {
  if (!is_granted()) return;
  entered_gate = nullptr;
  --gate_->inside_;
}

void ExitGate::close() {
  closed_by_ = gettid();
  const int own_passes = entered_gate == this ? 1 : 0;
  wait_while([&] { return inside_ > own_passes; });
}

void ExitGate::close_at_exit() {
  on_exit([](int /*status*/, void* gate) { static_cast<ExitGate*>(gate)->close(); }, this);
}

void ExitGate::guard_library(const std::string& path) {
  if (closed_by_ != 0 || (guarded_ != nullptr && guarded_ == loaded_library(path).handle())) return;
  ++own_loads;
  ++loads_under_way;
  close_at_exit();  // An exit() that overtakes the load at least keeps everyone out afterwards.
  if (const DynamicLibrary library{path}) {
    // The globals that it makes during a call would go before the gate closes, so they never go.
    library.redirect_import("__cxa_atexit", reinterpret_cast<void*>(ignore_destructor));
    close_at_exit();
    guarded_ = library.handle();
  }
  --loads_under_way;
  --own_loads;
}

}  // namespace ingot::runtime
