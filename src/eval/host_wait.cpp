#include "eval/host_wait.hpp"

#include <cstdio>
#include <exception>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "core/fail.hpp"
#include "graph/lock.hpp"
#include "graph/suspects.hpp"
#include "ingot/evaluation.hpp"
#include "runtime/environment.hpp"
#include "runtime/fork.hpp"
#include "runtime/profile/profile.hpp"
#include "runtime/stream_order.hpp"

namespace ingot {
namespace evaluation {
namespace {

thread_local HostCall* outermost_call = nullptr;

/// What this thread knows of its launches that were given an error flag.
struct ArmedLaunches {
  bool are_unchecked = false;
  /// Where the latest may still be running.
  runtime::Backend* running_on = nullptr;
  int stream = 0;
  /// Whether earlier ones may still be running on other devices or streams.
  bool may_run_elsewhere = false;

  bool runs_on_current_stream(const runtime::Backend& backend) const {
    return running_on == &backend && stream == runtime::current_stream(backend);
  }
};
thread_local ArmedLaunches armed;

bool is_first_report(std::string_view name) {
  static auto* const lock = new runtime::BriefLock;
  static auto* const reported = new std::set<std::string, std::less<>>;
  const std::lock_guard guard(*lock);
  return reported->emplace(name).second;
}

/// Reports a wait, and times it while the result lives.
runtime::HostSpan begin_wait() {
  HostCall::report_wait();
  return {runtime::Activity::wait, outermost_call != nullptr ? outermost_call->name() : "other"};
}

void wait_for_all_devices() {
  const runtime::HostSpan wait = begin_wait();
  // A GPU that has failed runs nothing more, and must not fail every later read of other devices.
  armed.running_on = nullptr;
  armed.may_run_elsewhere = false;
  std::exception_ptr failure;
  for (runtime::Backend* backend : runtime::active_backends()) {
    try {
      backend->synchronize();
    } catch (const DeviceError&) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// Clears this thread's flag on every device, and gives one of the errors that they held.
DataError take_errors() {
  DataError found = DataError::none;
  for (runtime::Backend* backend : runtime::active_backends()) {
    if (const DataError error = backend->take_error(); error != DataError::none) found = error;
  }
  return found;
}

/// Ends the armed launches. Their error may have been `taken` already.
void conclude_launches(DataError taken) {
  if (armed.running_on != nullptr || armed.may_run_elsewhere) wait_for_all_devices();
  DataError error = take_errors();
  if (error == DataError::none) error = taken;
  armed.are_unchecked = false;
  {
    const graph::Lock lock;
    graph::close_suspects(error);
  }
  if (error != DataError::none) throw_data_error(error);
}

}  // namespace

HostCall::HostCall(std::string_view name, bool has_waited) : name_(name), has_waited_(has_waited) {
  if (outermost_call == nullptr) outermost_call = this;
}

HostCall::~HostCall() {
  if (outermost_call == this) outermost_call = nullptr;
}

void HostCall::report_wait() {
  if (outermost_call == nullptr || std::exchange(outermost_call->has_waited_, true)) return;
  const std::optional<std::string> mode = runtime::environment_text("INGOT_WARN_SYNC");
  if (!mode) return;
  if (mode != "once" && mode != "each") {
    fail<ValueError>("INGOT_WARN_SYNC: '{}' is not once or each", *mode);
  }
  if (mode == "each" || is_first_report(outermost_call->name_)) {
    fmt::print(stderr, "ingot: {} made the host wait\n", outermost_call->name_);
  }
}

void download(runtime::Backend& backend, void* host, const std::byte* source, int64_t bytes) {
  const runtime::HostSpan wait = begin_wait();
  backend.download(host, source, bytes);
  if (armed.runs_on_current_stream(backend)) armed.running_on = nullptr;
}

void wait_by(const std::function<void()>& synchronize) {
  const runtime::HostSpan wait = begin_wait();
  synchronize();
}

void wait_for(runtime::Backend& backend) {
  wait_by([&] { backend.synchronize(); });
  if (armed.running_on == &backend) armed.running_on = nullptr;
}

void wait_for_stream(runtime::Backend& backend) { download(backend, nullptr, nullptr, 0); }

DataError* arm_error_flag(runtime::Backend& backend) {
  armed.are_unchecked = true;
  // A launch on the CPU has ended by the time that it returns.
  if (backend.target().is_gpu()) {
    armed.may_run_elsewhere |=
        armed.running_on != nullptr && !armed.runs_on_current_stream(backend);
    armed.running_on = &backend;
    armed.stream = runtime::current_stream(backend);
  }
  return backend.error_flag();
}

void wait_unreported(runtime::Backend& backend) {
  const runtime::HostSpan wait(runtime::Activity::wait, "INGOT_EAGER");
  backend.synchronize();
  if (armed.running_on == &backend) armed.running_on = nullptr;
}

void throw_if_raised() {
  if (armed.are_unchecked) conclude_launches(DataError::none);
}

void throw_if_seen() {
  if (!armed.are_unchecked) return;
  if (const DataError error = take_errors(); error != DataError::none) conclude_launches(error);
}

}  // namespace evaluation

void synchronize() {
  const evaluation::HostCall call("synchronize");
  evaluation::wait_for_all_devices();
  evaluation::throw_if_raised();
}

}  // namespace ingot
