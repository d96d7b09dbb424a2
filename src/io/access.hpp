// What the file formats share: streams of bytes, and their messages, which `context` starts.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace ingot::files {

/// Bytes pass between a file and an array at most this many at a time.
inline constexpr int64_t chunk_bytes = int64_t{4} << 20;

/// Fills a buffer and says how far. It stops short only at the end of the bytes.
using Source = std::function<int64_t(char* buffer, int64_t size)>;
using Sink = std::function<void(std::string_view bytes)>;

/// "load: 'table.npy'"
std::string context_of(std::string_view operation, const std::filesystem::path& path);

/// Throws a std::system_error.
[[noreturn]] void throw_errno();

// These throw a std::system_error as soon as the stream fails.
Source source_of(std::istream& stream);
Sink sink_of(std::ostream& stream);

/// It removes what it gives from the start of `bytes`.
Source source_taking_from(std::string_view& bytes);

/// The next `limit` bytes, or as many as there are. Memory grows only as they arrive.
std::string read_up_to(const Source& source, int64_t limit = INT64_MAX);

/// Of up to 8 bytes.
uint64_t from_little_endian(std::string_view bytes);
std::string to_little_endian(uint64_t value, int size);

/// The start of `text`, with nothing that could garble a message.
std::string printable(std::string_view text);

}  // namespace ingot::files
