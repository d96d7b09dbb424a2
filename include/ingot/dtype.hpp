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

/// What a conversion may change.
enum class Casting {
  no,         ///< Nothing: the dtypes are equal.
  safe,       ///< No more than promotion does, which rounds 64-bit integers to float64.
  same_kind,  ///< Any width, and to a later kind: bool, unsigned, signed, float, complex.
  unsafe,     ///< Anything.
};

bool can_cast(Dtype from, Dtype to, Casting casting = Casting::safe);

/// The kinds of the array API standard.
enum class DtypeClass {
  boolean,
  signed_integer,
  unsigned_integer,
  integral,  ///< Signed or unsigned.
  real_floating,
  complex_floating,
  numeric,  ///< All but bool.
};

bool isdtype(Dtype dtype, DtypeClass kind);

/// What finfo() gives.
struct FloatInfo {
  Dtype dtype;  ///< The real dtype that the rest describe.
  int bits;
  int nmant;   ///< The bits after the binary point.
  int minexp;  ///< `smallest_normal` is 2 to this power.
  int maxexp;  ///< The least power of 2 that overflows.
  double eps;  ///< From 1 to the next number.
  double min;  ///< `-max`
  double max;
  double smallest_normal;
  double smallest_subnormal;
};

/// The limits of a floating dtype, or of the parts of a complex one.
FloatInfo finfo(Dtype dtype);

/// What iinfo() gives.
struct IntegerInfo {
  Dtype dtype;
  int bits;
  std::int64_t min;
  std::uint64_t max;
};

/// The limits of an integer dtype.
IntegerInfo iinfo(Dtype dtype);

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
