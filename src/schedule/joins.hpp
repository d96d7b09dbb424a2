// Takes joins apart. A slice of a join reads one part, and a result that is computed from joins is
// written a part at a time, so that one thread can work out its element of every part.
//
//   %2 = join %0 %1              %4 = exp %0
//   %3 = exp %2            =>    %5 = exp %1
//                                %3 = empty, with %4 and %5 written into it
#pragma once

#include "graph/program.hpp"

namespace ingot::schedule {

void fold_joins(graph::Program& program);

}  // namespace ingot::schedule
