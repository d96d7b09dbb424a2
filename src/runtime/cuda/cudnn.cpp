#include "runtime/cuda/cudnn.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "runtime/cuda/room.hpp"

namespace ingot::runtime::cuda {
namespace {

using codegen::ConvolutionArguments;

/// Of the input, the weight and the output.
std::array<const void*, 3> addresses_of(const ConvolutionArguments& given) {
  switch (given.convolution.pass) {
    case graph::Convolution::Pass::forward: return {given.first, given.second, given.result};
    case graph::Convolution::Pass::input_gradient: return {given.result, given.first, given.second};
    case graph::Convolution::Pass::weight_gradient: break;
  }
  return {given.first, given.result, given.second};
}

/// On Hopper, an engine for this pass reads back a part of its workspace that initcheck never sees
/// it write. Zeros are right whether that engine stores there or adds.
bool needs_clear_workspace(const graph::Convolution& convolution) {
  return convolution.pass == graph::Convolution::Pass::weight_gradient &&
         convolution.dimensions() == 3;
}

}  // namespace

Convolver::~Convolver() {
  if (handle_ == nullptr) return;
  try {
    const Context::Current current(context_);
    choices_.clear();  // Their plans refer to the handle.
    library_()->destroy(handle_);
  } catch (const Error&) {
    // The context has gone, and the handle with it.
  }
}

bool Convolver::accepts(const ConvolutionArguments& arguments) {
  const std::lock_guard guard(mutex_);
  return engine_for(arguments).has_value();
}

void Convolver::convolve(const ConvolutionArguments& arguments) {
  const std::lock_guard guard(mutex_);
  const std::optional<Engine>& engine = engine_for(arguments);
  ensure(engine.has_value(), "cuDNN runs a convolution that it has accepted");
  // The pool lends it again only to work that comes later on the stream.
  const auto workspace = pool_.allocate(engine->workspace_bytes);
  if (needs_clear_workspace(arguments.convolution) && engine->workspace_bytes > 0) {
    const Driver& driver = context_.driver();
    driver.check(driver.memset_d8_async(device_pointer(workspace->address()), 0,
                                        engine->workspace_bytes, context_.stream()),
                 "cuMemsetD8Async");
  }

  const Cudnn& cudnn = *library_();
  Descriptor pack(cudnn, Cudnn::Kind::variant_pack);
  pack.set_all<int64_t>(Cudnn::Attribute::variant_pack_ids, Engine::array_ids)
      .set_all<const void*>(Cudnn::Attribute::variant_pack_addresses, addresses_of(arguments))
      .set<const void*>(Cudnn::Attribute::variant_pack_workspace, workspace->address());
  check(cudnn, cudnn.backend_finalize(pack.get()), "cudnnBackendFinalize");
  Cudnn::Handle handle = handle_on_this_stream();
  with_room(pool_, [&] {
    check(cudnn, cudnn.backend_execute(handle, engine->plan.get(), pack.get()),
          "cudnnBackendExecute");
  });
}

/// One handle serves every stream, since it holds no workspace.
Cudnn::Handle Convolver::handle_on_this_stream() {
  const Cudnn& cudnn = *library_();
  if (handle_ == nullptr) {
    Cudnn::Handle made = nullptr;
    if (cudnn.create(&made) != Cudnn::Status::success) {
      pool_.release_pooled();  // With no room, it may report any of several failures.
      check(cudnn, cudnn.create(&made), "cudnnCreate");
    }
    handle_ = made;
  }
  check(cudnn, cudnn.set_stream(handle_, context_.stream()), "cudnnSetStream");
  return handle_;
}

const std::optional<Engine>& Convolver::engine_for(const ConvolutionArguments& arguments) {
  graph::Parameters parameters;
  pack(arguments.convolution, parameters);
  parameters.push_back(static_cast<int64_t>(arguments.dtype));
  std::vector<int64_t> key(parameters.words().begin(), parameters.words().end());

  auto found = choices_.find(key);
  if (found == choices_.end()) {
    if (choices_.size() == most_engines) forget_stalest();
    Cudnn::Handle handle = handle_on_this_stream();
    Choice choice{with_room(pool_, [&] {
      return choose_engine(*library_(), handle, arguments.convolution, arguments.dtype);
    })};
    found = choices_.emplace(std::move(key), std::move(choice)).first;
  }
  found->second.last_use = ++uses_;
  return found->second.engine;
}

void Convolver::forget_stalest() {
  context_.synchronize();  // A launch may still be running the code that its plan owns.
  choices_.erase(std::ranges::min_element(choices_, {},
                                          [](const auto& entry) { return entry.second.last_use; }));
}

}  // namespace ingot::runtime::cuda
