#include "io/encoding.hpp"

#include <unicode/ucnv.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "core/fail.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::files {
namespace {

// ICU holds a global mutex while it opens or closes a converter.

void close_converter(UConverter* converter) {
  const runtime::ForkGuard no_fork;
  ucnv_close(converter);
}

auto open_converter(const std::string& name, UErrorCode& status) {
  const runtime::ForkGuard no_fork;
  return std::unique_ptr<UConverter, void (*)(UConverter*)>(ucnv_open(name.c_str(), &status),
                                                            close_converter);
}

/// Appends `bytes` in UTF-8, up to the first fault. False if there is one.
bool decode(UConverter* from, std::string_view bytes, bool is_last, std::string& text) {
  if (ucnv_getType(from) == UCNV_UTF8) {
    text += bytes;
    return true;
  }
  // No byte makes more than two units, and the converter may hold a few from the last call.
  std::u16string units(2 * bytes.size() + 16, u'\0');
  char16_t* end = units.data();
  const char* next = bytes.data();
  UErrorCode status = U_ZERO_ERROR;
  ucnv_toUnicode(from, &end, end + units.size(), &next, next + bytes.size(), nullptr,
                 static_cast<UBool>(is_last), &status);
  const auto count = static_cast<int32_t>(end - units.data());
  std::string piece(size_t{3} * count, '\0');
  int32_t length = 0;
  UErrorCode ignored = U_ZERO_ERROR;
  u_strToUTF8WithSub(piece.data(), 3 * count, &length, units.data(), count, '?', nullptr, &ignored);
  text.append(piece, 0, length);
  return status <= U_ZERO_ERROR;
}

int64_t last_line_number(std::string_view text) {
  return 1 + std::max(std::count(text.begin(), text.end(), '\n'),
                      std::count(text.begin(), text.end(), '\r'));
}

}  // namespace

std::string read_text(const Source& source, const std::optional<std::string>& encoding,
                      std::string_view context,
                      const std::function<void(std::string_view)>& check_start) {
  std::string bytes = read_up_to(source, chunk_bytes);
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark_bytes = 0;
  const char* marked = ucnv_detectUnicodeSignature(bytes.data(), static_cast<int32_t>(bytes.size()),
                                                   &mark_bytes, &status);
  const std::string name = marked != nullptr ? marked : encoding.value_or("UTF-8");
  const auto converter = open_converter(name, status);
  if (status > U_ZERO_ERROR) {
    if (marked != nullptr) fail<IoError>("{}: it is in {}, which ICU cannot read", context, name);
    fail<ValueError>("{}: encoding is '{}', not a name such as UTF-16LE or windows-1252", context,
                     printable(name));
  }
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);

  std::string text;
  for (bool is_first = true;; is_first = false, bytes = read_up_to(source, chunk_bytes)) {
    const bool is_last = std::ssize(bytes) < chunk_bytes;
    const size_t checked = text.size();
    if (!decode(converter.get(), bytes, is_last, text)) {
      fail<IoError>("{}: line {}: it is not valid {}", context, last_line_number(text), name);
    }
    if (const size_t null = text.find('\0', checked); null != std::string::npos) {
      fail<IoError>(
          "{}: line {}: it holds a null byte, so the file is not text; for UTF-16 with no "
          "byte-order mark, set encoding to UTF-16LE or UTF-16BE",
          context, last_line_number(std::string_view(text).substr(0, null)));
    }
    constexpr std::string_view mark = "\ufeff";
    if (is_first && text.starts_with(mark)) text.erase(0, mark.size());
    if (is_last) return text;
    if (is_first) check_start(text);
  }
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 128; });
}

bool is_utf8(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, text.data(), static_cast<int32_t>(text.size()), &status);
  return status != U_INVALID_CHAR_FOUND;
}

}  // namespace ingot::files
