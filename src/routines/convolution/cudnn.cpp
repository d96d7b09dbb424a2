#include "routines/convolution/cudnn.hpp"

#include <algorithm>

#include "runtime/cuda/room.hpp"

namespace ingot::routines {
namespace {

/// Of the input, the weight and the output.
std::array<const void*, 3> addresses_of(const ConvolutionArguments& given) {
  switch (given.convolution.pass) {
    case Convolution::Pass::forward: return {given.first, given.second, given.result};
    case Convolution::Pass::input_gradient: return {given.result, given.first, given.second};
    case Convolution::Pass::weight_gradient: break;
  }
  return {given.first, given.result, given.second};
}

/// On Hopper, an engine for this pass reads back a part of its workspace that initcheck never sees
/// it write. Zeros are right whether that engine stores there or adds.
bool needs_clear_workspace(const Convolution& convolution) {
  return convolution.pass == Convolution::Pass::weight_gradient && convolution.dimensions() == 3;
}

/// Statuses are grouped by the thousand. A bad parameter is Ingot's mistake, and must not be
/// hidden.
bool is_bad_parameter(Cudnn::Status status) {
  return static_cast<int>(status) / 1000 == static_cast<int>(Cudnn::Status::bad_parameter) / 1000;
}

}  // namespace

Convolver::~Convolver() {
  if (handle_ == nullptr) return;
  try {
    const cuda::Context::Current current(context_);
    choices_.clear();  // Their plans refer to the handle.
    cudnn_.destroy(handle_);
  } catch (const Error&) {
    // The context has gone, and the handle with it.
  }
}

bool Convolver::accepts(const ConvolutionArguments& arguments) {
  const std::lock_guard guard(mutex_);
  return engine_for(arguments).has_value();
}

Convolver::Outcome Convolver::convolve(const ConvolutionArguments& arguments) {
  const std::lock_guard guard(mutex_);
  std::optional<Engine>& engine = engine_for(arguments);
  if (!engine) return Outcome::refused;
  // The pool lends it again only to work that comes later on the stream.
  const auto workspace = pool_.allocate(engine->workspace_bytes);
  if (needs_clear_workspace(arguments.convolution) && engine->workspace_bytes > 0) {
    const cuda::Driver& driver = context_.driver();
    driver.check(driver.memset_d8_async(cuda::device_pointer(workspace->address()), 0,
                                        engine->workspace_bytes, context_.stream()),
                 "cuMemsetD8Async");
  }

  Descriptor pack(cudnn_, Cudnn::Kind::variant_pack);
  pack.set_all<int64_t>(Cudnn::Attribute::variant_pack_ids, Engine::array_ids)
      .set_all<const void*>(Cudnn::Attribute::variant_pack_addresses, addresses_of(arguments))
      .set<const void*>(Cudnn::Attribute::variant_pack_workspace, workspace->address());
  check(cudnn_, cudnn_.backend_finalize(pack.get()), "cudnnBackendFinalize");
  Cudnn::Handle handle = handle_on_this_stream();
  const bool has_run = cuda::with_room(pool_, [&] {
    const Cudnn::Status status = cudnn_.backend_execute(handle, engine->plan.get(), pack.get());
    if (is_lack_of_memory(status) || is_bad_parameter(status)) {
      check(cudnn_, status, "cudnnBackendExecute");
    }
    return status == Cudnn::Status::success;
  });
  if (has_run) return engine->uses_transform ? Outcome::done_by_transform : Outcome::done;
  context_.synchronize();  // An earlier launch may still be running the code that its plan owns.
  engine.reset();
  return Outcome::refused;
}

/// Throws OutOfMemory. Any other failure is for good.
bool Convolver::start() {
  if (handle_ != nullptr || cannot_start_) return !cannot_start_;
  Cudnn::Handle made = nullptr;
  Cudnn::Status status = cudnn_.create(&made);
  if (status != Cudnn::Status::success) {
    pool_.release_pooled();  // With no room, it may report any of several failures.
    status = cudnn_.create(&made);
  }
  if (is_lack_of_memory(status)) check(cudnn_, status, "cudnnCreate");
  cannot_start_ = status != Cudnn::Status::success;
  if (!cannot_start_) handle_ = made;
  return !cannot_start_;
}

/// One handle serves every stream, since it holds no workspace.
Cudnn::Handle Convolver::handle_on_this_stream() {
  check(cudnn_, cudnn_.set_stream(handle_, context_.stream()), "cudnnSetStream");
  return handle_;
}

std::optional<Engine> Convolver::choose(const ConvolutionArguments& arguments) {
  if (!start()) return {};
  try {
    Cudnn::Handle handle = handle_on_this_stream();
    return cuda::with_room(pool_, [&] {
      return choose_engine(cudnn_, handle, arguments.convolution, arguments.dtype);
    });
  } catch (const DeviceError&) {
    return {};  // As when one of its parts is missing, or of another version.
  }
}

std::optional<Engine>& Convolver::engine_for(const ConvolutionArguments& arguments) {
  graph::Parameters parameters = packed(arguments.convolution);
  parameters.push_back(static_cast<int64_t>(arguments.dtype));
  std::vector<int64_t> key(parameters.words().begin(), parameters.words().end());

  auto found = choices_.find(key);
  if (found == choices_.end()) {
    if (choices_.size() == most_engines) forget_stalest();
    found = choices_.emplace(std::move(key), Choice{choose(arguments)}).first;
  }
  found->second.last_use = ++uses_;
  return found->second.engine;
}

void Convolver::forget_stalest() {
  context_.synchronize();  // A launch may still be running the code that its plan owns.
  choices_.erase(std::ranges::min_element(choices_, {},
                                          [](const auto& entry) { return entry.second.last_use; }));
}

}  // namespace ingot::routines
