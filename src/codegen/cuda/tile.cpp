#include "codegen/cuda/tile.hpp"

#include <algorithm>

#include "codegen/code.hpp"

namespace ingot::codegen {

using schedule::contains;

bool Guard::follows_from(const Guard& other) const {
  return std::ranges::equal(lanes, other.lanes, std::less_equal());
}

std::string Guard::text() const {
  std::vector<std::string> conditions;
  for (size_t axis = 0; axis < lanes.size(); ++axis) {
    if (lanes[axis] != always) conditions.push_back(fmt::format("inside{}[{}]", axis, lanes[axis]));
  }
  return join(conditions, " && ");
}

Tile::Tile(const Kernel& kernel, const schedule::GpuMapping& mapping)
    : kernel_(kernel), mapping_(mapping) {
  // Tiles are counted so that each begins inside its axis.
  for (const int axis : schedule::axes_of(kernel.reduced)) {
    if (tiling(axis).threads == 1) first_lane_inside |= schedule::only(axis);
  }
}

bool Tile::starts_at_zero(int axis) const {
  if (contains(kernel_.nested(), axis)) return tiling(axis).lanes() > 1;
  if (tiling(axis).threads > 1) return false;
  if (contains(kernel_.reduced, axis)) return mapping_.holds_rows;
  return mapping_.is_large() && tiling(axis).vector == kernel_.extents[axis];
}

bool Tile::overshoots(int axis) const {
  if (contains(kernel_.nested(), axis)) return false;
  const auto leaves_a_rest = [&](SymInt whole, int64_t piece) {
    return piece > 1 && !(mapping_.is_large() && whole % piece == 0);
  };
  // A last block with too few tiles runs past the end of the slowest axis.
  const bool is_slowest = !mapping_.kept_order.empty() && axis == mapping_.kept_order.back();
  return leaves_a_rest(kernel_.extents[axis],
                       int64_t{tiling(axis).threads} * tiling(axis).lanes()) ||
         (is_slowest && leaves_a_rest(mapping_.tiles_along(kernel_, mapping_.kept_order),
                                      mapping_.tiles_per_block));
}

SymInt Tile::offset(int axis, int lane) const {
  const schedule::AxisTiling& along = tiling(axis);
  return lane / along.vector * along.run_step(kernel_.extents[axis]) + lane % along.vector;
}

int64_t Tile::fixed_offset(int axis, int lane) const {
  return tiling(axis).is_spread ? lane % tiling(axis).vector : offset(axis, lane).specialized();
}

std::vector<Lane> Tile::lanes(AxisSet axes) const {
  std::vector<Lane> all{Lane(kernel_.extents.size())};
  for (const int axis : schedule::axes_of(axes)) {
    std::vector<Lane> longer;
    for (Lane& lane : all) {
      for (lane[axis] = 0; lane[axis] < tiling(axis).lanes(); ++lane[axis]) longer.push_back(lane);
    }
    all = std::move(longer);
  }
  return all;
}

bool Tile::needs_guard(AxisSet axes, int axis) const {
  return contains(axes & ~all_lanes_inside, axis) && overshoots(axis) &&
         !(tiling(axis).lanes() == 1 && contains(first_lane_inside, axis));
}

int Tile::deciding_lane(int axis, int lane) const {
  const int vector = tiling(axis).vector;
  const bool has_whole_vectors = mapping_.is_large() && kernel_.extents[axis] % vector == 0;
  return has_whole_vectors ? lane - lane % vector : lane;
}

Guard Tile::guard(AxisSet axes, const Lane& lane) const {
  Guard guard{std::vector(kernel_.extents.size(), Guard::always)};
  for (int axis = 0; axis < kernel_.axis_count(); ++axis) {
    if (!needs_guard(axes, axis)) continue;
    const int deciding = deciding_lane(axis, lane[axis]);
    if (deciding > 0 || !contains(first_lane_inside, axis)) guard.lanes[axis] = deciding;
  }
  return guard;
}

std::string Tile::loop_guard(AxisSet axes) const {
  std::vector<std::string> conditions;
  for (int axis = 0; axis < kernel_.axis_count(); ++axis) {
    if (!needs_guard(axes, axis)) continue;
    conditions.push_back(tiling(axis).lanes() > 1 ? fmt::format("inside{0}[l{0}]", axis)
                                                  : fmt::format("inside{}[0]", axis));
  }
  return conditions.empty() ? "true" : join(conditions, " && ");
}

}  // namespace ingot::codegen
