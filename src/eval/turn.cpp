#include "eval/turn.hpp"

#include <atomic>
#include <cstdint>

namespace ingot::evaluation {
namespace {

DeferringMutex<std::mutex>& turn_mutex() {
  static auto* const instance = new DeferringMutex<std::mutex>;
  return *instance;
}

constinit std::atomic<uint32_t> runs_ended = 0;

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

}  // namespace ingot::evaluation
