// NumPy's .npy format on streams of bytes, so that a file and an archive's member are read alike.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ingot/array.hpp"
#include "io/access.hpp"
#include "io/npy_header.hpp"
#include "io/part_reader.hpp"

namespace ingot::files::npy {

/// What every such file starts with.
inline constexpr std::string_view magic = "\x93NUMPY";

/// Reads one array onto the default device.
Array read(const Source& source, Length length, std::string_view context);

// The same in two steps, for a reader that wants only some of the elements.

/// It refuses a header whose elements the file has no room for.
Header read_header(const Source& source, int64_t file_bytes, std::string_view context);
Array read_body(const Source& source, const Header& header, std::string_view context);

/// Throws a TypeError unless the format can hold `a`.
void check_writable(const Array& a, std::string_view context);

std::string bytes_before_elements(Dtype dtype, const Shape& shape);

/// How many bytes write() gives.
int64_t written_bytes(const Array& a);

/// Writes an array that has passed check_writable.
void write(const Sink& sink, const Array& a);

/// The same bytes, for a writer that asks for them.
Source written_source(const Array& a);

}  // namespace ingot::files::npy
