// Runs code with no period an operation at a time. A loop with a random branch never repeats a long
// kernel, but has only a few short ones.
#pragma once

#include <vector>

#include "eval/timeline.hpp"
#include "graph/trace.hpp"

namespace ingot::evaluation {

struct Stretch {
  int begin;
  int end;
};

/// The long stretches within [begin, end) that consist of a few operations, on a few sizes.
std::vector<Stretch> find_irregular_stretches(const Timeline& timeline, int begin, int end);

/// Whether that takes less time than planning and compiling.
bool can_run_stepwise(const graph::Trace& trace, const Target& target);

/// Whether its bits would differ if it were fused. Then it never is, so that no cache decides them.
bool depends_on_fusion(const graph::Skeleton& skeleton);

/// Makes a root of each value that outlives the evaluation, and says whether there was a new one.
/// The same arrays are then stored whichever way it runs, and so later sums have the same order.
/// Needs the graph's Lock.
bool add_survivors(std::vector<graph::NodeRef>& roots, const graph::Trace& trace);

/// The variables that a loop has changed, if a long run of a few operations leads to them. They run
/// before what reads them, whose sums then have one order however the run is evaluated.
/// Call it without the graph's Lock.
std::vector<graph::NodeRef> state_to_run_first(const graph::Trace& trace, const Target& target);

/// Notices a loop with a random branch that is read every few turns. Each read brings another
/// arrangement of the same few operations.
class Arrangements {
 public:
  /// It is shown each program that has no plan. Says whether planning has cost as much as planning
  /// each operation would, and running it stepwise gives the same bits and stores the same arrays.
  bool is_one_too_many(const graph::Skeleton& skeleton);

 private:
  std::vector<uint32_t> operations_;
  size_t count_ = 0;
};

/// The nodes to evaluate one by one, in order. Call it without the graph's Lock.
std::vector<graph::NodeRef> steps_of(graph::Trace& trace);

}  // namespace ingot::evaluation
