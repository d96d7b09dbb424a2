#include "ops/files/access.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/fail.hpp"
#include "ops/files/encoding.hpp"

namespace ingot::files {
namespace {

namespace fs = std::filesystem;

using Writer = std::function<void(std::ostream&)>;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

void write_file(const fs::path& path, const Writer& write) {
  std::ofstream stream(path, std::ios::binary);
  if (!stream) throw_errno();
  write(stream);
  stream.close();
  if (!stream) throw_errno();
}

/// A name beside `target` that no other thread or process is using.
fs::path draft_path(const fs::path& target) {
  static std::atomic<uint64_t> drafts = 0;
  return target.parent_path() / fmt::format(".ingot-{}-{}.tmp", getpid(), drafts++);
}

}  // namespace

// Delegating makes the destructor run if this throws.
Draft::Draft(const fs::path& target) : Draft() {
  const fs::file_status old = fs::status(target);
  if (fs::exists(old) && access(target.c_str(), W_OK) != 0) throw_errno();
  target_ = fs::weakly_canonical(target);  // A link stays a link.
  path_ = draft_path(target_);
  if (!std::ofstream(path_)) throw_errno();
  if (fs::exists(old)) fs::permissions(path_, old.permissions());
}

Draft::~Draft() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

void Draft::commit() {
  fs::rename(path_, target_);
  path_.clear();
}

void reporting_system_errors(std::string_view context, const std::function<void()>& action) {
  try {
    action();
  } catch (const std::system_error& error) {
    fail<IoError>("{}: {}", context, error.code().message());
  }
}

std::string context_of(std::string_view operation, const fs::path& path) {
  return fmt::format("{}: '{}'", operation, path.string());
}

void read_file(const fs::path& path, std::string_view context,
               const std::function<void(std::istream&, std::optional<int64_t>)>& read) {
  reporting_system_errors(context, [&] {
    std::ifstream stream(path, std::ios::binary);
    if (!stream) throw_errno();
    std::optional<int64_t> size;
    if (!fs::is_other(path)) size = static_cast<int64_t>(fs::file_size(path));
    read(stream, size);
  });
}

void replace_file(const fs::path& path, std::string_view context, const Writer& write) {
  reporting_system_errors(context, [&] {
    // A pipe or a device has no contents to keep.
    if (fs::exists(path) && !fs::is_regular_file(path)) return write_file(path, write);
    Draft draft(path);
    write_file(draft.path(), write);
    draft.commit();
  });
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
  std::string shown(text.substr(0, 40));
  const bool is_text = is_utf8(shown);
  const auto garbles = [&](uint8_t byte) {
    return byte < ' ' || byte == 0x7f || (byte > 0x7f && !is_text);
  };
  std::replace_if(shown.begin(), shown.end(), garbles, '?');
  return shown;
}

}  // namespace ingot::files
