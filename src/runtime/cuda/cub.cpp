#include "runtime/cuda/cub.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "runtime/cpu/shared_object.hpp"
#include "runtime/cpu/sort.hpp"
#include "runtime/cuda/cub/image.hpp"
#include "runtime/cuda/room.hpp"

namespace ingot::runtime::cuda {
namespace {

template <class Arguments>
void run(std::string_view operation, CubFunction<Arguments> function, const Arguments& arguments,
         const Context& context, Backend& gpu) {
  size_t bytes = 0;
  const auto call = [&](void* scratch) {
    with_room(gpu.memory(), [&] {
      const CubStatus status = function(&arguments, scratch, &bytes, context.stream());
      if (status.is_out_of_memory) {
        fail<OutOfMemory>("{}: no room for CUB's kernels on {}", operation, context.device());
      }
      if (status.error != nullptr) {
        fail<DeviceError>("{}: CUB failed on {}: {}", operation, context.device(), status.error);
      }
    });
  };
  call(nullptr);
  // The pool lends it again only to work that comes later on the stream.
  const auto scratch = gpu.allocate(std::max<int64_t>(static_cast<int64_t>(bytes), 1));
  call(scratch->address());
}

void sort_through_host(const codegen::SortArguments& arguments, Backend& gpu) {
  Backend& cpu = backend(Device::cpu());
  const int64_t size = arguments.rows * arguments.length;
  const int64_t in_bytes = size * arguments.ranking.bytes;
  const int64_t out_bytes = arguments.gives_positions ? size * int64_t{sizeof(int64_t)} : in_bytes;
  const auto in = cpu.allocate(in_bytes);
  const auto out = cpu.allocate(out_bytes);

  codegen::SortArguments on_host = arguments;
  on_host.in = in->address();
  on_host.out = out->address();
  gpu.download(in->address(), static_cast<const std::byte*>(arguments.in), in_bytes);
  sort_on_host(on_host, cpu);
  gpu.upload(static_cast<std::byte*>(arguments.out), out->address(), out_bytes);
}

}  // namespace

bool cub_part_suits(int driver_major, int compute_capability) {
  const CubImage image = cub_image();
  return !image.bytes.empty() && driver_major >= image.cuda_major &&
         compute_capability >= image.oldest_compute_capability;
}

const CubPart* embedded_cub_part() {
  try {
    // Never unloaded: its kernels may be running until the process ends.
    static const auto* const object = new SharedObject(cub_image().bytes, "ingot_cub_part");
    return object->entry<const CubPart*>();
  } catch (const CompileError& error) {
    throw DeviceError(error.what());
  }
}

void sort(const CubPart* part, const codegen::SortArguments& arguments, const Context& context,
          Backend& gpu) {
  if (part == nullptr) return sort_through_host(arguments, gpu);
  run(arguments.gives_positions ? "argsort" : "sort", part->sort, arguments, context, gpu);
}

void running_sum(const CubPart& part, const codegen::RunningSumArguments& arguments,
                 const Context& context, Backend& gpu) {
  run("cumsum", part.running_sum, arguments, context, gpu);
}

}  // namespace ingot::runtime::cuda
