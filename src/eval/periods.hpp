// Finds the loops in a sequence of operations, from a signature of each.
//
//   x a b c a b c a b c a b y      =>      begin 1, period 3, end 12
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ingot::evaluation {

/// A shorter run fits in a kernel or a few, and does better if it is scheduled whole.
inline constexpr int shortest_loop = 192;

/// A run is found only if this many of its signatures repeat.
inline constexpr int shortest_repeat = 16;

/// Each signature in [begin, end - period) equals the one a period later.
struct Periodic {
  int begin;
  int period;
  int end;

  int length() const { return end - begin; }
};

/// Where a turn starts of a loop whose earlier turns have run. It stays a loop however short.
struct Resumption {
  int position;
  int period;
};

/// The runs, in order and apart, that are resumed or have `shortest_loop` nodes and three turns. Of
/// a nest it gives the innermost loops that are so long. `node_counts` are as a Timeline has them.
std::vector<Periodic> find_loops(std::span<const uint32_t> signatures,
                                 std::span<const int> node_counts,
                                 std::span<const Resumption> resumptions);

}  // namespace ingot::evaluation
