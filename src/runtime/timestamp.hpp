// Reading a device's own clock, at a place in its queue of work.
#pragma once

#include <chrono>

namespace ingot::runtime {

class Timestamp {
 public:
  virtual ~Timestamp() = default;

  /// It will hold the moment when the work started so far has ended. It may be recorded again.
  virtual void record() = 0;
  virtual bool is_reached() const = 0;
  /// Waits for both. `other` is of the same device.
  virtual std::chrono::nanoseconds since(const Timestamp& other) const = 0;
};

}  // namespace ingot::runtime
