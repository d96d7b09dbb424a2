// Turning a file's bytes into text, through ICU.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/access.hpp"

namespace ingot::files {

/// The text of `source` in UTF-8, without its byte-order mark. That mark names the encoding, or
/// else `encoding` does. With neither the bytes stay as they are, since UTF-8 and 8-bit code pages
/// agree on digits. Bytes that are not text are an IoError. `check_start` gets the text of the
/// first chunk_bytes if more may follow, so that it can stop a source that never ends.
std::string read_text(const Source& source, const std::optional<std::string>& encoding,
                      std::string_view context,
                      const std::function<void(std::string_view)>& check_start);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace ingot::files
