// Batches of matrix products, by the device's BLAS.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include "core/convert.hpp"
#include "routines/routine.hpp"

namespace ingot::routines {

/// BLAS counts in `int`.
inline constexpr int64_t largest_blas_extent = std::numeric_limits<int32_t>::max();
/// Matrices with sides this short fill none of a library's tiles, and memory limits their speed.
inline constexpr int64_t tiny_extent = 8;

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
  static std::optional<Matrices> of(const graph::Layout& layout);
};

/// What has been joined to a product `a b`: max(alpha a b + beta c, 0), or parts of it.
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

  bool is_empty() const { return alpha < 0 && addend == Addend::none && !rectifies; }
};

/// `batch` products of `rows` by `depth` with `depth` by `columns`, into a row-major result. Both
/// operands have one dtype, which is the result's unless they have 16 bits and it is float32.
struct Matmul {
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

  static void for_each_field(auto& self, auto visit) {
    const auto each = [&](auto&... fields) { (visit(fields), ...); };
    each(self.batch, self.rows, self.columns, self.depth, self.allows_tf32, self.allows_epilogue);
    for (auto* operand : {&self.a, &self.b}) {
      each(operand->offset, operand->batch_stride, operand->leading, operand->is_transposed);
    }
    auto& tail = self.epilogue;
    each(tail.alpha, tail.beta, tail.addend, tail.bias_offset, tail.rectifies);
  }
};

/// Its inputs are `a`, `b` and, with an addend, that.
extern const Routine matmul_routine;

/// Whether BLAS can count its extents.
bool is_in_blas_range(const Matmul& matmul);
/// Whether the routine takes these extents, and beats a generated kernel. It may load the library.
bool suits_blas(const Matmul& matmul, Dtype dtype, Device device);
/// What to pad one of its extents to, if memory runs along that in a factor or in the result.
int64_t padded_extent(const Matmul& matmul, int64_t extent, Dtype dtype, const Target& target);
/// Whether the target's library has kernels that apply a bias or ReLU to this product.
bool suits_cublas_lt(const Matmul& matmul, Dtype result, const Target& target);

/// Gives each matmul the strides of the views that it reads, so that they are not copied. Where
/// rounding may be skipped, the scaling, sum, bias or ReLU that follows one becomes its epilogue.
void fold_into_matmul(graph::Program& program, const Target& target);

/// The routine's derivative, for a call with no epilogue.
void pull_back_matmul(Backward& pass, graph::Words parameters);

/// c = alpha a b + beta c, and then the bias and ReLU of the product's epilogue. The product's
/// offsets count from these addresses, and `c` overlaps none of the others.
struct GemmArguments {
  using Number = std::array<std::byte, 16>;

  Matmul matmul;
  Dtype operand_dtype;
  Dtype result_dtype;
  /// Of the result's dtype.
  Number alpha;
  Number beta;
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  const std::byte* bias = nullptr;
  std::byte* c = nullptr;

  /// What sums are made in.
  Dtype wide_dtype() const { return is_half(result_dtype) ? float32 : result_dtype; }
  Constant widened(const Number& number) const {
    return Constant{result_dtype, number}.cast(wide_dtype());
  }
  const std::byte* first_of_a() const { return a + matmul.a.offset * info(operand_dtype).bytes; }
  const std::byte* first_of_b() const { return b + matmul.b.offset * info(operand_dtype).bytes; }
};

bool run(const GemmArguments& arguments, Backend& device);

/// CBLAS has no 16-bit floats, so those are widened into memory from `pool`.
void cblas_gemm(const GemmArguments& arguments, runtime::MemoryPool& pool);
/// Returns false, having written nothing, if cuBLAS has no kernel for the product.
bool cublas_gemm(const GemmArguments& arguments, Backend& gpu);
/// The fallback, for a product or a piece of one. `results` is how `c` is laid out, which is not
/// transposed. If it throws, the call can be made again.
void multiply_by_tiles(const GemmArguments& arguments, const Matrices& results, Backend& gpu);

}  // namespace ingot::routines
