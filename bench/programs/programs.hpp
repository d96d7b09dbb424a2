// Whole scientific programs, written as a NumPy user would write them. Keep them so: no tuning, and
// no eval. The Python files beside them have the same programs for the peers.
#pragma once

#include <ingot/ingot.hpp>
#include <string>
#include <vector>

namespace ingot::bench::programs {

using Arrays = std::vector<Array>;

/// Extents and counts of steps, in an order that is each program's own.
using Sizes = std::vector<int>;

enum class Scale { small, medium, full };

struct Program {
  std::string name;
  /// May write to its inputs, so each call needs new ones. Leaves its results unevaluated.
  Arrays (*run)(Arrays& inputs, const Sizes& sizes);
  Sizes sizes_by_scale[3];
  Arrays (*inputs)(const Sizes& sizes);

  const Sizes& sizes(Scale scale) const { return sizes_by_scale[static_cast<int>(scale)]; }
};

std::vector<Program> all();

/// Depends on signs and on places. It is a product, so that no result hides another.
double checksum(const Arrays& results);

}  // namespace ingot::bench::programs
