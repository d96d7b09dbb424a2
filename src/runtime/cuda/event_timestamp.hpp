// A GPU's timestamps, which are CUDA events.
#pragma once

#include "runtime/cuda/context.hpp"
#include "runtime/timestamp.hpp"

namespace ingot::runtime::cuda {

/// Its event lasts as long as the context, so keep it for reuse.
class EventTimestamp final : public Timestamp {
 public:
  explicit EventTimestamp(const Context& context) : context_(context) {
    const Context::Current current(context_);
    driver().check(driver().event_create(&event_, 0), "cuEventCreate");
  }

  void record() override {
    const Context::Current current(context_);
    driver().check(driver().event_record(event_, context_.stream()), "cuEventRecord");
  }

  bool is_reached() const override {
    const Context::Current current(context_);
    return driver().event_query(event_) != Result::not_ready;
  }

  std::chrono::nanoseconds since(const Timestamp& other) const override {
    EventHandle start = static_cast<const EventTimestamp&>(other).event_;
    const Context::Current current(context_);
    for (EventHandle event : {start, event_}) {
      driver().check(driver().event_synchronize(event), "cuEventSynchronize");
    }
    float milliseconds = 0;
    driver().check(driver().event_elapsed_time(&milliseconds, start, event_), "cuEventElapsedTime");
    return std::chrono::round<std::chrono::nanoseconds>(
        std::chrono::duration<double, std::milli>(milliseconds));
  }

 private:
  const Driver& driver() const { return context_.driver(); }

  const Context& context_;
  EventHandle event_ = nullptr;
};

}  // namespace ingot::runtime::cuda
