// The launches of compaction. A warp takes a tile of the mask or a part of one, and a CPU task
// several.
#include "routines/compress/compress.hpp"

#include <fmt/format.h>

#include <optional>

#include "eval/turn.hpp"
#include "graph/lock.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/scans.hpp"
#include "record/handle.hpp"
#include "routines/compress/baseline.hpp"
#include "routines/instance.hpp"
#include "routines/scan/scan.hpp"

namespace ingot::routines {
namespace {

int64_t tiles_in_a_block(const Target& target) {
  return target.is_gpu() ? template_threads / warp_size
                         : ceil_div(target.medium_points / 16, mask_tile);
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

/// Adds the arguments that end every template's list. On a GPU, a tile may have several `parts`.
Launchable finish_over_mask(Instance& instance, const Call& call, std::string name, int parts = 1) {
  const SymInt size = call.symbolic_size(0);
  const int64_t tiles = tiles_in_a_block(call.target);
  instance.input("u8", "mask", call.in(0)).number("size", size);
  if (!call.target.is_gpu()) instance.number("tiles_in_a_task", tiles);
  return instance.finish(std::move(name), ceil_div(size, tiles * mask_tile / parts));
}

std::vector<Launchable> write_count_tiles(const Call& call) {
  Instance instance(call.target, "compress", fmt::format("count_tiles<{}>", mask_tile));
  instance.baseline(count_tiles_baseline())
      .output("i64", "counts", call.out())
      .counters()
      .number("accumulates", call.parameters().front());
  return {finish_over_mask(instance, call, "count_mask")};
}

std::vector<Launchable> write_compress(const Call& call) {
  const bool has_values = call.input_count() == 3;
  const std::string_view type = has_values ? moved_type(call.result_dtype()) : "i64";
  Instance instance(call.target, "compress",
                    fmt::format("compress_{}<{}>", has_values ? "values" : "positions", mask_tile));
  instance.baseline(has_values ? compress_values_baseline(call.result_dtype())
                               : compress_positions_baseline());
  if (has_values) instance.input(type, "values", call.in(2));
  instance.output(type, "out", call.out())
      .input("i64", "ends", call.in(1))
      .number("is_inverted", call.parameters().front());
  // A warp for each tile would leave most of a GPU idle, unless the mask is large.
  const bool splits = call.target.is_gpu() && call.symbolic_size(0) < call.target.large_points;
  const int parts = splits ? 4 : 1;
  if (call.target.is_gpu()) instance.number("part_size", mask_tile / parts);
  return {finish_over_mask(instance, call,
                           has_values ? fmt::format("compress_{}", type) : "nonzero", parts)};
}

/// `a` shows all of its node, in order.
bool is_lazy_iota(const Array& a) {
  const record::Handle& handle = record::handle_of(a);
  const graph::Lock lock;
  return handle.storage->node->kind == graph::Kind::iota;
}

struct CountedMask {
  Array flags;
  /// The count of the flags up to the end of each tile.
  Array ends;
  /// Whether the flags are those of the elements that are left out.
  bool is_inverted;
  int64_t selected;
};

/// `flags` shows all of its node, in order. Nothing unless that or its inverse has been counted.
std::optional<CountedMask> counted_before(const Array& flags) {
  const record::Handle& handle = record::handle_of(flags);
  // An evaluation of the inverse may have found the mask unused, and be writing to it.
  const evaluation::Turn turn;
  const graph::Lock lock;
  graph::Node& node = *handle.storage->node;
  if (node.is_running) return std::nullopt;
  const bool is_inverted = node.kind == graph::Kind::map && node.input(0)->size == node.size &&
                           static_cast<graph::Op>(node.code) == graph::Op::invert;
  graph::Node& counted = is_inverted ? *node.input(0) : node;
  if (!counted.mask_counts) return std::nullopt;
  const auto& [running, total] = *counted.mask_counts;
  return CountedMask{record::make_array(graph::NodeRef(&counted), {node.size}, handle.device),
                     record::make_array(running, {running->size}, handle.device), is_inverted,
                     is_inverted ? node.size - total : total};
}

/// It waits for the device.
CountedMask count(const Array& flags) {
  const int64_t tiles = ceil_div(flags.size(), mask_tile);
  // One block sums so many counts sooner than another launch starts.
  constexpr int64_t few_tiles = 4096;
  const std::array<int64_t, 1> accumulates{tiles <= few_tiles ? 1 : 0};
  const Array counts = record::call(count_tiles_routine, {flags}, {tiles}, int64, accumulates);
  const Array ends = tiles <= few_tiles ? counts : scan(cumsum_routine, counts, 0, int64);
  const auto total = record::view(ends, {tiles - 1, {}, {}}).item<int64_t>();
  const record::Handle& of_flags = record::handle_of(flags);
  const record::Handle& of_ends = record::handle_of(ends);
  const graph::Lock lock;
  graph::Node& node = *of_flags.storage->node;
  if (!node.is_pending() && !node.is_external && !of_ends.storage->node->is_pending()) {
    node.mask_counts =
        std::make_unique<graph::MaskCounts>(graph::MaskCounts{of_ends.storage->node, total});
  }
  return {flags, ends, false, total};
}

void pull_back_compression(Backward& pass, graph::Words parameters) {
  const Array mask = parameters[0] != 0 ? !pass.input(0) : pass.input(0);
  const Array places = maximum(cumsum(mask) - 1, 0).reshape(mask.shape());
  pass.give(2, where(mask, take(pass.gradient(), places), 0).reshape(pass.input_shape(2)));
}

}  // namespace

constexpr Routine count_tiles_routine{"count_tiles", write_count_tiles, no_derivative};
constexpr Routine compress_routine{
    "compress", write_compress, {Keeps::other_inputs, pull_back_compression}};

Array compress(const Array& values, const Array& mask) {
  const Dtype dtype = values.dtype();
  if (mask.size() == 0) return record::uninitialized({0}, dtype, mask.device());
  // Both passes read this one node, so a lazy mask is computed once.
  const Array flags = record::copy("index", mask, mask.shape(), bool_);
  const Array elements = record::copy("index", values, values.shape(), dtype);

  const std::optional<CountedMask> known = counted_before(flags);
  const auto [counted, ends, is_inverted, selected] = known ? *known : count(flags);
  const std::array<int64_t, 1> parameters{is_inverted ? 1 : 0};
  if (is_lazy_iota(elements)) {
    return record::call(compress_routine, {counted, ends}, {selected}, dtype, parameters);
  }
  return record::call(compress_routine, {counted, ends, elements}, {selected}, dtype, parameters);
}

}  // namespace ingot::routines
