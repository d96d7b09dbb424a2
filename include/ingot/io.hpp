// Arrays as files and as text.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>

#include "ingot/array.hpp"

namespace ingot {

/// Reads a .npy file of any format version, byte order and axis order onto the default device.
/// A file that is malformed, or whose dtype Ingot lacks, is an IoError.
Array load(const std::filesystem::path& path);

/// Writes a .npy file at exactly `path`. If that fails, a file that was there stays whole.
/// The format has no bfloat16, so that dtype is a TypeError.
void save(const std::filesystem::path& path, const Array& a);

/// As NumPy's `str(a)`. Above 1,000 elements only the edges are fetched and shown.
std::string to_string(const Array& a);
std::ostream& operator<<(std::ostream& stream, const Array& a);

}  // namespace ingot
