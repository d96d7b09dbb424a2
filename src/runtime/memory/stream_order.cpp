#include "runtime/memory/stream_order.hpp"

#include "ingot/errors.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"

namespace ingot::runtime {

using cuda::Context;

int current_stream(const Backend& backend) {
  const Context* context = has_side_streams ? backend.context() : nullptr;
  return context != nullptr ? context->streams().current() : cuda::Streams::main;
}

void await_uses(const Allocation& memory, Allocation::Access access) {
  const Context* context = backend(memory.device()).context();
  if (context == nullptr) return;
  // Making the context current would end a batch of launches. In a forked child it throws.
  if (!context->is_inherited() && context->streams().is_in_order(memory.uses, access)) return;
  const Context::Current current(*context);
  context->streams().await(memory.uses, access);
}

void note_use(const Allocation& memory, Allocation::Access access) noexcept {
  const Context* context = backend(memory.device()).context();
  if (context != nullptr && !context->is_inherited()) context->streams().note(memory.uses, access);
}

void inherit_uses(const Allocation& memory, const Allocation& alias) noexcept {
  const Context* context = backend(memory.device()).context();
  if (context == nullptr || context->is_inherited()) return;
  context->streams().inherit(memory.uses, alias.uses);
}

void finish_uses(Device device, const std::vector<Allocation::Use>& uses) noexcept {
  const Context* context = backend(device).context();
  if (context == nullptr) return;
  try {
    if (uses.empty()) context->synchronize(cuda::Streams::main);
    for (const Allocation::Use& use : uses) context->synchronize(use.stream);
  } catch (const Error&) {
    // A context that has failed or shut down runs nothing more.
  }
}

}  // namespace ingot::runtime
