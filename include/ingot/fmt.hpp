// Arrays, shapes, dtypes and devices as arguments of the fmt library, version 9 or later. This
// header is optional: <ingot/ingot.hpp> leaves it out, and a program that includes it links fmt.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "ingot/device.hpp"
#include "ingot/dtype.hpp"
#include "ingot/shape.hpp"

namespace ingot {

class Array;

namespace ma {
class MaskedArray;
}

namespace detail {

/// As to_string(), with each number formatted by `specification`, such as ".3f", if there is one.
std::string format_array(const Array& a, std::string_view specification);
std::string format_array(const ma::MaskedArray& m, std::string_view specification);

/// Unlike fmt::format_to(), it links when clang 14 calls a libfmt 9 that g++ built.
inline auto write_text(std::string_view text, fmt::format_context& context) {
  return std::copy(text.begin(), text.end(), context.out());
}

/// Keeps what follows the colon of a replacement field, to pass it on.
class FormatSpecification {
 public:
  constexpr auto parse(fmt::format_parse_context& context) {
    const char* end = context.begin();
    for (std::size_t nested = 0; end != context.end() && *end != '}'; ++end) {
      if (*end != '{') continue;
      const bool is_numbered = ++end != context.end() && *end != '}';
      int argument = is_numbered ? 0 : context.next_arg_id();
      for (; end != context.end() && *end >= '0' && *end <= '9' && argument < 1000; ++end) {
        argument = 10 * argument + (*end - '0');
      }
      // Stopping short of the closing brace makes fmt report the field.
      if (end == context.end() || *end != '}' || nested == arguments_.size()) return end;
      arguments_[nested++] = argument;
    }
    text_ = {context.begin(), end};
    return end;
  }

 protected:
  /// With the values of a nested width and precision in their places.
  std::string resolved(const fmt::format_context& context) const {
    std::string text(text_);
    for (const int number : arguments_) {
      const std::size_t start = text.find('{');
      if (start == std::string::npos) break;
      const auto argument = context.arg(number);
      text.replace(start, text.find('}') + 1 - start,
                   fmt::vformat("{:d}", fmt::format_args(&argument, 1)));
    }
    return text;
  }

 private:
  std::string_view text_;
  std::array<int, 2> arguments_{};
};

template <class T>
struct ArrayFormatter : FormatSpecification {
  auto format(const T& a, fmt::format_context& context) const {
    return write_text(format_array(a, resolved(context)), context);
  }
};

/// The text of to_string(), which takes a width and an alignment as any string does.
template <class T>
struct NameFormatter : FormatSpecification {
  auto format(const T& value, fmt::format_context& context) const {
    const std::string field = "{:" + resolved(context) + "}";
    return write_text(fmt::format(fmt::runtime(field), to_string(value)), context);
  }
};

}  // namespace detail
}  // namespace ingot

/// "{}" is to_string(a). Any other specification, as in "{:.3f}", applies to each number, and one
/// that does not suit the dtype is a ValueError.
template <>
struct fmt::formatter<ingot::Array> : ingot::detail::ArrayFormatter<ingot::Array> {};
template <>
struct fmt::formatter<ingot::ma::MaskedArray>
    : ingot::detail::ArrayFormatter<ingot::ma::MaskedArray> {};

template <>
struct fmt::formatter<ingot::Shape> : ingot::detail::NameFormatter<ingot::Shape> {};
template <>
struct fmt::formatter<ingot::Dtype> : ingot::detail::NameFormatter<ingot::Dtype> {};
template <>
struct fmt::formatter<ingot::Device> : ingot::detail::NameFormatter<ingot::Device> {};
