// The launches of compaction. A warp takes one tile of the mask, and a CPU task several.
#include "routines/compress/compress.hpp"

#include <fmt/format.h>

#include "graph/lock.hpp"
#include "record/handle.hpp"
#include "routines/instance.hpp"
#include "routines/scan/scan.hpp"

namespace ingot::routines {
namespace {

int64_t tiles_in_a_block(const Target& target) {
  return target.is_gpu() ? template_threads / warp_size
                         : ceil_div(target.medium_points / 2, mask_tile);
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
std::vector<Launchable> finish_over_mask(Instance& instance, const Call& call, std::string name) {
  const int64_t size = call.input(0).size;
  const int64_t tiles = tiles_in_a_block(call.target);
  instance.input("u8", "mask", call.in(0)).number("size", size);
  if (!call.target.is_gpu()) instance.number("tiles_in_a_task", tiles);
  return {instance.finish(std::move(name), ceil_div(size, tiles * mask_tile))};
}

std::vector<Launchable> write_count_tiles(const Call& call) {
  Instance instance(call.target, "compress", fmt::format("count_tiles<{}>", mask_tile));
  return finish_over_mask(instance.output("i64", "counts", call.out()), call, "count_mask");
}

std::vector<Launchable> write_compress(const Call& call) {
  const bool has_values = call.input_count() == 3;
  const std::string_view type = has_values ? moved_type(call.result().dtype) : "i64";
  Instance instance(call.target, "compress",
                    fmt::format("compress_{}<{}>", has_values ? "values" : "positions", mask_tile));
  if (has_values) instance.input(type, "values", call.in(2));
  instance.output(type, "out", call.out()).input("i64", "ends", call.in(1));
  return finish_over_mask(instance, call,
                          has_values ? fmt::format("compress_{}", type) : "nonzero");
}

/// `a` shows all of its node, in order.
bool is_lazy_iota(const Array& a) {
  const record::Handle& handle = record::handle_of(a);
  const graph::Lock lock;
  return handle.storage->node->kind == graph::Kind::iota;
}

}  // namespace

constexpr Routine count_tiles_routine{"count_tiles", write_count_tiles};
constexpr Routine compress_routine{"compress", write_compress};

Array compress(const Array& values, const Array& mask) {
  const Dtype dtype = values.dtype();
  if (mask.size() == 0) return record::uninitialized({0}, dtype, mask.device());
  // Both passes read this one node, so a lazy mask is computed once.
  const Array flags = record::copy("index", mask, mask.shape(), bool_);
  const Array elements = record::copy("index", values, values.shape(), dtype);

  const int64_t tiles = ceil_div(mask.size(), mask_tile);
  const Array ends =
      scan(cumsum_routine, record::call(count_tiles_routine, {flags}, {tiles}, int64), 0, int64);
  const Shape shape{record::view(ends, {tiles - 1, {}, {}}).item<int64_t>()};
  if (is_lazy_iota(elements)) return record::call(compress_routine, {flags, ends}, shape, dtype);
  return record::call(compress_routine, {flags, ends, elements}, shape, dtype);
}

}  // namespace ingot::routines
