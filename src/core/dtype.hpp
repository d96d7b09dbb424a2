// Facts about dtypes that only the library needs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ingot/dtype.hpp"

namespace ingot {

/// In NumPy's order of kinds: a value never promotes to an earlier one.
enum class DtypeKind : uint8_t { boolean, unsigned_integer, signed_integer, floating, complex };

struct DtypeInfo {
  std::string_view name;
  std::string_view kernel_type;  ///< Its name in generated source.
  DtypeKind kind;
  int bytes;
};

inline constexpr std::array<DtypeInfo, 15> dtype_table{{
    {"bool", "bool", DtypeKind::boolean, 1},
    {"int8", "i8", DtypeKind::signed_integer, 1},
    {"int16", "i16", DtypeKind::signed_integer, 2},
    {"int32", "i32", DtypeKind::signed_integer, 4},
    {"int64", "i64", DtypeKind::signed_integer, 8},
    {"uint8", "u8", DtypeKind::unsigned_integer, 1},
    {"uint16", "u16", DtypeKind::unsigned_integer, 2},
    {"uint32", "u32", DtypeKind::unsigned_integer, 4},
    {"uint64", "u64", DtypeKind::unsigned_integer, 8},
    {"float16", "f16", DtypeKind::floating, 2},
    {"bfloat16", "bf16", DtypeKind::floating, 2},
    {"float32", "f32", DtypeKind::floating, 4},
    {"float64", "f64", DtypeKind::floating, 8},
    {"complex64", "c64", DtypeKind::complex, 8},
    {"complex128", "c128", DtypeKind::complex, 16},
}};

[[noreturn]] void throw_no_such_dtype(Dtype dtype);

/// A TypeError if `dtype` was cast from a number that names none.
constexpr const DtypeInfo& info(Dtype dtype) {
  const auto position = static_cast<size_t>(dtype);
  if (position >= dtype_table.size()) throw_no_such_dtype(dtype);
  return dtype_table[position];
}

constexpr bool is_signed(Dtype dtype) { return info(dtype).kind == DtypeKind::signed_integer; }
constexpr bool is_unsigned(Dtype dtype) { return info(dtype).kind == DtypeKind::unsigned_integer; }
constexpr bool is_integer(Dtype dtype) { return is_signed(dtype) || is_unsigned(dtype); }
constexpr bool is_floating(Dtype dtype) { return info(dtype).kind == DtypeKind::floating; }
constexpr bool is_complex(Dtype dtype) { return info(dtype).kind == DtypeKind::complex; }
constexpr bool is_inexact(Dtype dtype) { return is_floating(dtype) || is_complex(dtype); }
constexpr bool is_half(Dtype dtype) { return dtype == float16 || dtype == bfloat16; }

/// The dtype of a complex number's parts; any other dtype is its own.
constexpr Dtype real_dtype(Dtype dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == complex64 ? float32 : float64;
}

}  // namespace ingot
