// The header of a .safetensors file: JSON that gives each tensor's dtype, shape and place.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/shape.hpp"

namespace ingot::files::safetensors {

inline constexpr int64_t most_header_bytes = 100'000'000;
/// The one key that names no tensor.
inline constexpr std::string_view metadata_key = "__metadata__";

struct Tensor {
  std::string name;
  /// As the format spells it, such as "BF16".
  std::string dtype;
  Shape shape;
  /// In bytes, from the end of the header.
  int64_t begin = 0;
  int64_t end = 0;
};

struct Header {
  std::vector<Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// `context` for a message about one tensor.
std::string tensor_context(std::string_view context, std::string_view name);

/// Throws an IoError whose message starts with `context`. It checks that each field is of its kind
/// and that no name is repeated, but not that the fields agree. No number is negative.
Header parse_header(std::string_view text, std::string_view context);

/// For a header whose text is all UTF-8.
std::string format_header(const Header& header);

}  // namespace ingot::files::safetensors
