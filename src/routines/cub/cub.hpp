// Calls into the CUB part, which sorts and scans on a GPU.
#pragma once

#include <algorithm>

#include "core/fail.hpp"
#include "routines/cub/part.hpp"
#include "routines/library_call.hpp"
#include "runtime/cuda/room.hpp"

namespace ingot::routines {

/// Loads the library's own part on first use. Null if that fails.
const CubPart* embedded_cub_part(const cuda::Platform& platform = {});

/// Returns false if the GPU, whose context is current, has no part, or that cannot launch its
/// kernels.
template <class Arguments>
bool call_cub(std::string_view operation, CubFunction<Arguments> CubPart::*member,
              const Arguments& arguments, Backend& gpu) {
  const CubPart* part = gpu.target().has_cub ? library_of(gpu, embedded_cub_part) : nullptr;
  if (part == nullptr) return false;
  const cuda::Context& context = *gpu.context();
  size_t bytes = 0;
  const auto call = [&](void* scratch) {
    return cuda::with_room(gpu.memory(), [&] {
      const CubStatus status = (part->*member)(&arguments, scratch, &bytes, context.stream());
      if (status.is_out_of_memory) {
        fail<OutOfMemory>("{}: no room for CUB's kernels on {}", operation, context.device());
      }
      return status.error == nullptr;
    });
  };
  if (!call(nullptr)) return false;
  // The pool lends it again only to work that comes later on the stream.
  const auto scratch = gpu.allocate(std::max<int64_t>(static_cast<int64_t>(bytes), 1));
  return call(scratch->address());
}

}  // namespace ingot::routines
