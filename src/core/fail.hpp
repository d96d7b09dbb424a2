// Throwing errors with formatted messages, which may mention shapes, dtypes and devices.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>
#include <utility>

#include "ingot/device.hpp"
#include "ingot/errors.hpp"
#include "ingot/fmt.hpp"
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

}  // namespace ingot
