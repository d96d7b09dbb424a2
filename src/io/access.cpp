#include "io/access.hpp"

#include <unicode/unistr.h>

#include <algorithm>
#include <cerrno>
#include <istream>
#include <ostream>
#include <system_error>

#include "core/fail.hpp"

namespace ingot::files {

void throw_errno() { throw std::system_error(errno, std::generic_category()); }

std::string context_of(std::string_view operation, const std::filesystem::path& path) {
  return fmt::format("{}: '{}'", operation, path.string());
}

Source source_of(std::istream& stream) {
  return [&stream](char* buffer, int64_t size) {
    if (stream.read(buffer, size).bad()) throw_errno();
    return stream.gcount();
  };
}

Sink sink_of(std::ostream& stream) {
  return [&stream](std::string_view bytes) {
    if (!stream.write(bytes.data(), std::ssize(bytes))) throw_errno();
  };
}

Source source_taking_from(std::string_view& bytes) {
  return [&bytes](char* buffer, int64_t size) {
    const size_t count = bytes.copy(buffer, size);
    bytes.remove_prefix(count);
    return static_cast<int64_t>(count);
  };
}

std::string read_up_to(const Source& source, int64_t limit) {
  constexpr int64_t first_step = 1 << 16;
  std::string bytes;
  for (int64_t taken = 0; taken < limit; taken = std::ssize(bytes)) {
    const int64_t step = std::min(limit - taken, std::clamp(taken, first_step, chunk_bytes));
    bytes.resize(taken + step);
    const int64_t arrived = source(bytes.data() + taken, step);
    bytes.resize(taken + arrived);
    if (arrived < step) break;
  }
  return bytes;
}

uint64_t from_little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    value = value << 8 | static_cast<uint8_t>(*byte);
  }
  return value;
}

std::string to_little_endian(uint64_t value, int size) {
  std::string bytes;
  for (; std::ssize(bytes) < size; value >>= 8) bytes += static_cast<char>(value & 0xff);
  return bytes;
}

std::string printable(std::string_view text) {
  text = text.substr(0, 40);
  std::string shown;
  icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())})
      .findAndReplace(u"\ufffd", u"?")
      .toUTF8String(shown);
  const auto garbles = [](uint8_t byte) { return byte < ' ' || byte == 0x7f; };
  std::replace_if(shown.begin(), shown.end(), garbles, '?');
  return shown;
}

}  // namespace ingot::files
