#include "routines/cub/cub.hpp"

#include "runtime/cuda/cub_image.hpp"
#include "runtime/os/shared_object.hpp"

namespace ingot::routines {

const CubPart* embedded_cub_part(const cuda::Platform& /*platform*/) {
  static const CubPart* const part = []() -> const CubPart* {
    try {
      // Never unloaded: its kernels may be running until the process ends.
      static const auto* const object =
          new runtime::SharedObject(cuda::cub_image().bytes, "ingot_cub_part");
      return object->entry<const CubPart*>();
    } catch (const CompileError&) {
      return nullptr;
    }
  }();
  return part;
}

}  // namespace ingot::routines
