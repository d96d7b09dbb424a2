#include "runtime/os/exit_gate.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "runtime/os/interposition.hpp"

namespace ingot::runtime {
namespace {

/// A signal handler, or the library itself, may call exit() from inside.
constinit thread_local const ExitGate* entered_gate = nullptr;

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
  while (inside_ > own_passes) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void ExitGate::close_at_exit() {
  on_exit([](int /*status*/, void* gate) { static_cast<ExitGate*>(gate)->close(); }, this);
}

void ExitGate::guard_library(const std::string& path) {
  if (closed_by_ != 0 || (guarded_ != nullptr && guarded_ == loaded_library(path).handle())) return;
  close_at_exit();  // An exit() that overtakes the load keeps everyone out afterwards.
  // exit() destroys the latest globals first, so no handler can precede those that the library
  // makes while it loads or during a call. They are therefore never destroyed.
  const Interposition keep_globals{"__cxa_atexit", reinterpret_cast<void*>(ignore_destructor)};
  if (const DynamicLibrary library = load_interposed(path, keep_globals)) {
    close_at_exit();  // Other code may have loaded it meanwhile, and its globals with it.
    guarded_ = library.handle();
  }
}

}  // namespace ingot::runtime
