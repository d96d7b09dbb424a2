// Opening the paths that the user names, and replacing files safely.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/os/files.hpp"

namespace ingot::files {

/// Runs `action`, and turns a std::system_error into an IoError that starts with `context`.
void reporting_system_errors(std::string_view context, const std::function<void()>& action);

/// Gives `read` the file and its size, which a pipe lacks. A system error becomes an IoError.
void read_file(const std::filesystem::path& path, std::string_view context,
               const std::function<void(std::istream&, std::optional<int64_t> size)>& read);

/// All of a file, copy-on-write. It is unmapped with the last pointer to it.
struct Mapping {
  std::shared_ptr<std::byte> pages;
  int64_t bytes;
};

/// Nothing if the system will not map it, or if it is not replaceable, since a save to that path
/// would then cut the pages off. A system error becomes an IoError.
std::optional<Mapping> map_file(const std::filesystem::path& path, std::string_view context);

/// Has `write` fill a Replacement, so that readers see the old file or the whole new one. What is
/// not replaceable is written through, as a stream that cannot seek; a descriptor's regular file is
/// emptied first, unless it is a log. A system error becomes an IoError.
void write_file(const std::filesystem::path& path, std::string_view context,
                const std::function<void(std::ostream&)>& write);

/// The same for a writer that seeks. What is not replaceable gets the bytes at the end, from a
/// temporary file.
void write_seekable_file(const std::filesystem::path& path, std::string_view context,
                         const std::function<void(std::ostream&)>& write);

// These throw std::system_error.

/// Whether `path` names a regular or missing file, and not a pipe, a device or an open descriptor.
bool is_replaceable(const std::filesystem::path& path);

/// A draft of the replaceable file that a path leads to, with that file's owner and permissions.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& path);

  const runtime::File& file() const { return draft_->file(); }
  std::filesystem::path draft_path() const { return target_.parent_path() / draft_->name(); }
  void commit();

 private:
  std::filesystem::path target_;
  runtime::File folder_;
  std::optional<runtime::Draft> draft_;
};

}  // namespace ingot::files
