// Giving each rank the parts of several operands that belong together.
#pragma once

#include <string_view>

#include "dist/shards.hpp"

namespace ingot::dist {

/// This rank's part of `operand`, whose `axis` runs along the axis that `partition` splits. That is
/// its sharded axis, if it has one.
Array part_along(const ShardedArray& operand, int axis, const Partition& partition);

/// This rank's part of `operand`, which broadcasts to a `shape` that is split as `split`.
Array part_within(std::string_view operation, const ShardedArray& operand, const Shape& shape,
                  const Split& split);

/// A ValueError unless the sharded axis of `operand` has that extent already.
void check_not_broadcast(std::string_view operation, const ShardedArray& operand, int64_t extent);

/// The ValueError for operands that could be brought together only by moving one of them whole.
[[noreturn]] void refuse_splits(std::string_view operation, const Shape& first, int first_axis,
                                const Shape& second, int second_axis);

}  // namespace ingot::dist
