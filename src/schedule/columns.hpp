// Lets a GPU kernel that holds whole rows also reduce down its columns, so that both read the data
// once. The gradients of a normalisation's input and weight are the usual case.
//
//   group 0: rows of %0, computes %3       =>    group 0: rows of %0, computes %3 and,
//   group 1: columns of %0, computes %5          for each column, %5
#pragma once

#include <vector>

#include "schedule/groups.hpp"

namespace ingot::schedule {

/// Moves each group that sums the columns of what a group of rows reads into that group.
void join_column_sums(const graph::Program& program, const Staging& staging, const Target& target,
                      std::vector<Group>& groups);

}  // namespace ingot::schedule
