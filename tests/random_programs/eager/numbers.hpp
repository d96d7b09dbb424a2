// The eager model's element types and scalar arithmetic. It shares no code with the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace eager {

/// The model refuses an operation that is invalid, or whose bits the library leaves open.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* what) {
  if (!condition) throw Refused(what);
}

/// In the order of NumPy's same_kind rule.
enum class Kind { boolean, unsigned_integer, signed_integer, floating, complex };

struct Type {
  std::string_view name;
  Kind kind = Kind::boolean;
  int bytes = 0;
  /// Of a float's significand, or of each part of a complex number.
  int digits = 0;

  bool is_integer() const { return kind == Kind::unsigned_integer || kind == Kind::signed_integer; }
  bool is_inexact() const { return kind >= Kind::floating; }
  bool operator==(const Type& other) const {
    return kind == other.kind && bytes == other.bytes && digits == other.digits;
  }
};

inline constexpr Type boolean{"bool_", Kind::boolean, 1};
inline constexpr Type i8{"int8", Kind::signed_integer, 1};
inline constexpr Type i16{"int16", Kind::signed_integer, 2};
inline constexpr Type i32{"int32", Kind::signed_integer, 4};
inline constexpr Type i64{"int64", Kind::signed_integer, 8};
inline constexpr Type u8{"uint8", Kind::unsigned_integer, 1};
inline constexpr Type u16{"uint16", Kind::unsigned_integer, 2};
inline constexpr Type u32{"uint32", Kind::unsigned_integer, 4};
inline constexpr Type u64{"uint64", Kind::unsigned_integer, 8};
inline constexpr Type f16{"float16", Kind::floating, 2, 11};
inline constexpr Type bf16{"bfloat16", Kind::floating, 2, 8};
inline constexpr Type f32{"float32", Kind::floating, 4, 24};
inline constexpr Type f64{"float64", Kind::floating, 8, 53};
inline constexpr Type c64{"complex64", Kind::complex, 8, 24};
inline constexpr Type c128{"complex128", Kind::complex, 16, 53};

/// Within a kind, the smallest comes first.
inline constexpr Type all_types[] = {boolean, u8,  i8,   u16, i16, u32, i32, u64,
                                     i64,     f16, bf16, f32, f64, c64, c128};

Type promote(Type first, Type second);

/// The type of the parts of a complex type, and any other type itself.
Type part_type(Type type);

/// A value of any type: a long double holds every 64-bit integer.
struct Number {
  long double real = 0;
  long double imag = 0;

  bool is_nan() const { return real != real || imag != imag; }
  bool is_true() const { return real != 0 || imag != 0; }
};

/// Equal in every bit, but for a NaN's sign and payload.
bool identical(Number first, Number second);

Number convert(Number number, Type from, Type to);

Number load(const std::byte* bytes, Type type);
void store(std::byte* bytes, Type type, Number number);

enum class Unary { negative, absolute, invert, square_root, floor, sign };

enum class Binary {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  remainder,
  maximum,
  minimum,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
};

/// The operands and the result are values of `type`, except that comparisons give 0 or 1.
Number apply(Unary operation, Type type, Number x);
Number apply(Binary operation, Type type, Number x, Number y);

}  // namespace eager
