// The functions of numpy.fft: their axes, lengths, dtypes and scaling.
#include <algorithm>
#include <cmath>
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/creation.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/fft.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/fft/passes.hpp"
#include "record/primitives.hpp"

namespace ingot::fft {
namespace {

using Kind = routines::Transform::Kind;
using ops::TransformedAxis;

/// In the order that the caller named them.
std::vector<TransformedAxis> resolve_axes(std::string_view operation, Kind kind, const Shape& shape,
                                          const Lengths& lengths, const Axes& axes) {
  Shape list = axes.list.value_or(Shape{});
  const int count = lengths.list ? rank(*lengths.list) : rank(shape);
  for (int axis = -count; !axes.list && axis < 0; ++axis) list.push_back(axis);
  if (lengths.list && lengths.list->size() != list.size()) {
    fail<ValueError>("{}: lengths {} do not match axes {}", operation, *lengths.list, list);
  }
  if (list.size() == 0 && (kind == Kind::from_real || kind == Kind::to_real)) {
    fail<IndexError>("{}: needs an axis, and has none of shape {}", operation, shape);
  }
  std::vector<TransformedAxis> resolved;
  for (int index = 0; index < rank(list); ++index) {
    const int axis = normalize_axis(operation, list[index], shape);
    const bool is_half = kind == Kind::to_real && index + 1 == rank(list);
    const int64_t usual = is_half ? 2 * (shape[axis] - 1) : shape[axis];
    const int64_t given = lengths.list ? (*lengths.list)[index] : usual;
    resolved.push_back({axis, lengths.list && given == -1 ? shape[axis] : given});
  }
  return resolved;
}

Array transform(std::string_view operation, Kind kind, const Array& a,
                std::vector<TransformedAxis> axes, Norm norm) {
  const DefaultFloatMode float_mode;
  if (kind == Kind::from_real && is_complex(a.dtype())) {
    fail<TypeError>("{}: takes real numbers, not {}", operation, a.dtype());
  }
  const Dtype dtype = is_inexact(a.dtype()) ? result_type(a.dtype(), complex64) : complex128;
  Shape shape = a.shape();
  Shape largest = shape;
  double points = 1;
  for (const auto [axis, length] : axes) {
    if (length < 1) fail<ValueError>("{}: a transform cannot have length {}", operation, length);
    shape[axis] = length;
    largest[axis] = std::max(largest[axis], length);
    points *= static_cast<double>(length);
  }
  check_shape(operation, largest, dtype);
  if (kind == Kind::from_real) shape[axes.back().axis] = shape[axes.back().axis] / 2 + 1;
  // As in NumPy, only this transform's own result stays in 16 bits.
  const bool stays_half = kind == Kind::to_real && is_half(a.dtype()) && axes.size() == 1;
  const Dtype result = stays_half ? a.dtype() : kind == Kind::to_real ? real_dtype(dtype) : dtype;
  if (element_count(shape) == 0) return record::uninitialized(shape, result, a.device());

  // Scaling first fuses with what made the input, and keeps sums from overflowing on the way.
  Array x = ops::as_dtype(operation, a, kind == Kind::from_real ? real_dtype(dtype) : dtype);
  const bool is_inverse = kind == Kind::backward || kind == Kind::to_real;
  if (norm == Norm::ortho) x = x * (1 / std::sqrt(points));
  if (norm == (is_inverse ? Norm::backward : Norm::forward)) x = x * (1 / points);
  if (kind != Kind::to_real) std::ranges::reverse(axes);
  return ops::as_dtype(operation, ops::transform_axes(kind, x, axes), result);
}

Array along_axes(std::string_view operation, Kind kind, const Array& a, const Lengths& lengths,
                 const Axes& axes, Norm norm) {
  return transform(operation, kind, a, resolve_axes(operation, kind, a.shape(), lengths, axes),
                   norm);
}

Array along_axis(std::string_view operation, Kind kind, const Array& a, Length n, int axis,
                 Norm norm) {
  std::vector<TransformedAxis> axes = resolve_axes(operation, kind, a.shape(), _, axis);
  axes[0].length = n.value.value_or(axes[0].length);
  return transform(operation, kind, a, std::move(axes), norm);
}

Norm opposite(Norm norm) {
  return norm == Norm::ortho ? norm : norm == Norm::forward ? Norm::backward : Norm::forward;
}

/// `cycles` over the whole length, for each unit of the spacing.
Array frequencies(std::string_view operation, int64_t n, double spacing, Dtype dtype,
                  Array (*cycles)(int64_t n)) {
  const DefaultFloatMode float_mode;
  if (n < 1 || spacing == 0) {
    fail<ValueError>("{}: {} samples that are {} apart have no frequencies", operation, n, spacing);
  }
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: frequencies are real floats, not {}", operation, dtype);
  }
  return (cycles(n) * (1 / (static_cast<double>(n) * spacing))).astype(dtype);
}

Array rolled_halfway(std::string_view operation, const Array& a, const Axes& axes, int direction) {
  Shape list = axes.list.value_or(Shape{});
  while (!axes.list && rank(list) < a.ndim()) list.push_back(rank(list));
  Shape shifts;
  for (const int64_t axis : list) {
    shifts.push_back(direction * (a.shape(normalize_axis(operation, axis, a.shape())) / 2));
  }
  return list.size() == 0 ? a.copy() : roll(a, shifts, list);
}

}  // namespace

#define INGOT_TRANSFORM(name, kind)                                              \
  Array name(const Array& a, Length n, int axis, Norm norm) {                    \
    return along_axis("fft::" #name, kind, a, n, axis, norm);                    \
  }                                                                              \
  Array name##2(const Array& a, const Lengths& s, const Axes& axes, Norm norm) { \
    return along_axes("fft::" #name "2", kind, a, s, axes, norm);                \
  }                                                                              \
  Array name##n(const Array& a, const Lengths& s, const Axes& axes, Norm norm) { \
    return along_axes("fft::" #name "n", kind, a, s, axes, norm);                \
  }
INGOT_TRANSFORM(fft, Kind::forward)
INGOT_TRANSFORM(ifft, Kind::backward)
INGOT_TRANSFORM(rfft, Kind::from_real)
INGOT_TRANSFORM(irfft, Kind::to_real)
#undef INGOT_TRANSFORM

Array hfft(const Array& a, Length n, int axis, Norm norm) {
  return along_axis("fft::hfft", Kind::to_real, ops::conjugate(a), n, axis, opposite(norm));
}

Array ihfft(const Array& a, Length n, int axis, Norm norm) {
  return conj(along_axis("fft::ihfft", Kind::from_real, a, n, axis, opposite(norm)));
}

Array fftfreq(int64_t n, double spacing, Dtype dtype) {
  return frequencies("fft::fftfreq", n, spacing, dtype, [](int64_t count) {
    const Array place = arange(count);
    return where(place <= (count - 1) / 2, place, place - count);
  });
}

Array rfftfreq(int64_t n, double spacing, Dtype dtype) {
  return frequencies("fft::rfftfreq", n, spacing, dtype,
                     [](int64_t count) { return arange(count / 2 + 1); });
}

Array fftshift(const Array& a, const Axes& axes) {
  return rolled_halfway("fft::fftshift", a, axes, 1);
}

Array ifftshift(const Array& a, const Axes& axes) {
  return rolled_halfway("fft::ifftshift", a, axes, -1);
}

}  // namespace ingot::fft
