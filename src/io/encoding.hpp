// Turning a file's bytes into text.
#pragma once

#include <string>
#include <string_view>

namespace ingot::files {

/// The text without its byte-order mark. UTF-16 and UTF-32 become UTF-8, and any other bytes stay
/// as they are, since such encodings agree on digits. Bytes that are not text are an IoError.
std::string decode_text(std::string bytes, std::string_view context);

/// In a `piece` of the bytes that begin with `start`, at a multiple of 4 from there.
bool has_null_character(std::string_view piece, std::string_view start);

bool is_utf8(std::string_view text);

}  // namespace ingot::files
