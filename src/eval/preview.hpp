// The programs that an evaluation would run, found on a copy of the graph, which stays as it is.
#pragma once

#include <span>
#include <vector>

#include "core/target.hpp"
#include "graph/program.hpp"

namespace ingot::evaluation {

struct PreviewedProgram {
  graph::Program program;
  /// The turns of a loop that each of its runs has, or 0 for code outside loops.
  int turns = 0;
  int runs = 1;
};

/// Needs the graph's Lock.
std::vector<PreviewedProgram> preview(std::span<const graph::NodeRef> roots, const Target& target);

}  // namespace ingot::evaluation
