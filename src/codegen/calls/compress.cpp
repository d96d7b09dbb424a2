// The launches of compaction. A warp takes one tile of the mask, and a CPU task several.
#include <fmt/format.h>

#include "codegen/calls/calls.hpp"
#include "codegen/calls/instance.hpp"

namespace ingot::codegen {
namespace {

int64_t tiles_in_a_block(const Target& target) {
  return target.is_gpu() ? template_threads / warp_size
                         : ceil_div(target.tuned_points / 2, graph::mask_tile);
}

/// Elements are only moved, so dtypes of one size share a kernel.
std::string_view moved_type(Dtype dtype) {
  switch (info(dtype).bytes) {
    case 1: return "u8";
    case 2: return "u16";
    case 4: return "u32";
    case 8: return "u64";
    default: return "c128";
  }
}

/// Adds the arguments that end every template's list.
Launchable finish_over_mask(Instance& instance, const Call& call, std::string name) {
  const int64_t size = call.input(0).size;
  const int64_t tiles = tiles_in_a_block(call.target);
  instance.input("u8", "mask", call.input_id(0)).number("size", size);
  if (!call.target.is_gpu()) instance.number("tiles_in_a_task", tiles);
  return instance.finish(std::move(name), ceil_div(size, tiles * graph::mask_tile));
}

}  // namespace

Launchable write_count_tiles(const Call& call) {
  Instance instance(call.target, "compress", fmt::format("count_tiles<{}>", graph::mask_tile));
  return finish_over_mask(instance.output("i64", "counts", call.id), call, "count_mask");
}

Launchable write_compress(const Call& call) {
  const bool has_values = call.result().input_count == 3;
  const std::string_view type = has_values ? moved_type(call.result().dtype) : "i64";
  Instance instance(
      call.target, "compress",
      fmt::format("compress_{}<{}>", has_values ? "values" : "positions", graph::mask_tile));
  if (has_values) instance.input(type, "values", call.input_id(2));
  instance.output(type, "out", call.id).input("i64", "ends", call.input_id(1));
  return finish_over_mask(instance, call,
                          has_values ? fmt::format("compress_{}", type) : "nonzero");
}

}  // namespace ingot::codegen
