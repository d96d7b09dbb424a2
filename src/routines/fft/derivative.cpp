// A transform is linear, so a gradient passes back through its adjoint.
#include "ingot/elementwise.hpp"
#include "ingot/fft.hpp"
#include "record/primitives.hpp"
#include "routines/fft/transform.hpp"

namespace ingot::routines {
namespace {

/// Half a spectrum, where each frequency that also stands for its mirror image is times `weight`.
Array with_mirrored_times(double weight, const Array& half, int64_t length) {
  const Array frequency = record::iota({half.shape(-2), 1}, half.device());
  return where((frequency == 0) | (2 * frequency == length), half, half * weight);
}

}  // namespace

void pull_back_transform(Backward& pass, graph::Words parameters) {
  using enum Transform::Kind;
  const auto transform = unpacked<Transform>(parameters);
  const Shape& lengths = transform.lengths;
  Shape shape{transform.outer};
  Shape axes;
  for (const int64_t extent : transform.kind == from_real ? transform.spectrum() : lengths) {
    axes.push_back(rank(shape));
    shape.push_back(extent);
  }
  shape.push_back(transform.inner);
  const Array g = pass.gradient().reshape(shape);

  constexpr fft::Norm undivided_inverse = fft::Norm::forward;
  Array result;
  switch (transform.kind) {
    case forward: result = fft::ifftn(g, _, axes, undivided_inverse); break;
    case backward: result = fft::fftn(g, _, axes); break;
    case from_real:
      result =
          fft::irfftn(with_mirrored_times(0.5, g, lengths[-1]), lengths, axes, undivided_inverse);
      break;
    case to_real: result = with_mirrored_times(2, fft::rfftn(g, _, axes), lengths[-1]);
  }
  pass.give(0, result.reshape(pass.input_shape(0)));
}

}  // namespace ingot::routines
