// Orders a stencil's fields as a wavefront. A tile walks along the outer axis, and each field works
// on a slab some way behind the one that it reads, of which it keeps the last few.
//
//   f0 = load                         f0: lag 0, keeps 2 more, halo 2
//   f1 = f0[-1] + f0[+1]        =>    f1: lag 1, keeps 2 more, halo 1
//   f2 = f1[-1] + f1[+1]; stored      f2: lag 2
#pragma once

#include <vector>

#include "schedule/stencil/stencil.hpp"

namespace ingot::schedule {

/// How far before and after a tile's own points something is needed.
struct Halo {
  PerAxis<int> before = {};
  PerAxis<int> after = {};

  int along(GridAxis axis) const { return before[axis] + after[axis]; }
};

struct Pipeline {
  struct Timing {
    bool is_needed = false;
    Halo halo = {};
    /// At step t it works out the slab t - lag.
    int lag = 0;
    /// The slabs before that one which it keeps.
    int history = 0;
  };

  std::vector<Timing> fields;
  /// Of all the fields together.
  Halo halo;
  /// A tile of the slabs [begin, end) takes the steps [begin + first_step, end + last_step).
  int first_step = 0;
  int last_step = 0;

  /// How many steps ago the slab that `reader` wants of `tap` was worked out.
  int age(int reader, const Tap& tap) const {
    return fields[reader].lag - tap.shift[outer_axis] - fields[tap.field].lag;
  }
};

/// Inputs are loaded `prefetch` steps before they are first read.
Pipeline make_pipeline(const Stencil& stencil, int prefetch);

}  // namespace ingot::schedule
