// What a Kind::call node computes. A routine reads up to three inputs, each whole and stored, and
// writes one result. Work before and after it fuses as usual.
#pragma once

#include <cstdint>
#include <string_view>

#include "graph/parameters.hpp"

namespace ingot::graph {

enum class Routine : uint8_t {
  /// Along the middle axis of a ScanShape, casting each element of `a` to the result's dtype.
  cumulative_sum,
  cumulative_product,
  /// The Product of `a` and `b`.
  matrix_product,
  /// A pass of a Convolution, from `a` and `b`. Only where the back end accepts it.
  convolution,
  /// How many elements are true in each tile of the mask `a`, as int64.
  count_tiles,
  /// The elements of `c` where the mask `a` is true, or their positions if there is no `c`.
  /// `b` is the cumulative sum of the mask's count_tiles.
  compress,
  /// The real elements of each row of `a` in stable order, or the int64 positions that they had.
  /// The one parameter is a row's length.
  sort,
  argsort,
  /// For each index of the result, how many of the integers `a` equal it, as int64, or the sum of
  /// their float64 weights `b`. Other integers are skipped.
  count_bins,
  /// For each of the int64 positions `a`, the index of the last that equals it. GPUs only.
  last_writers,
};

std::string_view name(Routine routine);

/// The elements in a tile of a mask. The last tile may have fewer.
inline constexpr int64_t mask_tile = 1024;

struct ScanShape {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
void pack(const ScanShape& shape, Parameters& parameters);
ScanShape unpack_scan_shape(Words words);

}  // namespace ingot::graph
