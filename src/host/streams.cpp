#include "ingot/streams.hpp"

#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "eval/data_errors.hpp"
#include "eval/host_wait.hpp"
#include "host/events.hpp"
#include "runtime/cuda/context.hpp"

namespace ingot {

using runtime::cuda::Context;
using runtime::cuda::StreamHandle;
using runtime::cuda::Streams;

namespace {

/// Null for the CPU.
const Context* context_of(Device device) { return runtime::backend(device).context(); }

}  // namespace

namespace detail {

/// Of any stream but a device's default one, which has none.
struct StreamState {
  StreamState(Device device, std::optional<StreamHandle> given)
      : context(context_of(device)), adopted(given) {
    if (context == nullptr) return;
    const Context::Current current(*context);
    number = context->streams().open();
  }
  StreamState(StreamState&&) = delete;
  ~StreamState() {
    if (context != nullptr && !context->is_inherited()) context->streams().close(number);
  }

  const Context* context;
  std::optional<StreamHandle> adopted;
  int number = Streams::main;
};

struct EventState {
  explicit EventState(Device device) : context(context_of(device)) {
    if (context == nullptr) return;
    const Context::Current current(*context);
    context->driver().check(
        context->driver().event_create(&handle, runtime::cuda::event_disable_timing),
        "cuEventCreate");
  }
  EventState(EventState&&) = delete;
  ~EventState() {
    if (context == nullptr) return;
    try {
      const Context::Current current(*context);
      context->driver().event_destroy(handle);
    } catch (const Error&) {
      // At exit or in a forked child the context is out of reach, and so are its events.
    }
  }

  void wait() const {
    if (context == nullptr) return;
    evaluation::wait_by([&] { context->synchronize(handle); });
    context->streams().note_done(clock);
  }

  /// Null on the CPU, where it is done from the start.
  const Context* context;
  runtime::cuda::EventHandle handle = nullptr;
  Streams::Clock clock;
  /// A wait throws the untold errors of the work up to here. The event of a copy has none.
  std::optional<graph::Submission> last;
  /// Of the elements that a download brings.
  graph::TaintRef taint;
};

struct StreamAccess {
  static const StreamState* state(const Stream& stream) { return stream.state_.get(); }
  static auto& state(Event& event) { return event.state_; }
  static const EventState* state(const Event& event) { return event.state_.get(); }
};

struct ScopeState {
  explicit ScopeState(const Stream& entered)
      : stream(entered), context(context_of(stream.device())), outer(innermost) {
    if (context != nullptr) {
      const StreamState* state = StreamAccess::state(stream);
      const Context::Current current(*context);
      scope.emplace(context->streams(), state != nullptr ? state->number : Streams::main,
                    state != nullptr ? state->adopted : std::nullopt);
    }
    innermost = this;
  }
  ScopeState(ScopeState&&) = delete;
  ~ScopeState() {
    innermost = outer;
    if (context == nullptr) return;
    try {
      const Context::Current current(*context);
      scope.reset();
    } catch (const Error&) {
      // With the context out of reach, the scope ends without it.
    }
  }

  static inline constinit thread_local const ScopeState* innermost = nullptr;

  const Stream stream;
  const Context* context;
  const ScopeState* outer;
  std::optional<Streams::Scope> scope;
};

}  // namespace detail

using detail::ScopeState;
using detail::StreamAccess;

Stream::Stream(Device device)
    : Stream(device, std::make_shared<detail::StreamState>(device, std::nullopt)) {}

Stream Stream::adopt(CUstream_st* stream, Device device) {
  if (device.is_cpu())
    fail<DeviceError>("Stream::adopt: a CUDA stream needs a GPU, not {}", device);
  if (reinterpret_cast<uintptr_t>(stream) == runtime::cuda::stream_per_thread) {
    fail<ValueError>("Stream::adopt: cudaStreamPerThread names another stream on each thread");
  }
  return {device,
          std::make_shared<detail::StreamState>(device, reinterpret_cast<StreamHandle>(stream))};
}

Stream Stream::current(Device device) {
  for (const ScopeState* scope = ScopeState::innermost; scope != nullptr; scope = scope->outer) {
    if (scope->stream.device() == device) return scope->stream;
  }
  runtime::backend(device);
  return {device, nullptr};
}

CUstream_st* Stream::handle() const {
  const Context* context = context_of(device_);
  if (context == nullptr) return nullptr;
  // Submits the launches that are held back, so that what the caller adds comes after them.
  const Context::Current current(*context);
  StreamHandle found = context->streams().main_handle();
  if (state_) found = state_->adopted.value_or(context->streams().own_handle(state_->number));
  return reinterpret_cast<CUstream_st*>(found);
}

namespace {

Event record_event(Device device, std::optional<graph::Submission> last, graph::TaintRef taint) {
  auto state = std::make_shared<detail::EventState>(device);
  state->last = last;
  state->taint = std::move(taint);
  if (state->context != nullptr) {
    const Context::Current current(*state->context);
    state->clock = state->context->streams().record(state->handle);
  }
  Event event;
  StreamAccess::state(event) = std::move(state);
  return event;
}

}  // namespace

Event host::record_copy(Device device, graph::TaintRef taint) {
  return record_event(device, std::nullopt, std::move(taint));
}

Event Stream::record() const {
  const ScopeState scope(*this);
  return record_event(device_, evaluation::submitted_so_far(device_), nullptr);
}

void Stream::wait(const Event& event) const {
  const detail::EventState* awaited = StreamAccess::state(event);
  if (awaited == nullptr || awaited->context == nullptr) return;
  if (device_.is_cpu()) {
    // The CPU's work is the host's.
    const evaluation::HostCall call("Event::synchronize");
    return awaited->wait();
  }
  const ScopeState scope(*this);
  const Context::Current current(*scope.context);
  const bool is_local = awaited->context == scope.context;
  scope.context->streams().wait(awaited->handle, is_local ? awaited->clock : Streams::Clock());
}

void Stream::synchronize() const {
  const evaluation::HostCall call("Stream::synchronize");
  const ScopeState scope(*this);
  const graph::Submission last = evaluation::submitted_so_far(device_);
  evaluation::wait_for_stream(runtime::backend(device_));
  evaluation::throw_untold(last);
}

StreamScope::StreamScope(const Stream& stream)
    : device_(stream.device()), state_(std::make_unique<ScopeState>(stream)) {}

StreamScope::~StreamScope() = default;

bool Event::is_done() const {
  if (!state_) return true;
  if (const Context* context = state_->context) {
    const Context::Current current(*context);
    const runtime::cuda::Result result = context->driver().event_query(state_->handle);
    if (result == runtime::cuda::Result::not_ready) return false;
    context->driver().check(result, "cuEventQuery");
    context->streams().note_done(state_->clock);
  }
  evaluation::throw_if_tainted(state_->taint);
  return true;
}

void Event::synchronize() const {
  if (!state_) return;
  const evaluation::HostCall call("Event::synchronize");
  state_->wait();
  evaluation::throw_if_tainted(state_->taint);
  if (state_->last) evaluation::throw_untold(*state_->last);
}

}  // namespace ingot
