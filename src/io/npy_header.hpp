// The header of a .npy file: a Python dictionary that gives the dtype, the axis order and the
// shape.
#pragma once

#include <string>
#include <string_view>

#include "ingot/dtype.hpp"
#include "ingot/errors.hpp"
#include "ingot/shape.hpp"

namespace ingot::files::npy {

struct Header {
  Dtype dtype = float64;
  Shape shape;
  bool fortran_order = false;
  /// Whether the byte order is not this machine's.
  bool swapped = false;
};

/// For strings, objects, dates and records, which an archive's reader leaves out.
struct NotNumbers : IoError {
  using IoError::IoError;
};

/// Throws an IoError whose message starts with `context`. The array's bytes fit an int64.
Header parse_header(std::string_view text, std::string_view context);

/// For row-major elements in this machine's byte order, of any dtype but bfloat16.
std::string format_header(Dtype dtype, const Shape& shape);

}  // namespace ingot::files::npy
