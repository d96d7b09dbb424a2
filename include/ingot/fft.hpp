// Fourier transforms, as in numpy.fft. None waits for the device. Integers and bools give double
// precision, and 16-bit floats compute in single.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "ingot/array.hpp"

namespace ingot::fft {

/// Which direction is divided by the length.
enum class Norm {
  backward,  ///< The inverse.
  ortho,     ///< Both, by its square root.
  forward,   ///< The forward transform.
};

/// The length of a transform, to which its input is cut, or padded with zeros. `_` is the input's.
struct Length {
  constexpr Length(None /*usual*/) {}
  constexpr Length(Integer auto length) : value(Int(length).value) {}

  std::optional<std::int64_t> value;
};

/// One length for each axis, where -1 is the input's. With no axes, they are for the last ones.
struct Lengths {
  Lengths(None /*usual*/) {}
  Lengths(std::initializer_list<Int> lengths) : list(Shape(lengths)) {}
  Lengths(const Integers auto& lengths) : list(Shape(lengths)) {}

  std::optional<Shape> list;
};

// ---- Complex transforms

Array fft(const Array& a, Length n = _, int axis = -1, Norm norm = Norm::backward);
Array ifft(const Array& a, Length n = _, int axis = -1, Norm norm = Norm::backward);
Array fft2(const Array& a, const Lengths& s = _, const Axes& axes = {-2, -1},
           Norm norm = Norm::backward);
Array ifft2(const Array& a, const Lengths& s = _, const Axes& axes = {-2, -1},
            Norm norm = Norm::backward);
Array fftn(const Array& a, const Lengths& s = _, const Axes& axes = _, Norm norm = Norm::backward);
Array ifftn(const Array& a, const Lengths& s = _, const Axes& axes = _, Norm norm = Norm::backward);

// ---- Of real numbers. The last of the axes keeps `n / 2 + 1` frequencies.

Array rfft(const Array& a, Length n = _, int axis = -1, Norm norm = Norm::backward);
Array rfft2(const Array& a, const Lengths& s = _, const Axes& axes = {-2, -1},
            Norm norm = Norm::backward);
Array rfftn(const Array& a, const Lengths& s = _, const Axes& axes = _, Norm norm = Norm::backward);
/// The inverse of hfft().
Array ihfft(const Array& a, Length n = _, int axis = -1, Norm norm = Norm::backward);

// ---- To real numbers. Lengths are the result's, and the last is by default even.

Array irfft(const Array& a, Length n = _, int axis = -1, Norm norm = Norm::backward);
Array irfft2(const Array& a, const Lengths& s = _, const Axes& axes = {-2, -1},
             Norm norm = Norm::backward);
Array irfftn(const Array& a, const Lengths& s = _, const Axes& axes = _,
             Norm norm = Norm::backward);
/// The forward transform of a Hermitian signal, of which `a` is the first half.
Array hfft(const Array& a, Length n = _, int axis = -1, Norm norm = Norm::backward);

// ---- Frequencies

/// Those of fft(), in cycles for each unit of the samples' `spacing`. The dtype is a real float.
Array fftfreq(std::int64_t n, double spacing = 1, Dtype dtype = float64);
/// Those of rfft().
Array rfftfreq(std::int64_t n, double spacing = 1, Dtype dtype = float64);

/// Rolls the zero frequency to the middle.
Array fftshift(const Array& a, const Axes& axes = _);
Array ifftshift(const Array& a, const Axes& axes = _);

}  // namespace ingot::fft
