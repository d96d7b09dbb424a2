// The launch of a matrix product: one call of the device's BLAS, or a template of our own for a
// GPU's batch of small matrices.
#include <fmt/format.h>

#include <algorithm>

#include "codegen/calls/calls.hpp"
#include "codegen/calls/instance.hpp"
#include "codegen/calls/library_call.hpp"
#include "codegen/library/gemm.hpp"

namespace ingot::codegen {
namespace {

using Addend = graph::Epilogue::Addend;

GemmArguments::Number number(bool value, Dtype dtype) {
  return Constant{bool_, {static_cast<std::byte>(value)}}.cast(dtype).bytes;
}

std::string formula(const graph::Product& product) {
  const graph::Epilogue& epilogue = product.epilogue;
  std::string text =
      fmt::format("{}a{} @ b{}", epilogue.alpha >= 0 ? "alpha * " : "",
                  product.a.is_transposed ? ".T" : "", product.b.is_transposed ? ".T" : "");
  if (epilogue.addend == Addend::matrix) text += epilogue.beta >= 0 ? " + beta * c" : " + c";
  if (epilogue.addend == Addend::bias) text += " + bias";
  return epilogue.rectifies ? fmt::format("relu({})", text) : text;
}

int64_t longest_side(const graph::Product& product) {
  return std::max({product.rows, product.depth, product.columns});
}

/// Whether it is a plain float32 batch that fills a GPU with small matrices, made of whole vectors.
bool is_small_batch(const Call& call, const graph::Product& product) {
  const auto has_whole_vectors = [&](int input, const graph::Matrices& matrices, int64_t columns) {
    return call.input(input).dtype == float32 && call.input(input).alignment == 16 &&
           !matrices.is_transposed &&
           (matrices.offset | matrices.batch_stride | matrices.leading | columns) % 4 == 0;
  };
  const graph::Epilogue& epilogue = product.epilogue;
  const bool is_plain = epilogue.alpha < 0 && epilogue.addend == Addend::none &&
                        !epilogue.rectifies && !product.allows_tf32;
  return call.target.is_gpu() && is_plain && longest_side(product) <= 64 &&
         product.batch >= int64_t{4} * call.target.multiprocessors &&
         has_whole_vectors(0, product.a, product.depth) &&
         has_whole_vectors(1, product.b, product.columns);
}

Launchable write_small_batch(const Call& call, const graph::Product& product) {
  const int side = longest_side(product) <= 32 ? 32 : 64;
  const int threads = side * side / 16;
  Instance launch(call.target, "small_products",
                  fmt::format("multiply_small<{}, {}>", side, threads));
  launch.input("f32", "a", call.input_id(0))
      .input("f32", "b", call.input_id(1))
      .output("f32", "c", call.id)
      .number("rows", product.rows)
      .number("depth", product.depth)
      .number("columns", product.columns);
  for (const auto& [name, matrices] : {std::pair("a", product.a), std::pair("b", product.b)}) {
    launch.number(fmt::format("{}_start", name), matrices.offset)
        .number(fmt::format("{}_leading", name), matrices.leading)
        .number(fmt::format("{}_step", name), matrices.batch_stride);
  }
  return launch.threads(threads).resident_blocks(4).finish("small_products_f32", product.batch);
}

}  // namespace

Launchable write_product(const Call& call) {
  const graph::Product product = graph::unpack_product(call.program.parameters(call.id));
  if (is_small_batch(call, product)) return write_small_batch(call, product);
  const graph::Epilogue& epilogue = product.epilogue;
  const Dtype operands = call.input(0).dtype;
  const Dtype result = call.result().dtype;
  LibraryCall launch(LibraryFunction::gemm,
                     GemmArguments{product, operands, result, number(true, result),
                                   number(epilogue.addend == Addend::matrix, result)});
  launch.buffer(&GemmArguments::a, call.input_id(0))
      .buffer(&GemmArguments::b, call.input_id(1))
      .buffer(&GemmArguments::c, call.id);
  if (epilogue.addend == Addend::bias) launch.buffer(&GemmArguments::bias, call.input_id(2));
  if (epilogue.alpha >= 0) launch.scalar(&GemmArguments::alpha, epilogue.alpha);
  if (epilogue.beta >= 0) launch.scalar(&GemmArguments::beta, epilogue.beta);
  return launch.finish(
      fmt::format("gemm_{}", info(operands).kernel_type),
      fmt::format("{}: {} of {} by {} times {} by {}{}", formula(product), product.batch,
                  product.rows, product.depth, product.depth, product.columns,
                  product.allows_tf32 && call.target.is_gpu() ? ", in TF32" : ""));
}

}  // namespace ingot::codegen
