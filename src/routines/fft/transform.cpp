#include "routines/fft/transform.hpp"

#include <fmt/format.h>

#include <array>

#include "ingot/fmt.hpp"
#include "routines/fft/cufft_library.hpp"
#include "routines/fft/fftw_library.hpp"
#include "routines/library_call.hpp"

namespace ingot::routines {
namespace {

std::vector<Launchable> write_transform(const Call& call) {
  constexpr std::array names{"fft", "ifft", "rfft", "irfft"};
  const auto transform = unpacked<Transform>(call.parameters());
  return {LibraryCall(TransformArguments{transform})
              .buffer(&TransformArguments::input, call.in(0))
              .buffer(&TransformArguments::result, call.out())
              .finish(fmt::format("{}_{}", names[static_cast<size_t>(transform.kind)],
                                  info(transform.dtype).kernel_type),
                      fmt::format("transforms: {}, of shape {}", transform.outer * transform.inner,
                                  transform.lengths))};
}

constexpr Routine transform_routine{"fft", write_transform, {Keeps::nothing, pull_back_transform}};

}  // namespace

Shape Transform::spectrum() const {
  Shape shape = lengths;
  if (kind == Kind::from_real || kind == Kind::to_real) shape[-1] = shape[-1] / 2 + 1;
  return shape;
}

std::vector<int64_t> Transform::key() const {
  const graph::Parameters parameters = packed(*this);
  return {parameters.words().begin(), parameters.words().end()};
}

TransformLimits transform_limits(Device device) {
  // Without measuring, FFTW crosses rows more slowly than Ingot's threads transpose them.
  if (device.is_cpu()) return {system_fftw() != nullptr ? 1 : 0, false};
  const bool has_cufft = library_of(runtime::backend(device), system_cufft) != nullptr;
  return {has_cufft ? 3 : 0, has_cufft};
}

Array record_transform(const Transform& transform, const Array& a, const Shape& result_shape) {
  return record::call(transform_routine, {a}, result_shape, transform.result_dtype(),
                      packed(transform).words());
}

bool run(const TransformArguments& arguments, Backend& device) {
  (device.target().is_gpu() ? transform_by_cufft : transform_by_fftw)(arguments, device);
  return true;
}

}  // namespace ingot::routines
