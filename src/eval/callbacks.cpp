#include "eval/callbacks.hpp"

#include <memory>
#include <utility>
#include <vector>

#include "core/float_mode.hpp"

namespace ingot::evaluation {

namespace {

/// A callback may drop an array that has one of its own, and so on down a chain of any length.
/// Those that are nested deeper than this wait for the one that dropped them to return.
constexpr int deepest_callback = 8;
constinit thread_local int callback_depth = 0;

}  // namespace

struct Callbacks::Waiting : std::vector<std::function<void()>> {};

// NOLINTNEXTLINE(bugprone-exception-escape): destructors call it, and have no way to fail.
void Callbacks::run_when_unlocked(std::function<void()> callback) noexcept {
  if (waiting == nullptr) waiting = std::make_unique<Waiting>().release();
  waiting->push_back(std::move(callback));
  if (holds == 0) run_waiting();
}

void Callbacks::run_waiting() noexcept {
  if (callback_depth == deepest_callback) return;
  ++callback_depth;
  const DefaultFloatMode::Suspended callers_mode;
  while (waiting != nullptr) {
    const std::unique_ptr<Waiting> due(std::exchange(waiting, nullptr));
    for (const std::function<void()>& callback : *due) callback();
  }
  --callback_depth;
}

}  // namespace ingot::evaluation
