// On a GPU, gives neighbouring steps one launch if they are independent and have one flat kernel:
// an elementwise one over whole buffers. Each block finds the part that it belongs to.
//
//   step 0: %3 = %0 * %1, of 768             step 0: parts %3 of 768 and %7 of 2304
//   step 1: %7 = %4 * %5, of 2304     =>
#pragma once

#include <vector>

#include "schedule/schedule.hpp"

namespace ingot::schedule {

/// The sets of stages that apply one formula to different buffers, and that are better left to
/// share a launch than merged: they are many, or of several sizes. Each is in the stages' order.
std::vector<std::vector<const Stage*>> find_repeated_formulas(const graph::Program& program,
                                                              const Staging& staging,
                                                              const Target& target);

/// The steps have their buffers and error flags.
void share_launches(std::vector<Step>& steps, const Target& target);

/// The mapping of a flat kernel whose source serves any smaller number of points too.
GpuMapping map_for_parts(const Kernel& kernel, const Target& target);

}  // namespace ingot::schedule
