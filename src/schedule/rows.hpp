// What the device can do with the rows of a reduction. Rewriting, merging and mapping all ask.
#pragma once

#include "core/target.hpp"
#include "graph/program.hpp"

namespace ingot::schedule {

/// Rows this short are always summed in index order: storing their sums would cost more than that.
inline constexpr int64_t longest_ordered_row = 4;

/// In bytes. Neighbouring threads share a wider row, so that their accesses coalesce.
inline constexpr int64_t widest_row_of_a_thread = 32;

/// A thread that holds a longer row has no registers for a vector of neighbouring rows.
inline constexpr int64_t longest_row_beside_vectors = 8;

/// A block has registers for a row of this length, and for totals of its columns.
inline constexpr int longest_row_beside_columns = 8192;

/// A block adds its rows to those totals one by one, so more would add too much rounding error.
inline constexpr int64_t most_rows_of_a_block = 128;

/// Whether a block can keep its rows from one pass to the next, without reading them again.
bool rows_stay_on_chip(const graph::IterationDomain& domain, const Target& target);

/// Whether the device is well used with no row split across blocks. Only then can a kernel make a
/// second pass along a row.
bool rows_need_no_split(const graph::IterationDomain& domain, const Target& target);

/// Whether a kernel with these rows can reduce down its columns too, and gains by that.
bool rows_leave_room_for_columns(const graph::IterationDomain& domain, const Target& target);

}  // namespace ingot::schedule
