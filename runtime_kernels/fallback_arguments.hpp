// The arguments of the kernels that stand in for a GPU's libraries. The host fills them in.
#pragma once

#include "runtime_kernels/prelude.hpp"

namespace ingot::kernel {

/// In a block of each of those kernels.
inline constexpr int fallback_threads = 256;

struct StridedMatrices {
  const void* first;
  i64 batch_stride;
  i64 row_stride;
  i64 column_stride;
};

/// c = alpha a b + beta c + bias. A block makes one square tile.
struct TiledProduct {
  static constexpr int tile_side = 64;

  StridedMatrices a;
  StridedMatrices b;
  /// One row, or null.
  const void* bias;
  void* c;
  i64 c_batch_stride;
  i64 c_row_stride;
  i64 rows;
  i64 depth;
  i64 columns;
  c128 alpha;
  c128 beta;
  /// Whether negative results become 0.
  bool rectifies;
};

/// The layout of a convolution's array: two leading axes, and three spatial ones.
struct Volumes {
  static constexpr int axes = 5;

  i64 extents[axes];
  i64 strides[axes];
};

struct DirectConvolution {
  /// How many results a thread looks at, if only some are to be computed.
  static constexpr int checked_together = 8;

  /// The two arrays that the pass reads, in the order of the layouts below, and the third.
  const void* first;
  const void* second;
  void* result;
  Volumes input;
  Volumes weight;
  Volumes output;
  i64 stride[3] = {1, 1, 1};
  i64 padding[3] = {0, 0, 0};
  i64 dilation[3] = {1, 1, 1};
};

/// One pass of a merge sort over rows of `length`, which hold `size` elements in all.
struct MergePass {
  /// The length of the sorted runs that the first pass makes. It is a power of two.
  static constexpr int first_run = 32;

  const void* in = nullptr;
  void* out = nullptr;
  /// The column that each element started in. Null in the first pass.
  const i64* in_positions = nullptr;
  /// Null if positions are not wanted.
  i64* out_positions = nullptr;
  i64 size = 0;
  i64 length = 0;
  /// The length of the sorted runs of `in`; 0 in the first pass.
  i64 run = 0;
  /// The elements' sign bit, and the bits of their infinity. Each is 0 if they have none.
  u64 sign = 0;
  u64 infinity = 0;
};

}  // namespace ingot::kernel
