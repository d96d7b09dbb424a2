#include "eval/callbacks.hpp"

#include <memory>
#include <utility>
#include <vector>

namespace ingot::evaluation {

struct Callbacks::Waiting : std::vector<std::function<void()>> {};

// NOLINTNEXTLINE(bugprone-exception-escape): destructors call it, and have no way to fail.
void Callbacks::run_when_unlocked(std::function<void()> callback) noexcept {
  if (holds == 0) return callback();
  if (waiting == nullptr) waiting = std::make_unique<Waiting>().release();
  waiting->push_back(std::move(callback));
}

void Callbacks::run_waiting() noexcept {
  const std::unique_ptr<Waiting> due(std::exchange(waiting, nullptr));
  for (const std::function<void()>& callback : *due) callback();
}

}  // namespace ingot::evaluation
