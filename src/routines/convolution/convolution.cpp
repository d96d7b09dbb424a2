#include "routines/convolution/convolution.hpp"

#include <array>

#include "ingot/fmt.hpp"
#include "routines/convolution/cudnn.hpp"
#include "routines/library_call.hpp"

namespace ingot::routines {
namespace {

std::string_view name_of(Convolution::Pass pass) {
  using enum Convolution::Pass;
  switch (pass) {
    case forward: return "conv";
    case input_gradient: return "conv_transpose";
    case weight_gradient: return "conv_weight_backward";
  }
  return "";
}

std::vector<Launchable> write_convolution(const Call& call) {
  const Convolution convolution = unpacked<Convolution>(call.parameters());
  const Dtype dtype = call.result().dtype;
  return {
      LibraryCall(ConvolutionArguments{convolution, dtype})
          .buffer(&ConvolutionArguments::first, call.in(0))
          .buffer(&ConvolutionArguments::second, call.in(1))
          .buffer(&ConvolutionArguments::result, call.out())
          .finish(fmt::format("{}_{}", name_of(convolution.pass), info(dtype).kernel_type),
                  fmt::format("input {}, weight {}, output {}{}{}", convolution.input,
                              convolution.weight, convolution.output,
                              convolution.is_channels_last ? ", channels last" : "",
                              convolution.is_fast_math && dtype == float32 ? ", in TF32" : ""))};
}

/// Null if the device has no cuDNN.
Convolver* convolver_of(Backend& device) {
  const Cudnn* cudnn = device.target().is_gpu() ? library_of(device, system_cudnn) : nullptr;
  if (cudnn == nullptr) return nullptr;
  return &device.routine_state().get<Convolver>(*cudnn, *device.context(), device.memory());
}

}  // namespace

constexpr Routine convolution_routine{"conv", write_convolution, no_derivative};

bool suits_cudnn(const Convolution& convolution, Dtype dtype, Device device) {
  Backend& backend = runtime::backend(device);
  Convolver* convolver = convolver_of(backend);
  if (convolver == nullptr) return false;
  const cuda::Context::Current current(*backend.context());
  return convolver->accepts({convolution, dtype});
}

bool run(const ConvolutionArguments& arguments, Backend& gpu) {
  const Convolver::Outcome outcome = convolver_of(gpu)->convolve(arguments);
  if (outcome == Convolver::Outcome::done_by_transform && !arguments.convolution.is_fast_math) {
    recompute_non_finite(arguments, gpu);
  }
  if (outcome == Convolver::Outcome::refused) convolve_directly(arguments, gpu);
  return outcome != Convolver::Outcome::refused;
}

}  // namespace ingot::routines
