// Lets each routine take over the work beside its calls. A matmul, for one, reads views in place
// and takes an epilogue:
//
//   %2 = view(%0), transposed
//   %3 = matmul(%2, %1)           =>   %5 = matmul(%0 transposed, %1), alpha = %4
//   %5 = multiply(%3, %4)
#pragma once

#include "graph/program.hpp"

namespace ingot::schedule {

inline void fold_into_calls(graph::Program& program, const Target& target) {
  for (const graph::Routine* routine : program.routines) {
    if (routine->fold != nullptr) routine->fold(program, target);
  }
}

}  // namespace ingot::schedule
