// A thread's tile: which elements of each axis its lanes hold, and which of them can be past the
// end.
#pragma once

#include <string>
#include <vector>

#include "codegen/spelling.hpp"
#include "schedule/gpu_mapping.hpp"

namespace ingot::codegen {

/// A lane's number along each axis of the kernel.
using Lane = std::vector<int>;

/// For each axis, the lane that must be within the array, or `always`. Later lanes lie further on.
struct Guard {
  static constexpr int always = -1;
  std::vector<int> lanes;

  /// Whether this holds wherever `other` does.
  bool follows_from(const Guard& other) const;
  /// Empty if it always holds.
  std::string text() const;
  auto operator<=>(const Guard&) const = default;
};

/// In the source, a thread's first element along axis N is `iN`, and `insideN[lane]` says whether a
/// lane is within the array.
class Tile {
 public:
  Tile(const Kernel& kernel, const schedule::GpuMapping& mapping);

  const schedule::AxisTiling& tiling(int axis) const { return mapping_.axes[axis]; }
  /// Whether every thread's first element along the axis is element 0.
  bool starts_at_zero(int axis) const;
  /// Whether some lane of some thread lies past the end.
  bool overshoots(int axis) const;

  /// From the thread's first element.
  SymInt offset(int axis, int lane) const;
  /// The part of offset() that is the same for every extent.
  int64_t fixed_offset(int axis, int lane) const;

  /// In row-major order.
  std::vector<Lane> lanes(AxisSet axes) const;
  /// The lane whose test says whether `lane` is inside `axis`. A whole vector shares one.
  int deciding_lane(int axis, int lane) const;
  Guard guard(AxisSet axes, const Lane& lane) const;
  /// The same as text, for the current lane of a lane loop.
  std::string loop_guard(AxisSet axes) const;

  /// Axes along which the code being written is known to have its first lane inside, or all lanes.
  AxisSet first_lane_inside = 0;
  AxisSet all_lanes_inside = 0;

 private:
  bool needs_guard(AxisSet axes, int axis) const;

  const Kernel& kernel_;
  const schedule::GpuMapping& mapping_;
};

}  // namespace ingot::codegen
