// Small helpers over POSIX files. They report failure by value, since callers carry on without.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ingot::runtime {

/// Owns a file descriptor, or the -1 of a failed call.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

  /// The whole of a regular file that has just been opened.
  std::optional<std::string> read_all() const;
  [[nodiscard]] bool write_all(std::string_view bytes) const;

 private:
  int descriptor_;
};

std::optional<std::string> read_file(const std::string& path);

/// Creates or replaces a file that only its owner may read.
[[nodiscard]] bool write_file(const std::string& path, std::string_view bytes);

/// Creates the folder and its missing parents, for their owner alone.
void make_private_folders(const std::string& path);

/// Whether nobody but this user and root can write to a file or folder, as code that runs requires.
bool is_trusted(const struct stat& status);

/// The real path, size and modification time, which tell one version of a program from another
/// without running it. Empty if there is no such file.
std::string identify_file(const std::string& path);

/// What errno means.
std::string last_system_error();

/// One that stays put when the program changes its working directory. Empty if that is unknown.
std::string absolute_path(const std::string& path);

}  // namespace ingot::runtime
