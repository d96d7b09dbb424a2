#include "runtime/exit_gate.hpp"

#include <unistd.h>

#include <chrono>
#include <thread>

namespace ingot::runtime {
namespace {

/// A signal handler, or the library itself, may call exit() from inside.
constinit thread_local const ExitGate* entered_gate = nullptr;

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

}  // namespace ingot::runtime
