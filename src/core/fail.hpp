// Throwing errors with formatted messages, which may mention shapes, dtypes and devices.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

#include "ingot/device.hpp"
#include "ingot/errors.hpp"
#include "ingot/shape.hpp"

namespace ingot {

/// Messages start with the operation: `fail<ShapeError>("{}: {} does not fit {}", name, a, b)`.
template <class ErrorType, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw ErrorType(fmt::format(message, std::forward<Args>(args)...));
}

/// For the library's own invariants, never for user input.
inline void ensure(bool holds, std::string_view invariant) {
  if (!holds) [[unlikely]] {
    fail<std::logic_error>("Ingot has a bug: it relied on this: {}", invariant);
  }
}

template <class T>
struct ToStringFormatter : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    // The base class's format() is declared in fmt/core.h, but defined only in fmt/format.h.
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace ingot

template <>
struct fmt::formatter<ingot::Shape> : ingot::ToStringFormatter<ingot::Shape> {};
template <>
struct fmt::formatter<ingot::Dtype> : ingot::ToStringFormatter<ingot::Dtype> {};
template <>
struct fmt::formatter<ingot::Device> : ingot::ToStringFormatter<ingot::Device> {};
