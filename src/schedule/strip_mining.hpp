// Strip mining of all-pairs reductions, so that the matrix of their results is never held whole.
//
//   %3 = sum %2, 4096 x 1024 results         %5 = sum (rows 0:2048 of %2)
//   %4 = argmin %3, along its rows     =>    %6 = update (empty) 0:2048 with argmin %5
//                                            %7 = sum (rows 2048:4096 of %2)
//                                            %4 = update %6 2048:4096 with argmin %7
#pragma once

#include "core/target.hpp"
#include "graph/program.hpp"

namespace ingot::schedule {

/// It takes each long reduction of broadcasts whose results are too many for the caches, and are
/// only reduced again. Short reductions need none of this, since they are inlined.
void strip_mine(graph::Program& program, const Target& target);

}  // namespace ingot::schedule
