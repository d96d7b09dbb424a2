// NumPy's .npy format on streams, so that a file and an archive's member are read alike.
// `context` starts every error message.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>

#include "ingot/array.hpp"

namespace ingot::npy {

/// Reads one array onto the default device. Given the stream's `size` in bytes, a header that
/// claims more is refused before anything is allocated; without it, memory grows as bytes arrive.
Array read(std::istream& stream, std::optional<int64_t> size, std::string_view context);

/// Throws a TypeError unless the format can hold `a`.
void check_writable(const Array& a, std::string_view context);

/// Writes an array that has passed check_writable. The caller checks the stream's state.
void write(std::ostream& stream, const Array& a);

}  // namespace ingot::npy
