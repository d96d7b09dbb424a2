// Finds the stores that together fill a record for each point, as those of a stack along the last
// axis do. A warp exchanges their values, and stores neighbouring elements.
//
//   %1[3*i0] = x
//   %2[3*i0 + 1] = y      =>      store_interleaved(%1 + 3*i0, {x, y, z})
//   %3[3*i0 + 2] = z
#pragma once

#include <span>
#include <vector>

#include "codegen/spelling.hpp"
#include "schedule/gpu_mapping.hpp"

namespace ingot::codegen {

struct Record {
  /// The neighbouring threads of a warp have neighbouring points along this.
  int axis = 0;
  /// In the order of their addresses, if their operands turn out to be one buffer.
  std::vector<Store> fields;
};

/// The record that the first few of `stores` fill. If there is none, it has no fields.
Record leading_record(const Kernel& kernel, const schedule::GpuMapping& mapping,
                      std::span<const Store> stores);

}  // namespace ingot::codegen
