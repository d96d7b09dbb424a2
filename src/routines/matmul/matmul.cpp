// The launch of a matrix product: one call of the device's BLAS, or a template of our own for a
// GPU's batch of small matrices or its long, thin product.
#include "routines/matmul/matmul.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "routines/instance.hpp"
#include "routines/library_call.hpp"
#include "routines/matmul/blas_library.hpp"
#include "routines/matmul/cublas_library.hpp"
#include "routines/matmul/thin_products.hpp"

namespace ingot::routines {
namespace {

using Addend = Epilogue::Addend;

GemmArguments::Number number(bool value, Dtype dtype) {
  return Constant{bool_, {static_cast<std::byte>(value)}}.cast(dtype).bytes;
}

std::string formula(const Matmul& matmul) {
  const Epilogue& epilogue = matmul.epilogue;
  std::string text =
      fmt::format("{}a{} @ b{}", epilogue.alpha >= 0 ? "alpha * " : "",
                  matmul.a.is_transposed ? ".T" : "", matmul.b.is_transposed ? ".T" : "");
  if (epilogue.addend == Addend::matrix) text += epilogue.beta >= 0 ? " + beta * c" : " + c";
  if (epilogue.addend == Addend::bias) text += " + bias";
  return epilogue.rectifies ? fmt::format("relu({})", text) : text;
}

int64_t widest_side(const Matmul& matmul) {
  return std::max({matmul.rows, matmul.depth, matmul.columns});
}

/// Whether it is a plain float32 batch that fills a GPU with small matrices, made of whole vectors.
bool is_small_batch(const Call& call, const Matmul& matmul) {
  const auto has_whole_vectors = [&](int input, const Matrices& matrices, int64_t columns) {
    return call.input(input).dtype == float32 && call.input(input).alignment == 16 &&
           !matrices.is_transposed &&
           (matrices.offset | matrices.batch_stride | matrices.leading | columns) % 4 == 0;
  };
  const bool is_plain = matmul.epilogue.is_empty() && !matmul.allows_tf32;
  return call.target.is_gpu() && is_plain && widest_side(matmul) <= 64 &&
         matmul.batch >= int64_t{4} * call.target.multiprocessors &&
         has_whole_vectors(0, matmul.a, matmul.depth) &&
         has_whole_vectors(1, matmul.b, matmul.columns);
}

Launchable write_small_batch(const Call& call, const Matmul& matmul) {
  const int side = widest_side(matmul) <= 32 ? 32 : 64;
  const int threads = side * side / 16;
  Instance launch(call.target, "small_products",
                  fmt::format("multiply_small<{}, {}>", side, threads));
  launch.input("f32", "a", call.in(0))
      .input("f32", "b", call.in(1))
      .output("f32", "c", call.out())
      .number("rows", matmul.rows)
      .number("depth", matmul.depth)
      .number("columns", matmul.columns);
  for (const auto& [name, matrices] : {std::pair("a", matmul.a), std::pair("b", matmul.b)}) {
    launch.number(fmt::format("{}_start", name), matrices.offset)
        .number(fmt::format("{}_leading", name), matrices.leading)
        .number(fmt::format("{}_step", name), matrices.batch_stride);
  }
  return launch.launch_bounds(threads, 4).finish("small_products_f32", matmul.batch);
}

std::vector<Launchable> write_matmul(const Call& call) {
  const Matmul matmul = unpacked<Matmul>(call.parameters());
  if (is_small_batch(call, matmul)) return {write_small_batch(call, matmul)};
  if (is_long_and_thin(call, matmul)) return write_thin_product(call, matmul);
  const Epilogue& epilogue = matmul.epilogue;
  const Dtype operands = call.input(0).dtype;
  const Dtype result = call.result().dtype;
  LibraryCall launch(GemmArguments{matmul, operands, result, number(true, result),
                                   number(epilogue.addend == Addend::matrix, result)});
  launch.buffer(&GemmArguments::a, call.in(0))
      .buffer(&GemmArguments::b, call.in(1))
      .buffer(&GemmArguments::c, call.out());
  if (epilogue.addend == Addend::bias) launch.buffer(&GemmArguments::bias, call.in(2));
  if (epilogue.alpha >= 0) launch.scalar(&GemmArguments::alpha, epilogue.alpha);
  if (epilogue.beta >= 0) launch.scalar(&GemmArguments::beta, epilogue.beta);
  return {launch.finish(
      fmt::format("gemm_{}", info(operands).kernel_type),
      fmt::format("{}: {} of {} by {} times {} by {}{}", formula(matmul), matmul.batch, matmul.rows,
                  matmul.depth, matmul.depth, matmul.columns,
                  matmul.allows_tf32 && call.target.is_gpu() ? ", in TF32" : ""))};
}

std::optional<int> accumulated_input(graph::Words parameters) {
  const bool accumulates = unpacked<Matmul>(parameters).epilogue.addend == Addend::matrix;
  return accumulates ? std::optional(2) : std::nullopt;
}

/// A maximum with zero is a ReLU.
bool may_rectify(const graph::Wiring& reader) { return reader.is(graph::Op::maximum); }

/// Whether a generated kernel is the faster: it reads the factors at the speed of memory, while a
/// library's tiles would be mostly empty. Those of a GPU are the larger.
bool is_thin(const Matmul& matmul, Device device) {
  constexpr int64_t many_matrices = 256;
  if (std::min({matmul.rows, matmul.columns, matmul.depth}) == 1) return true;
  const int64_t shared_side = std::max(std::min(matmul.rows, matmul.columns), matmul.depth);
  if (device.is_cpu())
    return shared_side <= tiny_extent / 2 ||
           std::max(matmul.rows, matmul.columns) < tiny_extent / 2;
  // A library takes several times as long to start as a kernel, which may also fuse.
  constexpr int64_t few_terms = int64_t{1} << 17;
  const bool is_narrow = std::min({matmul.rows, matmul.columns, matmul.depth}) < 2 * tiny_extent;
  const bool is_little = widest_side(matmul) < few_terms && matmul.batch < few_terms &&
                         matmul.rows * matmul.columns * matmul.depth <= few_terms / matmul.batch;
  return (is_narrow && is_little) || shared_side <= tiny_extent ||
         matmul.rows * matmul.columns <= 2 * tiny_extent ||
         (matmul.batch >= many_matrices && widest_side(matmul) <= 2 * tiny_extent);
}

}  // namespace

constexpr Routine matmul_routine{.name = "matmul",
                                 .launches = write_matmul,
                                 .derivative = {Keeps::other_inputs, pull_back_matmul},
                                 .overwritten_input = accumulated_input,
                                 .fold = fold_into_matmul,
                                 .looks_for_zeros = may_rectify};

std::optional<Matrices> Matrices::of(const graph::Layout& layout) {
  const int64_t batch_stride = layout.shape[0] == 1 ? 0 : layout.strides[0];
  if (batch_stride < 0) return {};
  for (const int along : {2, 1}) {
    const int64_t leading = layout.strides[3 - along];
    if (layout.strides[along] == 1 && leading >= layout.shape[along] &&
        leading <= largest_blas_extent) {
      return Matrices{layout.offset, batch_stride, leading, along == 1};
    }
  }
  return {};
}

bool is_in_blas_range(const Matmul& matmul) {
  return std::max(matmul.batch, widest_side(matmul)) <= largest_blas_extent;
}

bool suits_blas(const Matmul& matmul, Dtype dtype, Device device) {
  if (!is_inexact(dtype) || is_thin(matmul, device) || !is_in_blas_range(matmul)) return false;
  Backend& backend = runtime::backend(device);
  return device.is_cpu() ? BlasLibrary::instance() != nullptr
                         : library_of(backend, system_cublas) != nullptr;
}

/// cuBLAS takes five to seven times as long over 16-bit lines that are not whole vectors. Padding
/// costs a copy, which a product repays if it uses each element often enough.
int64_t padded_extent(const Matmul& matmul, int64_t extent, Dtype dtype, const Target& target) {
  constexpr int64_t shortest_side = 256;
  constexpr int64_t vector = GpuFacts::vector_bytes / 2;
  const bool repays =
      target.is_gpu() && is_half(dtype) &&
      std::min({matmul.rows, matmul.columns, matmul.depth}) >= shortest_side &&
      matmul.batch * matmul.rows * matmul.columns >= 512 * target.large_points / matmul.depth &&
      widest_side(matmul) <= largest_blas_extent - vector;
  return repays ? ceil_div(extent, vector) * vector : extent;
}

bool suits_cublas_lt(const Matmul& matmul, Dtype result, const Target& target) {
  constexpr int64_t longest = int64_t{65535} * 32;
  return target.is_gpu() && (is_half(result) || result == float32) && matmul.batch == 1 &&
         widest_side(matmul) < longest;
}

bool run(const GemmArguments& arguments, Backend& device) {
  if (!device.target().is_gpu()) {
    cblas_gemm(arguments, device.memory());
    return true;
  }
  if (cublas_gemm(arguments, device)) return true;
  const Matmul& matmul = arguments.matmul;
  multiply_by_tiles(
      arguments, {.batch_stride = matmul.rows * matmul.columns, .leading = matmul.columns}, device);
  return false;
}

}  // namespace ingot::routines
