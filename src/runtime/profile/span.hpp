// A stretch of time that a profile has measured.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "ingot/device.hpp"

namespace ingot::runtime {

using ProfileClock = std::chrono::steady_clock;

enum class Activity : uint8_t {
  // On a device:
  kernel,
  library_call,
  copy,
  // On a thread of the host:
  compile,     ///< One kernel, on a thread of its own.
  compiling,   ///< The program's wait for some compiles, which run side by side.
  cache_read,  ///< Looking for a kernel on disk, and loading it.
  wait,        ///< For a device.
  loop,        ///< Starting the launches of a loop's body.
};

struct Span {
  Activity activity;
  std::string name;
  /// A kernel's id in the cache.
  std::string id = {};
  /// The least that it reads and writes.
  int64_t bytes = 0;
  /// Where it ran: on a device's `stream`, or else on the host's `thread`.
  std::optional<Device> device = {};
  int stream = 0;
  int thread = 0;
  ProfileClock::time_point start = {};
  std::chrono::nanoseconds length{};
  /// Of a loop, how many turns it starts.
  int turns = 0;
};

/// What becomes of the spans. Its memory does not grow with their number.
class SpanSink {
 public:
  virtual ~SpanSink() = default;

  virtual void add(const Span& span) = 0;
  /// Called once, at exit.
  virtual void finish() = 0;
};

}  // namespace ingot::runtime
