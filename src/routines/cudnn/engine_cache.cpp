#include "routines/cudnn/engine_cache.hpp"

#include <algorithm>

#include "routines/library_call.hpp"
#include "runtime/cuda/room.hpp"

namespace ingot::routines {
namespace {

/// Statuses are grouped by the thousand. A bad parameter is Ingot's mistake, and must not be
/// hidden.
bool is_bad_parameter(Cudnn::Status status) {
  return static_cast<int>(status) / 1000 == static_cast<int>(Cudnn::Status::bad_parameter) / 1000;
}

}  // namespace

EngineCache::~EngineCache() {
  if (handle_ == nullptr) return;
  try {
    const cuda::Context::Current current(context_);
    choices_.clear();  // Their plans refer to the handle.
    cudnn_.destroy(handle_);
  } catch (const Error&) {
    // The context has gone, and the handle with it.
  }
}

EngineCache* EngineCache::of(Backend& device) {
  const Cudnn* cudnn = device.target().is_gpu() ? library_of(device, system_cudnn) : nullptr;
  if (cudnn == nullptr) return nullptr;
  return &device.routine_state().get<EngineCache>(*cudnn, *device.context(), device.memory());
}

bool EngineCache::accepts(const CudnnWork& work) {
  const std::lock_guard guard(mutex_);
  return engine_for(work).has_value();
}

EngineCache::Outcome EngineCache::run(const CudnnWork& work) {
  const std::lock_guard guard(mutex_);
  std::optional<Engine>& engine = engine_for(work);
  if (!engine) return Outcome::refused;
  // The pool lends it again only to work that comes later on the stream.
  const auto workspace = pool_.allocate(engine->workspace_bytes);
  if (engine->needs_clear_workspace && engine->workspace_bytes > 0) {
    const cuda::Driver& driver = context_.driver();
    driver.check(driver.memset_d8_async(cuda::device_pointer(workspace->address()), 0,
                                        engine->workspace_bytes, context_.stream()),
                 "cuMemsetD8Async");
  }

  std::vector<const void*> addresses;
  for (const int64_t id : engine->tensor_ids) addresses.push_back(work.address_of(id));
  Descriptor pack(cudnn_, Cudnn::Kind::variant_pack);
  pack.set_all<int64_t>(Cudnn::Attribute::variant_pack_ids, engine->tensor_ids)
      .set_all<const void*>(Cudnn::Attribute::variant_pack_addresses, addresses)
      .set<const void*>(Cudnn::Attribute::variant_pack_workspace, workspace->address())
      .finalize();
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
bool EngineCache::start() {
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
Cudnn::Handle EngineCache::handle_on_this_stream() {
  check(cudnn_, cudnn_.set_stream(handle_, context_.stream()), "cudnnSetStream");
  return handle_;
}

std::optional<Engine> EngineCache::choose(const CudnnWork& work) {
  if (!start()) return {};
  try {
    Cudnn::Handle handle = handle_on_this_stream();
    return cuda::with_room(pool_, [&] { return work.choose_engine(cudnn_, handle); });
  } catch (const DeviceError&) {
    return {};  // As when one of its parts is missing, or of another version.
  }
}

std::optional<Engine>& EngineCache::engine_for(const CudnnWork& work) {
  auto found = choices_.find(work.key);
  if (found == choices_.end()) {
    if (choices_.size() == most_engines) forget_stalest();
    found = choices_.emplace(work.key, Choice{choose(work)}).first;
  }
  found->second.last_use = ++uses_;
  return found->second.engine;
}

void EngineCache::forget_stalest() {
  context_.synchronize();  // A launch may still be running the code that its plan owns.
  choices_.erase(std::ranges::min_element(choices_, {},
                                          [](const auto& entry) { return entry.second.last_use; }));
}

}  // namespace ingot::routines
