// INGOT_PROFILE: times the work of the devices and the host, and reports it at exit.
#pragma once

#include <atomic>
#include <functional>
#include <string_view>

#include "runtime/profile/span.hpp"

namespace ingot::runtime {

class Backend;

/// Only the profile sets it. It is false again in a forked child, and after the report.
inline constinit std::atomic<bool> profile_is_on = false;

inline bool is_profiling() { return profile_is_on.load(std::memory_order_relaxed); }

/// Reads INGOT_PROFILE on the first call that does not throw. Call it before any work starts.
void start_profile_if_asked();

/// Calls `submit`, and times the work that it gives to `backend`, without waiting for that.
/// Call it only while profiling. `span` says what the work is.
void profile_work(Backend& backend, Span span, const std::function<void()>& submit);

/// While profiling, times what this thread does as long as it lives.
class HostSpan {
 public:
  [[nodiscard]] HostSpan(Activity activity, std::string_view name, int turns = 0)
      : activity_(activity), name_(name), turns_(turns) {
    if (is_profiling()) start_ = ProfileClock::now();
  }
  HostSpan(HostSpan&&) = delete;
  ~HostSpan() {
    if (is_profiling()) end();
  }

 private:
  void end() const noexcept;

  Activity activity_;
  std::string_view name_;
  int turns_;
  ProfileClock::time_point start_;
};

}  // namespace ingot::runtime
