// Rearranged copies, as in NumPy. They cost nothing until they are stored, and fuse like views.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

Array roll(const Array& a, std::int64_t shift, Axis axis = _);

/// One shift for each axis, or one for all.
Array roll(const Array& a, const Shape& shifts, const Axes& axes);

Array tile(const Array& a, const Shape& counts);

/// One count, or one for each element along the axis. Counts that are not a C++ number decide the
/// result's shape, so the call waits for them.
Array repeat(const Array& a, const Array& counts, Axis axis = _);

Array concatenate(const std::vector<Array>& parts, int axis = 0);
Array stack(const std::vector<Array>& parts, int axis = 0);

/// Joins numbers and vectors end to end, and anything else along axis 1.
Array hstack(const std::vector<Array>& parts);
/// Joins along axis 0, with a vector as a row.
Array vstack(const std::vector<Array>& parts);
/// Joins along axis 2, with a vector as a row and a matrix as a layer.
Array dstack(const std::vector<Array>& parts);
/// Joins along axis 1, with a vector as a column.
Array column_stack(const std::vector<Array>& parts);

enum class Pad {
  constant,   ///< v v | a b c d | v v
  edge,       ///< a a | a b c d | d d
  wrap,       ///< c d | a b c d | a b
  reflect,    ///< c b | a b c d | c b
  symmetric,  ///< b a | a b c d | d c
};

/// `widths` holds {before, after} for each axis, or one pair for all.
Array pad(const Array& a, const std::vector<std::pair<std::int64_t, std::int64_t>>& widths,
          Pad mode = Pad::constant, const Array& value = 0);

Array tril(const Array& a, std::int64_t k = 0);
Array triu(const Array& a, std::int64_t k = 0);

/// The matrix with a vector on diagonal `k`, or a copy of that diagonal of a matrix.
Array diag(const Array& a, std::int64_t k = 0);

Array diff(const Array& a, int n = 1, int axis = -1);

}  // namespace ingot
