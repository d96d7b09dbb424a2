#include "eval/turn.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace ingot::evaluation {
namespace {

DeferringMutex<std::mutex>& turn_mutex() {
  static auto* const instance = new DeferringMutex<std::mutex>;
  return *instance;
}

constinit std::atomic<uint32_t> runs_ended = 0;

std::vector<const graph::Trace*>& runs() {
  static auto* const instance = new std::vector<const graph::Trace*>;
  return *instance;
}

void mark(const graph::Trace& trace, bool is_running) {
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    if (trace.skeleton()[id].kind != graph::Kind::buffer) trace.node(id).is_running = is_running;
  }
}

}  // namespace

Turn::Turn() : unique_lock(turn_mutex()) {}

Turn::Aside::Aside() {
  Callbacks::hold();
  turn_mutex().unlock();
}

Turn::Aside::~Aside() {
  turn_mutex().lock();
  Callbacks::let_go();
}

void Turn::announce_end() {
  ++runs_ended;
  runs_ended.notify_all();
}

void Turn::await_end() {
  const uint32_t seen = runs_ended;
  unlock();
  runs_ended.wait(seen);
  lock();
}

void Turn::begin_run(const graph::Trace& trace) {
  runs().push_back(&trace);
  mark(trace, true);
}

void Turn::end_run(const graph::Trace& trace) {
  std::erase(runs(), &trace);
  mark(trace, false);
  announce_end();
}

void Turn::await_readers(const graph::Node& buffer) {
  const auto reads = [&](const graph::Trace* trace) { return trace->contains(buffer); };
  while (std::ranges::any_of(runs(), reads)) await_end();
}

}  // namespace ingot::evaluation
