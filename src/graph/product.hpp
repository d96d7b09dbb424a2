// The parameters of Routine::matrix_product.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "graph/parameters.hpp"

namespace ingot::graph {

/// BLAS counts in `int`.
inline constexpr int64_t largest_blas_extent = std::numeric_limits<int32_t>::max();

/// Where a batch of matrices lies in its input, in elements.
struct Matrices {
  int64_t offset = 0;
  int64_t batch_stride = 0;
  /// From one row to the next or, if it is transposed, from one column to the next. The other
  /// stride is 1.
  int64_t leading = 0;
  bool is_transposed = false;

  /// The same for a layout of three axes, unless BLAS cannot read it: if it is flipped, broadcast
  /// or overlapping within a matrix, or strided along both axes.
  static std::optional<Matrices> of(const Layout& layout);
};

/// What the scheduler has joined to a product `a b`: max(alpha a b + beta c, 0), or parts of it.
struct Epilogue {
  enum class Addend : uint8_t {
    none,
    matrix,  ///< The third input, whose memory the result takes over.
    bias,    ///< One row of the third input, added to every row.
  };

  /// Scalar instructions of the result's dtype, or -1 for a factor of 1.
  int32_t alpha = -1;
  int32_t beta = -1;
  Addend addend = Addend::none;
  int64_t bias_offset = 0;
  bool rectifies = false;
};

/// `batch` products of `rows` by `depth` with `depth` by `columns`, into a row-major result. Both
/// operands have one dtype, which is the result's unless they have 16 bits and it is float32.
struct Product {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  Matrices a = {};
  Matrices b = {};
  bool allows_tf32 = false;
  /// Whether an epilogue may skip its rounding.
  bool allows_epilogue = false;
  Epilogue epilogue = {};
};
void pack(const Product& product, Parameters& parameters);
Product unpack_product(Words words);

}  // namespace ingot::graph
