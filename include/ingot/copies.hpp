// Rearranged copies, as in NumPy. They cost nothing until they are stored, and fuse like views.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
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
/// Joins the flattened parts.
Array concatenate(const std::vector<Array>& parts, None axis);
Array stack(const std::vector<Array>& parts, int axis = 0);

/// Joins numbers and vectors end to end, and anything else along axis 1.
Array hstack(const std::vector<Array>& parts);
/// Joins along axis 0, with a vector as a row.
Array vstack(const std::vector<Array>& parts);
/// Joins along axis 2, with a vector as a row and a matrix as a layer.
Array dstack(const std::vector<Array>& parts);
/// Joins along axis 1, with a vector as a column.
Array column_stack(const std::vector<Array>& parts);

/// An array, or a list of such: `{{a, b}, {c, d}}`.
struct Blocks {
  Blocks(const Array& single) : array(single) {}
  Blocks(Scalar auto number) : array(number) {}
  Blocks(std::initializer_list<Blocks> parts) : list(parts) {}
  template <class Part>
  Blocks(const std::vector<Part>& parts) : list(parts.begin(), parts.end()) {}

  std::optional<Array> array;
  std::vector<Blocks> list;
};

/// Joins the innermost lists along the last axis, the next along the one before it, and so on. The
/// arrays lie equally deep, and gain leading axes as needed.
Array block(const Blocks& blocks);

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

/// What diff() first joins to the ends of the axis, as concatenate() does. A single value makes a
/// whole layer.
struct DiffOptions {
  std::optional<Array> prepend = {};
  std::optional<Array> append = {};
};

Array diff(const Array& a, int n = 1, int axis = -1, const DiffOptions& options = {});

}  // namespace ingot
