// Where the host waits for a device: INGOT_WARN_SYNC's reports, and the profile's.
#pragma once

#include <functional>
#include <string_view>

#include "runtime/backend.hpp"

namespace ingot::evaluation {

/// While it lives, this thread's waits are blamed on the public call `name`. Where calls nest, the
/// outermost is the one that the user wrote, and takes the blame.
class HostCall {
 public:
  /// A call is reported once, so one that spans several scopes passes on `has_waited`.
  explicit HostCall(std::string_view name, bool has_waited = false);
  HostCall(HostCall&&) = delete;
  ~HostCall();

  std::string_view name() const { return name_; }
  bool has_waited() const { return has_waited_; }

  /// Call it before each wait. It throws if INGOT_WARN_SYNC has a bad value.
  static void report_wait();

 private:
  std::string_view name_;
  bool has_waited_;
};

/// Backend::download, reported as a wait.
void download(runtime::Backend& backend, void* host, const std::byte* source, int64_t bytes);

// These are reported too. They wait for whatever `synchronize` does, for all the back end's
// streams, and for this thread's.
void wait_by(const std::function<void()>& synchronize);
void wait_for(runtime::Backend& backend);
void wait_for_stream(runtime::Backend& backend);

}  // namespace ingot::evaluation
