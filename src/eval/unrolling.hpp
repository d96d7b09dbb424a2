// Decides how many turns of a loop go into one piece. Where a thread needs nothing from earlier
// turns but what it computed itself, many turns fuse into one kernel and the state stays in
// registers: an elementwise recurrence, a sweep along an axis, or turns that are independent.
#pragma once

#include "core/target.hpp"
#include "eval/periods.hpp"
#include "eval/timeline.hpp"

namespace ingot::evaluation {

struct Unrolling {
  int turns = 1;
  /// Whether a turn stores nothing but its state. Then one more piece is a whole pass over memory.
  bool is_elementwise = false;
};

Unrolling choose_unrolling(const Timeline& timeline, const Periodic& loop, const Target& target);

}  // namespace ingot::evaluation
