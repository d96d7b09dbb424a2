#include "runtime/cuda/cub.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "runtime/cuda/room.hpp"
#include "runtime/os/shared_object.hpp"

namespace ingot::runtime::cuda {
namespace {

template <class Arguments>
bool run(std::string_view operation, CubFunction<Arguments> function, const Arguments& arguments,
         const Context& context, Backend& gpu) {
  size_t bytes = 0;
  const auto call = [&](void* scratch) {
    return with_room(gpu.memory(), [&] {
      const CubStatus status = function(&arguments, scratch, &bytes, context.stream());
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

const CubPart* load_cub_part() {
  try {
    // Never unloaded: its kernels may be running until the process ends.
    static const auto* const object = new SharedObject(cub_image().bytes, "ingot_cub_part");
    return object->entry<const CubPart*>();
  } catch (const CompileError&) {
    return nullptr;
  }
}

}  // namespace

bool cub_part_suits(const CubImage& image, const Platform& platform) {
  if (image.bytes.empty() || !platform.runs({image.cuda_version / 1000})) return false;
  const int gpu = platform.compute_capability;
  // A cubin runs on the later GPUs of its own generation too.
  const auto is_native = [&](int cubin) { return cubin / 10 == gpu / 10 && cubin <= gpu; };
  // A driver compiles no PTX of a later version than its own, even a minor one.
  return std::ranges::any_of(image.architectures, is_native) ||
         (image.architectures.back() <= gpu && image.cuda_version <= platform.driver_version);
}

const CubPart* embedded_cub_part() {
  static const CubPart* const part = load_cub_part();
  return part;
}

bool sort(const CubPart* part, const codegen::SortArguments& arguments, const Context& context,
          Backend& gpu) {
  return part != nullptr &&
         run(arguments.gives_positions ? "argsort" : "sort", part->sort, arguments, context, gpu);
}

bool running_sum(const CubPart* part, const codegen::RunningSumArguments& arguments,
                 const Context& context, Backend& gpu) {
  return part != nullptr && run("cumsum", part->running_sum, arguments, context, gpu);
}

}  // namespace ingot::runtime::cuda
