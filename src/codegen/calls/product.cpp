// The launch of a matrix product: one call of the device's BLAS.
#include <fmt/core.h>

#include "codegen/calls/calls.hpp"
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

}  // namespace

Launchable write_product(const Call& call) {
  const graph::Product product = graph::unpack_product(call.program.parameters(call.id));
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
