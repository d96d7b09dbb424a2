// Bytes, instructions and times are for each point of the grid. The weights were fitted to the
// loops of bench/stencils.cpp, with many tiles, on an H200 and its host.
#include "schedule/stencil/tiles.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "schedule/compile_cost.hpp"
#include "schedule/half_arithmetic.hpp"
#include "schedule/kernel_builder.hpp"
#include "schedule/stencil/inlining.hpp"
#include "schedule/stencil/roofline.hpp"

namespace ingot::schedule {
namespace {

double bytes_of(const Field& field) { return info(field.dtype).bytes; }
int words_of(const Field& field) { return std::max(info(field.dtype).bytes / 4, 1); }

/// The instructions for one element. `wide` is how much longer each takes over 64 bits.
double arithmetic_of(const Field& field, double wide) {
  double cost = 0;
  for (const Value& value : field.values) {
    if (value.kind != Value::Kind::apply) continue;
    const double bytes = info(field.values[value.inputs[0]].dtype).bytes;
    cost += info(value.op()).cost * std::max(bytes / 8 * wide, 1.0);
  }
  return cost;
}

class TileChooser {
 public:
  TileChooser(Stencil stencil, const Target& target) : target_(target) {
    // Slabs of several rows leave a GPU no registers for one more.
    const bool loads_ahead =
        target.is_gpu() && stencil.extents[outer_axis] > 1 && stencil.extents[middle_axis] == 1;
    tiles_.pipeline = make_pipeline(stencil, loads_ahead ? 1 : 0);
    constexpr int most_unrolled = 5;
    for (const Pipeline::Timing& timing : tiles_.pipeline.fields) {
      tiles_.unroll = std::max(tiles_.unroll, std::min(timing.history + 1, most_unrolled));
    }
    tiles_.stencil = std::move(stencil);
  }

  std::optional<TiledStencil> run() && {
    if (std::max(stencil().fields.size(), stencil().scalars.size()) > most_fields) return {};
    Tile best;
    double least = INFINITY;
    for (const Tile& tile : candidates()) {
      adopt(tile);
      const double time = target_.is_gpu() ? time_on_gpu() : time_on_cpu();
      if (time >= least) continue;
      least = time;
      best = tile;
    }
    if (least == INFINITY) return std::nullopt;
    tiles_.time = least * static_cast<double>(stencil().points());
    adopt(best);
    if (!target_.is_gpu()) add_row_kernels();
    return std::move(tiles_);
  }

 private:
  struct Tile {
    PerAxis<int64_t> owned = {};
    int width = 0;
    int margin = 0;
  };

  const Stencil& stencil() const { return tiles_.stencil; }
  const Halo& halo() const { return tiles_.pipeline.halo; }

  void adopt(const Tile& tile) {
    tiles_.owned = tile.owned;
    tiles_.width = tile.width;
    tiles_.margin = tile.margin;
  }

  double sum_over_fields(const auto& term) const {
    double sum = 0;
    for (int number = 0; number < stencil().field_count(); ++number) {
      const Pipeline::Timing& timing = tiles_.pipeline.fields[number];
      if (timing.is_needed) sum += term(stencil().fields[number], timing);
    }
    return sum;
  }

  std::vector<Tile> candidates() const {
    const auto [slabs, rows, columns] = stencil().extents;
    std::vector<Tile> tiles;
    for (const int size : {1, 2, 4, 8, 16}) {
      // Tiles start at whole vectors: a GPU thread's lanes, or a CPU's cache line.
      const int grain = target_.is_gpu() ? size : target_.cpu.simd_lanes;
      const auto grains = [&](int64_t count) { return static_cast<int>(ceil_div(count, grain)); };
      const int margin = grains(halo().before[inner_axis]) * grain;
      const int spare = margin + grains(halo().after[inner_axis]) * grain;
      const int width =
          target_.is_gpu()
              ? size * GpuFacts::warp
              : grains(ceil_div(columns, ceil_div(columns, 256 * size))) * grain + spare;
      if (width <= spare) continue;
      for (const int64_t own_rows : {1, 2, 4, 6, 8, 12, 16, 24, 32}) {
        for (const int64_t own_slabs : {16, 32, 64, 128, 256}) {
          tiles.push_back({{std::min(own_slabs, slabs), std::min(own_rows, rows), width - spare},
                           width,
                           margin});
          if (own_slabs >= slabs) break;
        }
        if (own_rows >= rows) break;
      }
    }
    return tiles;
  }

  double share_of(const Region& region) const {
    double share = 1;
    for (const GridAxis axis : grid_axes) {
      share *= static_cast<double>(region.ends[axis].hint() - region.starts[axis].hint()) /
               static_cast<double>(stencil().extents[axis]);
    }
    return share;
  }

  /// Of the grid, in memory.
  double share_loaded(const Field& field) const {
    if (field.kind == Field::Kind::border) return 1 - share_of(field.region);
    if (field.kind != Field::Kind::input) return 0;
    double share = share_of(field.region);
    for (const GridAxis axis : grid_axes) {
      if (field.source.strides[axis].hint() != 0) continue;
      share /=
          static_cast<double>(field.region.ends[axis].hint() - field.region.starts[axis].hint());
    }
    return share;
  }

  /// How many points tiles visit for each of the grid's, for a field with this halo.
  double redundancy(const Halo& needed) const {
    const Pipeline& pipeline = tiles_.pipeline;
    const PerAxis<int64_t> visited{
        tiles_.owned[outer_axis] + pipeline.last_step - pipeline.first_step,
        tiles_.owned[middle_axis] + needed.along(middle_axis), tiles_.width};
    double points = 1;
    for (const GridAxis axis : grid_axes) {
      points *= static_cast<double>(visited[axis] * tiles_.tiles_along(axis));
    }
    return points / static_cast<double>(stencil().points());
  }

  /// `missed` is the share of the halos that is not found in a cache.
  double memory_time(double missed) const {
    return sum_over_fields([&](const Field& field, const Pipeline::Timing& timing) {
      const double loads = share_loaded(field) * (1 + missed * (redundancy(timing.halo) - 1));
      const double stores = !field.destination            ? 0
                            : field.destination->is_whole ? 1
                                                          : share_of(field.region);
      return (loads + stores) * bytes_of(field);
    });
  }

  /// The last tiles leave most of the device idle.
  double tail_factor(double workers) const {
    double tiles = 1;
    for (const GridAxis axis : grid_axes) tiles *= static_cast<double>(tiles_.tiles_along(axis));
    return 1 + 0.3 * workers / tiles;
  }

  /// Of the tiles, those that test their points against regions. Most regions end near the grid's.
  double share_of_edges() const {
    double inside = 1;
    for (const GridAxis axis : {middle_axis, inner_axis}) {
      const auto spans = [&](const Field& field) { return stencil().spans(field.region, axis); };
      if (std::ranges::all_of(stencil().fields, spans)) continue;
      inside *= std::max(1 - 2 / static_cast<double>(tiles_.tiles_along(axis)), 0.0);
    }
    return 1 - inside;
  }

  double time_on_gpu() const {
    const double lanes = tiles_.lanes();
    const auto elements = [&](const Pipeline::Timing& timing) {
      return lanes *
             static_cast<double>(tiles_.owned[middle_axis] + timing.halo.along(middle_axis));
    };
    const double compiling = sum_over_fields([&](const Field& field, const auto& timing) {
      double cost = 1;
      for (const Value& value : field.values) {
        if (value.kind != Value::Kind::apply) continue;
        cost += compile_cost(graph::Kind::map, value.code, value.dtype,
                             field.values[value.inputs[0]].dtype, target_);
      }
      return cost * elements(timing);
    });
    double widest = 0;
    const double kept = sum_over_fields([&](const Field& field, const auto& timing) {
      if (field.kind == Field::Kind::index) return 0.0;
      widest = std::max(widest, elements(timing) * words_of(field));
      return elements(timing) * words_of(field) * (is_loop_invariant(field) ? 1 : timing.history);
    });
    const GpuFacts& gpu = target_.gpu;
    const double registers = 32 + kept + widest;
    // Straight arithmetic compiles about 4 times as fast as the usual kernel.
    const bool compiles_soon = compiling * (tiles_.unroll + 1) <= 4 * most_compile_cost;
    if (registers > 0.9 * gpu.thread_registers || !compiles_soon) return INFINITY;
    const double most_warps = static_cast<double>(gpu.multiprocessor_threads) / GpuFacts::warp;
    const double warps =
        std::min(most_warps, gpu.multiprocessor_registers / (registers * GpuFacts::warp));

    const double edges = share_of_edges();
    const double instructions = sum_over_fields([&](const Field& field, const auto& timing) {
      double shuffles = 0;
      for (const Tap& tap : field.taps) {
        shuffles += std::min(std::abs(tap.shift[inner_axis]) / lanes, 1.0);
      }
      const double own = arithmetic_of(field, 1.5) + 2 * shuffles * words_of(field);
      const double tests = field.region == stencil().whole() ? 0 : 3;
      const double at_edge = own + tests + timing.history * words_of(field);
      const double inside = stencil().is_thin(field.region) ? 0 : own;
      return redundancy(timing.halo) * (edges * at_edge + (1 - edges) * inside);
    });
    // At so many warps, a multiprocessor runs at half its speed.
    constexpr double half_speed_warps = 24;
    const double stalls = (1 + half_speed_warps / warps) / (1 + half_speed_warps / most_warps);
    return roofline_time(memory_time(0.1) * waste_of_accesses(), instructions * stalls, target_) *
           tail_factor(warps * target_.multiprocessors);
  }

  /// A tile's rows start and end inside cache lines. A thread's lanes are neighbours, so they take
  /// several transactions unless they are one vector.
  double waste_of_accesses() const {
    const double bytes = bytes_of(stencil().fields.front());
    const double row_bytes = static_cast<double>(tiles_.owned[inner_axis]) * bytes;
    const double vectors = std::max(tiles_.lanes() * bytes / GpuFacts::vector_bytes, 1.0);
    const bool is_aligned = stencil().extents[inner_axis] % tiles_.lanes() == 0;
    return (1 + 0.8 * target_.gpu.cache_line_bytes / row_bytes) * (1 + 0.1 * std::log2(vectors)) *
           (is_aligned ? 1 : 1 + 0.1 * tiles_.lanes());
  }

  double time_on_cpu() const {
    const double slab = static_cast<double>(tiles_.width) * tiles_.rows();
    const double kept = sum_over_fields([&](const Field& field, const auto& timing) {
      return slab * bytes_of(field) * (timing.history + 1);
    });
    if (kept > 2 * target_.cpu.l2_bytes) return INFINITY;
    // In instructions: of a byte in the L2 cache, and of starting on a row.
    constexpr double cached_byte = 0.25;
    constexpr double call = 800;
    const double instructions = sum_over_fields([&](const Field& field, const auto& timing) {
      const double share = share_of(field.region);
      const double moved = 2 + share * static_cast<double>(field.taps.size());
      return redundancy(timing.halo) * (cached_byte * moved * bytes_of(field) +
                                        call / tiles_.width + share * arithmetic_of(field, 2));
    });
    // Rows are copied in and out between the row kernels, and not beside them.
    // Each waits for memory before it streams.
    const double row_bytes = tiles_.width * bytes_of(stencil().fields.front());
    const double copies = memory_time(1) * (1 + target_.cpu.prefetch_bytes / row_bytes);
    return (copies + roofline_time(0, instructions, target_)) * tail_factor(32);
  }

  void add_row_kernels() {
    for (int number = 0; number < stencil().field_count(); ++number) {
      const Field& field = stencil().fields[number];
      if (field.kind != Field::Kind::computed || !tiles_.pipeline.fields[number].is_needed)
        continue;
      Kernel kernel = widen_half_arithmetic(row_kernel(field));
      kernel.verify();
      CpuMapping mapping = map_to_cpu(kernel, target_);
      tiles_.row_kernels.push_back({number, std::move(kernel), std::move(mapping)});
    }
  }

  Kernel row_kernel(const Field& field) const {
    const SymInt length = field.region.ends[inner_axis] - field.region.starts[inner_axis];
    const int64_t lanes = std::min<SymInt>(length, tiles_.width).specialized();
    KernelBuilder builder(graph::IterationDomain::collapse({lanes}, 0));
    const Affine point = builder.kernel().point_index;
    const auto operand = [&](int number, Dtype dtype, bool is_written) {
      return Operand{number, dtype, lanes, info(dtype).bytes, is_written};
    };
    std::vector<ValueId> ids;
    for (const Value& value : field.values) {
      Inputs inputs;
      std::ranges::transform(value.inputs, inputs.begin(), [&](ValueId input) {
        return input == no_value ? no_value : ids[input];
      });
      ids.push_back(value.kind == Value::Kind::apply
                        ? builder.apply(value.op(), value.dtype, inputs)
                    : value.kind == Value::Kind::scalar
                        ? builder.scalar(value.slot, value.dtype)
                        : builder.load(operand(value.slot, value.dtype, false), point));
    }
    builder.store(operand(static_cast<int>(field.taps.size()), field.dtype, true),
                  {.index = point, .value = ids.back(), .axes = builder.kernel().domain()});
    return std::move(builder.kernel());
  }

  const Target& target_;
  TiledStencil tiles_;
};

}  // namespace

std::string TiledStencil::text() const {
  return fmt::format("{}tiled in time: each tile stores {}, and computes {} before and {} after\n",
                     stencil.text(), fmt::join(owned, " x "), fmt::join(pipeline.halo.before, ", "),
                     fmt::join(pipeline.halo.after, ", "));
}

bool is_loop_invariant(const Field& field) {
  return field.kind == Field::Kind::input && !field.source.is_whole &&
         field.source.strides[outer_axis] == 0;
}

std::optional<TiledStencil> choose_tiles(Stencil stencil, const Target& target) {
  if (!target.is_gpu()) inline_cheap_fields(stencil);
  return TileChooser(std::move(stencil), target).run();
}

}  // namespace ingot::schedule
