// The kernel that takes over from cuBLAS.
#include <complex>

#include "routines/fallback.hpp"
#include "routines/matmul/matmul.hpp"

namespace ingot::routines {
namespace {

kernel::StridedMatrices strided(const std::byte* first, const Matrices& matrices) {
  return {.first = first,
          .batch_stride = matrices.batch_stride,
          .row_stride = matrices.is_transposed ? 1 : matrices.leading,
          .column_stride = matrices.is_transposed ? matrices.leading : 1};
}

}  // namespace

void multiply_by_tiles(const GemmArguments& arguments, const Matrices& results, Backend& gpu) {
  const Matmul& matmul = arguments.matmul;
  const Epilogue& epilogue = matmul.epilogue;
  const DtypeInfo& operand = info(arguments.operand_dtype);
  const DtypeInfo& result = info(arguments.result_dtype);
  const auto factor = [&](const GemmArguments::Number& number) {
    const auto value = arguments.widened(number).as<std::complex<double>>();
    return kernel::c128{value.real(), value.imag()};
  };
  const bool has_bias = epilogue.addend == Epilogue::Addend::bias;
  const kernel::TiledProduct tiled{
      .a = strided(arguments.first_of_a(), matmul.a),
      .b = strided(arguments.first_of_b(), matmul.b),
      .bias = has_bias ? arguments.bias + epilogue.bias_offset * result.bytes : nullptr,
      .c = arguments.c,
      .c_batch_stride = results.batch_stride,
      .c_row_stride = results.leading,
      .rows = matmul.rows,
      .depth = matmul.depth,
      .columns = matmul.columns,
      .alpha = factor(arguments.alpha),
      .beta = factor(arguments.beta),
      .rectifies = epilogue.rectifies};
  const auto instance =
      load_instance(gpu, "tiled_product", "TiledProduct",
                    fmt::format("multiply_tiles<{}, {}>", operand.kernel_type, result.kernel_type),
                    fmt::format("tiled_product_{}_{}", operand.kernel_type, result.kernel_type));
  constexpr int64_t side = kernel::TiledProduct::tile_side;
  launch_instance(gpu, *instance,
                  matmul.batch * ceil_div(matmul.rows, side) * ceil_div(matmul.columns, side),
                  tiled);
}

}  // namespace ingot::routines
