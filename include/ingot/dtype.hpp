// Element types, and how C++ types map to them.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>

namespace ingot {

enum class Dtype : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};
using enum Dtype;

/// NumPy's name: "bool", "float32".
std::string to_string(Dtype dtype);
std::ostream& operator<<(std::ostream& stream, Dtype dtype);

/// The smallest dtype that holds both, by NumPy 2's rules.
Dtype result_type(Dtype first, Dtype second);

/// The bytes of one element.
std::int64_t itemsize(Dtype dtype);

template <class T>
concept Integer = (std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>) ||
                  (std::is_enum_v<T> && std::convertible_to<T, std::int64_t>);

template <class T>
concept Scalar = std::is_arithmetic_v<T> || Integer<T>;

/// The dtype with the layout of `T`: `zeros({n}, dtype_of<Real>())`.
template <class T>
constexpr Dtype dtype_of() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::same_as<Plain, bool>) {
    return bool_;
  } else if constexpr (std::is_enum_v<Plain>) {
    return dtype_of<std::underlying_type_t<Plain>>();
  } else if constexpr (std::integral<Plain> && sizeof(Plain) <= 8) {
    constexpr bool is_signed = std::is_signed_v<Plain>;
    switch (sizeof(Plain)) {
      case 1: return is_signed ? int8 : uint8;
      case 2: return is_signed ? int16 : uint16;
      case 4: return is_signed ? int32 : uint32;
      default: return is_signed ? int64 : uint64;
    }
  } else if constexpr (std::same_as<Plain, float>) {
    return float32;
  } else if constexpr (std::same_as<Plain, double>) {
    return float64;
  } else if constexpr (std::same_as<Plain, std::complex<float>>) {
    return complex64;
  } else {
    static_assert(std::same_as<Plain, std::complex<double>>, "no Ingot dtype matches this type");
    return complex128;
  }
}

}  // namespace ingot
