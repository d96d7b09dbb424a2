// Tables of numbers as text.
#pragma once

#include <string_view>

#include "ingot/io.hpp"

namespace ingot::files::table {

/// Reads a file's text onto the default device. The options are valid.
Array read(std::string_view text, LoadTextOptions options, std::string_view context);

/// A ValueError unless numbers can be written between `delimiter`s, with the mark `decimal`.
void check_punctuation(char delimiter, char decimal, std::string_view context);

}  // namespace ingot::files::table
