// Finishing a reduction over the sharded axis. The merge is an ordinary kernel over the ranks'
// accumulators, so it takes every dtype, and gives every rank the same bits on every run.
#pragma once

#include <functional>
#include <vector>

#include "dist/partition.hpp"
#include "ingot/array.hpp"

namespace ingot::dist {

/// Is given each accumulator as a matrix with a row for each rank, and reduces along axis 0.
using Merge = std::function<Array(const std::vector<Array>&)>;

/// The merge, on every rank, of accumulators that all have the result's shape. Those of ranks that
/// hold nothing of `partition` are left out; at least one rank holds something.
Array merge_accumulators(const Partition& partition, const std::vector<Array>& accumulators,
                         const Merge& merge);

}  // namespace ingot::dist
