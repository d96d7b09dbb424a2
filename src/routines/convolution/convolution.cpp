#include "routines/convolution/convolution.hpp"

#include <array>

#include "ingot/fmt.hpp"
#include "routines/convolution/cudnn_engine.hpp"
#include "routines/convolution/direct_fallback.hpp"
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

}  // namespace

constexpr Routine convolution_routine{"conv", write_convolution, no_derivative};

bool suits_cudnn(const Convolution& convolution, Dtype dtype, Device device) {
  Backend& backend = runtime::backend(device);
  EngineCache* engines = EngineCache::of(backend);
  if (engines == nullptr) return false;
  const cuda::Context::Current current(*backend.context());
  return engines->accepts(cudnn_work({convolution, dtype}));
}

bool run(const ConvolutionArguments& arguments, Backend& gpu) {
  const EngineCache::Outcome outcome = EngineCache::of(gpu)->run(cudnn_work(arguments));
  if (outcome == EngineCache::Outcome::done_by_transform && !arguments.convolution.is_fast_math) {
    recompute_non_finite(arguments, gpu);
  }
  if (outcome == EngineCache::Outcome::refused) convolve_directly(arguments, gpu);
  return outcome != EngineCache::Outcome::refused;
}

}  // namespace ingot::routines
