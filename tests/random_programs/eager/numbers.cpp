#include "random_programs/eager/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace eager {
namespace {

using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

constexpr Real infinity = std::numeric_limits<Real>::infinity();
constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

Number truth(bool value) { return {value ? 1.0L : 0.0L}; }

// ---- Integers

uint64_t bits_of(Real integer) {
  return integer < 0 ? static_cast<uint64_t>(static_cast<int64_t>(integer))
                     : static_cast<uint64_t>(integer);
}

Real wrap(uint64_t bits, Type type) {
  const int spare = 64 - 8 * type.bytes;
  if (type.kind == Kind::signed_integer) return static_cast<int64_t>(bits << spare) >> spare;
  return bits << spare >> spare;
}

Real saturate(Real x, Type type) {
  if (std::isnan(x)) return 0;
  const bool is_signed = type.kind == Kind::signed_integer;
  const Real end = std::ldexp(1.0L, 8 * type.bytes - (is_signed ? 1 : 0));
  return std::clamp(std::trunc(x), is_signed ? -end : 0, end - 1) + 0.0L;
}

Real floor_remainder(Real x, Real y) {
  require(y != 0, "division by zero");
  const Real rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

uint64_t apply_to_integers(Binary operation, Type type, Real x, Real y) {
  const uint64_t a = bits_of(x);
  const uint64_t b = bits_of(y);
  const bool shifts_all_out = b >= 8U * type.bytes;
  switch (operation) {
    case Binary::add: return a + b;
    case Binary::subtract: return a - b;
    case Binary::multiply: return a * b;
    case Binary::floor_divide: return bits_of((x - floor_remainder(x, y)) / y);
    case Binary::remainder: return bits_of(floor_remainder(x, y));
    case Binary::bit_and: return a & b;
    case Binary::bit_or: return a | b;
    case Binary::bit_xor: return a ^ b;
    case Binary::shift_left: return shifts_all_out ? 0 : a << b;
    case Binary::shift_right:
      if (x < 0) return shifts_all_out ? ~uint64_t{0} : ~(~a >> b);
      return shifts_all_out ? 0 : a >> b;
    default: throw Refused("not for integers");
  }
}

bool apply_to_booleans(Binary operation, bool x, bool y) {
  switch (operation) {
    case Binary::add:
    case Binary::bit_or: return x || y;
    case Binary::multiply:
    case Binary::bit_and: return x && y;
    case Binary::bit_xor: return x != y;
    default: throw Refused("not for bools");
  }
}

// ---- Floats

/// A 16-bit float's exponent bias.
int bias(Type type) { return (1 << (15 - type.digits)) - 1; }

/// The exponent of `x` in a 16-bit float, where subnormals share the lowest.
int exponent_of(Real x, Type type) { return std::max(std::ilogb(x), 1 - bias(type)); }

Real round_to(Real x, Type type) {
  if (type.digits == f64.digits) return static_cast<double>(x);
  if (type.digits == f32.digits) return static_cast<float>(x);
  if (type == bf16) x = static_cast<float>(x);
  if (!std::isfinite(x)) return x;
  const int last_place = exponent_of(x, type) + 1 - type.digits;
  const Real rounded = std::ldexp(std::rint(std::ldexp(x, -last_place)), last_place);
  return std::ilogb(rounded) > bias(type) ? std::copysign(infinity, x) : rounded;
}

Real decode_half(uint64_t bits, Type type) {
  const int unit = 1 << (type.digits - 1);
  const int field = static_cast<int>(bits & 0x7fff) / unit;
  const int fraction = static_cast<int>(bits) % unit;
  Real magnitude = fraction == 0 ? infinity : not_a_number;
  if (field <= 2 * bias(type)) {
    magnitude = std::ldexp(static_cast<Real>(field == 0 ? fraction : unit + fraction),
                           std::max(field, 1) - bias(type) + 1 - type.digits);
  }
  return bits > 0x7fff ? -magnitude : magnitude;
}

uint64_t encode_half(Real x, Type type) {
  if (std::isnan(x)) return 0x7fff;
  const uint64_t unit = 1U << (type.digits - 1);
  const uint64_t sign = std::signbit(x) ? 0x8000 : 0;
  if (std::isinf(x)) return sign + (0x8000 - unit);
  const int exponent = exponent_of(x, type);
  const auto significand =
      static_cast<uint64_t>(std::ldexp(std::abs(x), type.digits - 1 - exponent));
  return sign + (exponent + bias(type) - 1) * unit + significand;
}

/// A double has enough digits that rounding again to a narrower float gives the right bits.
double apply_to_floats(Binary operation, double x, double y) {
  switch (operation) {
    case Binary::add: return x + y;
    case Binary::subtract: return x - y;
    case Binary::multiply: return x * y;
    case Binary::divide: return x / y;
    default: throw Refused("not modelled for floats");
  }
}

/// NaN wins, and -0.0 is below 0.0.
Real larger(Real x, Real y) {
  if (std::isnan(x) || std::isnan(y)) return not_a_number;
  return x > y || (x == y && std::signbit(y)) ? x : y;
}

bool holds(Type wide, Type narrow) {
  if (narrow == boolean || wide == narrow) return true;
  if (wide.kind < narrow.kind) return false;
  if (wide.is_integer()) return wide.bytes > narrow.bytes;
  const Type part = part_type(wide);
  return part == f64 || part == narrow || part.bytes > part_type(narrow).bytes;
}

}  // namespace

Type promote(Type first, Type second) {
  return *std::find_if(std::begin(all_types), std::end(all_types),
                       [&](Type type) { return holds(type, first) && holds(type, second); });
}

Type part_type(Type type) {
  if (type.kind != Kind::complex) return type;
  return type == c64 ? f32 : f64;
}

bool identical(Number first, Number second) {
  const auto same = [](Real x, Real y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  };
  return same(first.real, second.real) && same(first.imag, second.imag);
}

Number convert(Number number, Type from, Type to) {
  if (from == to) return number;
  if (to == boolean) return truth(number.is_true());
  if (to.kind == Kind::complex) return {round_to(number.real, to), round_to(number.imag, to)};
  require(from.kind != Kind::complex, "an imaginary part would be lost");
  if (to.kind == Kind::floating) return {round_to(number.real, to)};
  return {from.is_inexact() ? saturate(number.real, to) : wrap(bits_of(number.real), to)};
}

Number load(const std::byte* bytes, Type type) {
  if (type.kind == Kind::complex) {
    const Type part = part_type(type);
    return {load(bytes, part).real, load(bytes + part.bytes, part).real};
  }
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, type.bytes);
  if (type == boolean) return truth(bits != 0);
  if (!type.is_inexact()) return {wrap(bits, type)};
  if (type == f64) return {std::bit_cast<double>(bits)};
  if (type == f32) return {std::bit_cast<float>(static_cast<uint32_t>(bits))};
  return {decode_half(bits, type)};
}

void store(std::byte* bytes, Type type, Number number) {
  if (type.kind == Kind::complex) {
    const Type part = part_type(type);
    store(bytes, part, {number.real});
    store(bytes + part.bytes, part, {number.imag});
    return;
  }
  const uint64_t bits = !type.is_inexact() ? bits_of(number.real)
                        : type == f64 ? std::bit_cast<uint64_t>(static_cast<double>(number.real))
                        : type == f32 ? std::bit_cast<uint32_t>(static_cast<float>(number.real))
                                      : encode_half(number.real, type);
  std::memcpy(bytes, &bits, type.bytes);
}

Number apply(Unary operation, Type type, Number x) {
  if (type == boolean) {
    require(operation == Unary::invert, "not for bools");
    return truth(!x.is_true());
  }
  if (type.kind == Kind::complex) {
    require(operation == Unary::negative, "not modelled for complex numbers");
    return {-x.real, -x.imag};
  }
  const auto fit = [&](Real exact) {
    return Number{type.is_integer() ? wrap(bits_of(exact), type) : exact};
  };
  switch (operation) {
    case Unary::negative:
      return type.is_integer() ? Number{wrap(-bits_of(x.real), type)} : fit(-x.real);
    case Unary::absolute: return fit(std::abs(x.real));
    case Unary::floor: return fit(std::floor(x.real));
    case Unary::sign:
      return x.is_nan() ? x : Number{truth(x.real > 0).real - truth(x.real < 0).real};
    case Unary::invert:
      require(type.is_integer(), "not for floats");
      return {wrap(~bits_of(x.real), type)};
    default:
      require(type.is_inexact(), "not modelled for integers");
      return {round_to(std::sqrt(static_cast<double>(x.real)), type)};
  }
}

Number apply(Binary operation, Type type, Number x, Number y) {
  if (operation == Binary::equal) return truth(x.real == y.real && x.imag == y.imag);
  if (operation == Binary::not_equal) return truth(x.real != y.real || x.imag != y.imag);
  if (type.kind == Kind::complex) {
    require(operation <= Binary::subtract, "not modelled for complex numbers");
    return {apply(operation, part_type(type), {x.real}, {y.real}).real,
            apply(operation, part_type(type), {x.imag}, {y.imag}).real};
  }
  switch (operation) {
    case Binary::less: return truth(x.real < y.real);
    case Binary::less_equal: return truth(x.real <= y.real);
    case Binary::greater: return truth(x.real > y.real);
    case Binary::greater_equal: return truth(x.real >= y.real);
    case Binary::maximum: return {larger(x.real, y.real)};
    case Binary::minimum: return {-larger(-x.real, -y.real)};
    default: break;
  }
  if (type == boolean) return truth(apply_to_booleans(operation, x.is_true(), y.is_true()));
  if (type.is_integer()) return {wrap(apply_to_integers(operation, type, x.real, y.real), type)};
  return {round_to(
      apply_to_floats(operation, static_cast<double>(x.real), static_cast<double>(y.real)), type)};
}

}  // namespace eager
