// Opening the user's files and replacing them safely. The formats themselves work on streams.
// Here and in them, `context` starts every error message.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>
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

/// Runs `action`, and turns a std::system_error into an IoError.
void reporting_system_errors(std::string_view context, const std::function<void()>& action);

/// An empty file that will replace a regular or missing one, with the same permissions. It is
/// removed unless it is committed. Both steps throw std::system_error.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& target);
  Draft(Draft&&) = delete;
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  void commit();

 private:
  Draft() = default;

  std::filesystem::path target_;
  std::filesystem::path path_;
};

/// Gives `read` the file and its size, which a pipe lacks. A system error becomes an IoError.
void read_file(const std::filesystem::path& path, std::string_view context,
               const std::function<void(std::istream&, std::optional<int64_t> size)>& read);

/// Has `write` fill a draft, and renames that into place, so that readers see the old file or the
/// whole new one. A system error becomes an IoError.
void replace_file(const std::filesystem::path& path, std::string_view context,
                  const std::function<void(std::ostream&)>& write);

// These throw a std::system_error as soon as the stream fails.
Source source_of(std::istream& stream);
Sink sink_of(std::ostream& stream);

/// The next `limit` bytes, or as many as there are. Memory grows only as they arrive.
std::string read_up_to(const Source& source, int64_t limit = INT64_MAX);

/// Of up to 8 bytes.
uint64_t from_little_endian(std::string_view bytes);
std::string to_little_endian(uint64_t value, int size);

/// The start of `text`, with nothing that could garble a message.
std::string printable(std::string_view text);

}  // namespace ingot::files
