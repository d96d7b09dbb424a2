#include "io/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "core/fail.hpp"

namespace ingot::files {
namespace {

using namespace std::string_view_literals;

struct Conversion {
  /// Up to the first fault.
  std::string text;
  bool is_complete = false;
};

/// Between encodings where no character more than doubles in size.
Conversion convert_text(std::string_view bytes, const char* from, const char* to) {
  std::string text(2 * bytes.size(), '\0');
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    fail<IoError>("iconv: this system cannot convert {} to {}", from, to);
  }
  char* input = const_cast<char*>(bytes.data());  // POSIX lacks the const, but only reads.
  char* output = text.data();
  size_t input_left = bytes.size();
  size_t output_left = text.size();
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  text.resize(text.size() - output_left);
  return {std::move(text), input_left == 0};
}

/// Null for an encoding in bytes. Without a mark, the first character is taken to be ASCII.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0)) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0)) return "UTF-16BE";
  return nullptr;
}

int64_t last_line_number(std::string_view text) {
  return 1 + std::max(std::count(text.begin(), text.end(), '\n'),
                      std::count(text.begin(), text.end(), '\r'));
}

}  // namespace

std::string decode_text(std::string bytes, std::string_view context) {
  if (const char* encoding = wide_encoding(bytes)) {
    Conversion conversion = convert_text(bytes, encoding, "UTF-8");
    if (!conversion.is_complete) {
      fail<IoError>("{}: line {}: it is not valid {}", context, last_line_number(conversion.text),
                    encoding);
    }
    bytes = std::move(conversion.text);
  }
  if (const size_t null = bytes.find('\0'); null != std::string::npos) {
    fail<IoError>("{}: line {}: it holds a null byte, so the file is not text", context,
                  last_line_number(std::string_view(bytes).substr(0, null)));
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  if (bytes.ends_with('\x1a'))
    bytes.pop_back();  // DOS's end of file, which instruments still write.
  return bytes;
}

bool has_null_character(std::string_view piece, std::string_view start) {
  const char* wide = wide_encoding(start);
  const size_t width = wide == nullptr ? 1 : std::string_view(wide).starts_with("UTF-16") ? 2 : 4;
  const std::string null(width, '\0');
  for (size_t at = piece.find(null); at != piece.npos; at = piece.find(null, at + 1)) {
    if (at % width == 0) return true;
  }
  return false;
}

bool is_utf8(std::string_view text) {
  const auto is_ascii = [](char c) { return static_cast<uint8_t>(c) < 0x80; };
  return std::all_of(text.begin(), text.end(), is_ascii) ||
         convert_text(text, "UTF-8", "UTF-16LE").is_complete;
}

}  // namespace ingot::files
