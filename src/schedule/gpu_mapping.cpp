#include "schedule/gpu_mapping.hpp"

#include "core/fail.hpp"
#include "schedule/gpu/mapper.hpp"

namespace ingot::schedule {

int GpuMapping::threads_along(const std::vector<int>& order) const {
  int threads = 1;
  for (const int axis : order) threads *= axes[axis].threads;
  return threads;
}

SymInt GpuMapping::tiles_along(const Kernel& kernel, const std::vector<int>& order) const {
  SymInt tiles = 1;
  for (const int axis : order) tiles *= axes[axis].tiles(kernel.extents[axis]);
  return tiles;
}

std::string GpuMapping::text() const {
  std::string text = fmt::format("{} threads a block", block_threads());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const AxisTiling& tiling = axes[axis];
    if (tiling.threads * tiling.lanes() == 1) continue;
    text += fmt::format("; i{}: {} threads x {} runs of {}", axis, tiling.threads, tiling.unroll,
                        tiling.vector);
  }
  if (holds_rows) text += "; rows in registers";
  if (sweeping_blocks > 0) text += "; blocks take rows in turn and keep totals for the columns";
  if (splits > 1) text += "; rows split across blocks";
  return text;
}

GpuMapping map_to_gpu(const Kernel& kernel, const Target& target) {
  return GpuMapper(kernel, target).run();
}

}  // namespace ingot::schedule
