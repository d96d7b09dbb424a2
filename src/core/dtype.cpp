#include "core/dtype.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <utility>

#include "core/fail.hpp"
#include "core/float_mode.hpp"

namespace ingot {
namespace {

Dtype signed_of_size(int bytes) {
  switch (bytes) {
    case 2: return int16;
    case 4: return int32;
    case 8: return int64;
    default: return float64;  // No integer holds both int64 and uint64.
  }
}

/// Bytes of the narrowest float that NumPy lets stand for every value of `dtype`.
int float_bytes_for(Dtype dtype) {
  return is_integer(dtype) ? std::min(2 * info(dtype).bytes, 8) : info(real_dtype(dtype)).bytes;
}

}  // namespace

void throw_no_such_dtype(Dtype dtype) {
  fail<TypeError>("no dtype has the number {}", static_cast<int>(dtype));
}

std::string to_string(Dtype dtype) { return std::string(info(dtype).name); }

std::ostream& operator<<(std::ostream& stream, Dtype dtype) { return stream << info(dtype).name; }

int64_t itemsize(Dtype dtype) { return info(dtype).bytes; }

Dtype result_type(Dtype first, Dtype second) {
  if (info(first).kind > info(second).kind) std::swap(first, second);
  if (first == second || first == bool_) return second;
  if (is_integer(second)) {
    if (info(first).bytes < info(second).bytes) return second;
    return info(first).kind == info(second).kind ? first : signed_of_size(2 * info(first).bytes);
  }
  const int bytes = std::max(float_bytes_for(first), float_bytes_for(second));
  if (is_complex(second)) return bytes == 8 ? complex128 : complex64;
  if (bytes == 2 && !is_half(first)) return second;
  return bytes == 8 ? float64 : float32;
}

bool can_cast(Dtype from, Dtype to, Casting casting) {
  switch (casting) {
    case Casting::no: return from == to;
    case Casting::safe: return result_type(from, to) == to;
    case Casting::same_kind: return info(from).kind <= info(to).kind;
    case Casting::unsafe: break;
  }
  return true;
}

bool isdtype(Dtype dtype, DtypeClass kind) {
  switch (kind) {
    case DtypeClass::boolean: return dtype == bool_;
    case DtypeClass::signed_integer: return is_signed(dtype);
    case DtypeClass::unsigned_integer: return is_unsigned(dtype);
    case DtypeClass::integral: return is_integer(dtype);
    case DtypeClass::real_floating: return is_floating(dtype);
    case DtypeClass::complex_floating: return is_complex(dtype);
    case DtypeClass::numeric: break;
  }
  return dtype != bool_;
}

FloatInfo finfo(Dtype dtype) {
  if (!is_inexact(dtype)) fail<TypeError>("finfo: {} is not a floating or complex dtype", dtype);
  const DefaultFloatMode float_mode;
  const Dtype part = real_dtype(dtype);
  const int bits = 8 * info(part).bytes;
  const int exponent_bits = part == float16 ? 5 : part == float64 ? 11 : 8;
  const int fraction_bits = bits - 1 - exponent_bits;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double eps = std::ldexp(1.0, -fraction_bits);
  const double greatest = std::ldexp(2 - eps, bias);
  return {.dtype = part,
          .bits = bits,
          .nmant = fraction_bits,
          .minexp = 1 - bias,
          .maxexp = 1 + bias,
          .eps = eps,
          .min = -greatest,
          .max = greatest,
          .smallest_normal = std::ldexp(1.0, 1 - bias),
          .smallest_subnormal = std::ldexp(eps, 1 - bias)};
}

IntegerInfo iinfo(Dtype dtype) {
  if (!is_integer(dtype)) fail<TypeError>("iinfo: {} is not an integer dtype", dtype);
  const int bits = 8 * info(dtype).bytes;
  const uint64_t greatest = ~uint64_t{0} >> (64 - bits + (is_signed(dtype) ? 1 : 0));
  return {dtype, bits, is_signed(dtype) ? static_cast<int64_t>(~greatest) : 0, greatest};
}

}  // namespace ingot
