// Time tiling: several steps of a stencil in one pass over memory. Tiles overlap by their halos,
// which each works out for itself, so none waits for another and no bit changes.
//
// A GPU's warp holds a tile's slabs in registers. A CPU's task holds them in its cache.
#pragma once

#include <optional>
#include <string>

#include "core/target.hpp"
#include "schedule/cpu_mapping.hpp"
#include "schedule/stencil/pipeline.hpp"

namespace ingot::schedule {

/// Of a stencil that is tiled. It has no more scalars either.
inline constexpr size_t most_fields = 128;

/// One field over some neighbours along the inner axis. Operand n is its tap n, the one after those
/// is its result, and its scalars are numbered as the stencil's are.
struct RowKernel {
  int field;
  Kernel kernel;
  CpuMapping mapping;
};

struct TiledStencil {
  static constexpr int warps_in_a_block = 4;

  Stencil stencil;
  Pipeline pipeline;
  /// The points that a tile stores.
  PerAxis<int64_t> owned = {};
  /// Along the inner axis: a tile's length, and where its own points start in that.
  int width = 0;
  int margin = 0;
  /// On a GPU, the steps in a body of the loop over a tile's interior.
  int unroll = 1;
  /// As roofline.hpp counts it.
  double time = 0;
  /// On the CPU, for each computed field that is needed.
  std::vector<RowKernel> row_kernels = {};

  int rows() const {
    return static_cast<int>(owned[middle_axis]) + pipeline.halo.along(middle_axis);
  }
  /// Of each thread of a GPU, along the inner axis.
  int lanes() const { return width / GpuFacts::warp; }
  int64_t tiles_along(GridAxis axis) const { return ceil_div(stencil.extents[axis], owned[axis]); }
  std::string text() const;
};

/// Whether a GPU loads it once for a tile, since it is the same in every slab.
bool is_loop_invariant(const Field& field);

/// The tiles that the cost model likes best, if any fit.
std::optional<TiledStencil> choose_tiles(Stencil stencil, const Target& target);

}  // namespace ingot::schedule
