// The launch of a convolution: one call of the device's library.
#include "codegen/library/convolution.hpp"

#include <array>

#include "codegen/calls/calls.hpp"
#include "codegen/calls/library_call.hpp"
#include "ingot/fmt.hpp"

namespace ingot::codegen {

Launchable write_convolution(const Call& call) {
  static constexpr std::array passes{"conv", "conv_transpose", "conv_weight_backward"};
  const graph::Convolution convolution =
      graph::unpack_convolution(call.program.parameters(call.id));
  const Dtype dtype = call.result().dtype;
  return LibraryCall(LibraryFunction::convolution, ConvolutionArguments{convolution, dtype})
      .buffer(&ConvolutionArguments::first, call.input_id(0))
      .buffer(&ConvolutionArguments::second, call.input_id(1))
      .buffer(&ConvolutionArguments::result, call.id)
      .finish(
          fmt::format("{}_{}", passes[static_cast<size_t>(convolution.pass)],
                      info(dtype).kernel_type),
          fmt::format("input {}, weight {}, output {}{}{}", convolution.input, convolution.weight,
                      convolution.output, convolution.is_channels_last ? ", channels last" : "",
                      convolution.is_fast_math && dtype == float32 ? ", in TF32" : ""));
}

}  // namespace ingot::codegen
