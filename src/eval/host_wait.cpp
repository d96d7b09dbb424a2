#include "eval/host_wait.hpp"

#include <cstdio>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "core/fail.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot::evaluation {
namespace {

thread_local HostCall* outermost_call = nullptr;

bool is_first_report(std::string_view name) {
  static auto* const lock = new runtime::ForkSafeMutex<>;
  static auto* const reported = new std::set<std::string, std::less<>>;
  const std::lock_guard guard(*lock);
  return reported->emplace(name).second;
}

/// Reports a wait, and times it while the result lives.
runtime::HostSpan begin_wait() {
  HostCall::report_wait();
  return {runtime::Activity::wait, outermost_call != nullptr ? outermost_call->name() : "other"};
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
}

void wait_by(const std::function<void()>& synchronize) {
  const runtime::HostSpan wait = begin_wait();
  synchronize();
}

void wait_for(runtime::Backend& backend) {
  wait_by([&] { backend.synchronize(); });
}

void wait_for_stream(runtime::Backend& backend) { download(backend, nullptr, nullptr, 0); }

}  // namespace ingot::evaluation
