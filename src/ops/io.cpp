#include "ingot/io.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <functional>
#include <optional>
#include <system_error>

#include "core/fail.hpp"
#include "ops/npy.hpp"

namespace ingot {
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

/// Writes a draft and renames it into place, so that readers see the old file or the whole new one.
void replace_file(const fs::path& path, const Writer& write) {
  const fs::file_status old = fs::status(path);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    write_file(path, write);  // A pipe or a device has no contents to keep.
    return;
  }
  if (fs::exists(old) && access(path.c_str(), W_OK) != 0) throw_errno();

  const fs::path target = fs::weakly_canonical(path);  // A link stays a link.
  const fs::path draft = draft_path(target);
  try {
    write_file(draft, [&](std::ostream& stream) {
      if (fs::exists(old)) fs::permissions(draft, old.permissions());
      write(stream);
    });
    fs::rename(draft, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace

Array load(const fs::path& path) {
  const std::string context = fmt::format("load: '{}'", path.string());
  try {
    std::ifstream stream(path, std::ios::binary);
    if (!stream) throw_errno();
    std::optional<int64_t> size;
    if (!fs::is_other(path)) size = static_cast<int64_t>(fs::file_size(path));
    return npy::read(stream, size, context);
  } catch (const std::system_error& error) {
    fail<IoError>("{}: {}", context, error.code().message());
  }
}

void save(const fs::path& path, const Array& a) {
  const std::string context = fmt::format("save: '{}'", path.string());
  npy::check_writable(a, context);
  try {
    replace_file(path, [&](std::ostream& stream) { npy::write(stream, a); });
  } catch (const std::system_error& error) {
    fail<IoError>("{}: {}", context, error.code().message());
  }
}

}  // namespace ingot
