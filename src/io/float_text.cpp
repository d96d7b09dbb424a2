#include "io/float_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string_view>

#include "core/convert.hpp"
#include "core/dtype.hpp"

namespace ingot::text {
namespace {

using std::chars_format;

constexpr double smallest_positional = 1e-4;

enum class Sign : uint8_t { if_negative, always };

// ---- Digits

double round_to(Dtype dtype, double number) {
  Constant wide{float64};
  convert(&number, float64, wide.bytes.data(), float64, 1);
  return wide.cast(dtype).as<double>();
}

/// With the fewest digits that read back as `number`, unless a precision is given.
std::string to_text(auto number, chars_format notation, auto... precision) {
  std::array<char, 352> text;  // The smallest double has 324 decimals.
  char* end = std::to_chars(text.data(), text.data() + text.size(), number, notation,
                            static_cast<int>(precision)...)
                  .ptr;
  return {text.data(), end};
}

double from_text(std::string_view text) {
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// The decimal with the fewest digits that rounds to `number` in `dtype`.
double shortest_decimal(double number, Dtype dtype) {
  if (dtype == float64 || number == 0) return number;
  if (dtype == float32)
    return from_text(to_text(static_cast<float>(number), chars_format::scientific));
  // A power of two has twice the room above it, so the decimal above may fit where the nearest
  // does not.
  for (int decimals = 0;; ++decimals) {
    const double unit = std::pow(10, std::floor(std::log10(std::abs(number))) - decimals);
    for (const double near : {number, number + std::copysign(unit / 2, number)}) {
      const double decimal = from_text(to_text(near, chars_format::scientific, decimals));
      if (round_to(dtype, decimal) == number) return decimal;
    }
  }
}

/// "-1.25e+03" is "-1", "25", "+03".
struct Parts {
  std::string whole;
  std::string fraction;
  std::string exponent;

  explicit Parts(std::string_view text) {
    const auto cut_after = [&](char mark, std::string& part) {
      const size_t position = text.find(mark);
      if (position != std::string_view::npos) part = text.substr(position + 1);
      text = text.substr(0, position);
    };
    cut_after('e', exponent);
    cut_after('.', fraction);
    whole = text;
  }
};

std::string_view plus(double number, Sign sign) {
  return sign == Sign::always && (std::isnan(number) || !std::signbit(number)) ? "+" : "";
}

std::string non_finite_text(double number, Sign sign) {
  if (std::isnan(number)) return fmt::format("{}nan", plus(number, sign));
  return fmt::format("{}inf", number < 0 ? "-" : plus(number, sign));
}

/// From here on a dtype's spacing would show as false zeros in positional notation.
double positional_limit(Dtype dtype) {
  switch (dtype) {
    case bfloat16: return 1e2;
    case float16: return 1e3;
    case float32: return 1e6;
    default: return 1e16;
  }
}

// ---- The elements of an array

chars_format common_notation(std::span<const double> numbers, Dtype dtype, Style style) {
  double smallest = std::numeric_limits<double>::infinity();
  double largest = 0;
  for (const double number : numbers) {
    if (number == 0 || !std::isfinite(number)) continue;
    smallest = std::min(smallest, std::abs(number));
    largest = std::max(largest, std::abs(number));
  }
  const bool has_large = largest >= std::min(1e8, positional_limit(dtype));
  const bool has_small =
      smallest < round_to(dtype, smallest_positional) || round_to(dtype, largest / smallest) > 1000;
  return has_large || (has_small && !style.suppress) ? chars_format::scientific
                                                     : chars_format::fixed;
}

/// The one format that suits all of an array's numbers.
class Column {
 public:
  Column(std::span<const double> numbers, Dtype dtype, Sign sign, Style style)
      : dtype_(dtype),
        sign_(sign),
        precision_(style.precision),
        notation_(common_notation(numbers, dtype, style)) {
    size_t whole = 0;
    for (const double number : numbers) {
      if (!std::isfinite(number)) {
        width_ = std::max(width_, non_finite_text(number, sign).size());
        continue;
      }
      const Parts parts = shortest(number);
      whole = std::max(whole, plus(number, sign).size() + parts.whole.size());
      decimals_ = std::max(decimals_, parts.fraction.size());
      exponent_size_ = std::max(exponent_size_, parts.exponent.size());
    }
    width_ =
        std::max(width_, whole + 1 + decimals_ + (exponent_size_ > 0 ? 1 + exponent_size_ : 0));
  }

  std::string format(double number) const {
    const std::string text =
        std::isfinite(number) ? finite_text(number) : non_finite_text(number, sign_);
    return fmt::format("{:>{}}", text, width_);
  }

 private:
  Parts shortest(double number) const {
    Parts parts(to_text(shortest_decimal(number, dtype_), notation_));
    if (std::ssize(parts.fraction) > precision_) {
      parts = Parts(to_text(number, notation_, precision_));
      parts.fraction.erase(parts.fraction.find_last_not_of('0') + 1);
    }
    return parts;
  }

  /// Positional numbers are padded with spaces, and scientific ones with further digits.
  std::string finite_text(double number) const {
    Parts parts = shortest(number);
    if (notation_ == chars_format::fixed) {
      return fmt::format("{}{}.{:<{}}", plus(number, sign_), parts.whole, parts.fraction,
                         decimals_);
    }
    if (parts.fraction.size() < decimals_) parts = Parts(to_text(number, notation_, decimals_));
    return fmt::format("{}{}.{}e{}{:0>{}}", plus(number, sign_), parts.whole, parts.fraction,
                       parts.exponent[0], parts.exponent.substr(1), exponent_size_ - 1);
  }

  Dtype dtype_;
  Sign sign_;
  int precision_;
  chars_format notation_;
  size_t decimals_ = 0;
  size_t exponent_size_ = 0;
  size_t width_ = 0;
};

std::vector<std::string> format_column(std::span<const double> numbers, Dtype dtype, Sign sign,
                                       Style style) {
  const Column column(numbers, dtype, sign, style);
  std::vector<std::string> words;
  for (const double number : numbers) words.push_back(column.format(number));
  return words;
}

// ---- A number alone

std::string unpadded(double number, Dtype dtype, Sign sign) {
  if (!std::isfinite(number)) return non_finite_text(number, sign);
  const double size = std::abs(number);
  const bool positional =
      size == 0 || (size >= smallest_positional && size < positional_limit(dtype));
  const chars_format notation = positional ? chars_format::fixed : chars_format::scientific;
  return fmt::format("{}{}", plus(number, sign),
                     to_text(shortest_decimal(number, dtype), notation));
}

}  // namespace

std::vector<std::string> aligned(std::span<const double> numbers, Dtype dtype, Style style) {
  return format_column(numbers, dtype, Sign::if_negative, style);
}

std::vector<std::string> aligned(std::span<const std::complex<double>> numbers, Dtype dtype,
                                 Style style) {
  std::vector<double> real_parts;
  std::vector<double> imaginary_parts;
  for (const std::complex<double> number : numbers) {
    real_parts.push_back(number.real());
    imaginary_parts.push_back(number.imag());
  }
  std::vector<std::string> words = aligned(real_parts, real_dtype(dtype), style);
  auto word = words.begin();
  for (std::string& imaginary :
       format_column(imaginary_parts, real_dtype(dtype), Sign::always, style)) {
    *word++ += imaginary.insert(imaginary.find_last_not_of(' ') + 1, 1, 'j');
  }
  return words;
}

std::string alone(double number, Dtype dtype) {
  const std::string text = unpadded(number, dtype, Sign::if_negative);
  const bool looks_integer = text.find_first_not_of("-0123456789") == std::string::npos;
  return looks_integer ? text + ".0" : text;
}

std::string alone(std::complex<double> number, Dtype dtype) {
  const Dtype part = real_dtype(dtype);
  if (number.real() == 0 && !std::signbit(number.real())) {
    return unpadded(number.imag(), part, Sign::if_negative) + "j";
  }
  return fmt::format("({}{}j)", unpadded(number.real(), part, Sign::if_negative),
                     unpadded(number.imag(), part, Sign::always));
}

}  // namespace ingot::text
