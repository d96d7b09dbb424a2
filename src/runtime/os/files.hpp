// Small helpers over POSIX files. They report failure by value, since callers carry on without.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ingot::runtime {

/// Repeats a system call for as long as a signal's handler interrupts it.
auto retry_interrupted(const auto& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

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
  /// A network file system may report a failed write only here.
  [[nodiscard]] bool close();

 private:
  int descriptor_;
};

/// As openat(). Programs that this one starts do not inherit the file.
File open_file(const std::string& path, int flags, mode_t mode = 0, int folder = AT_FDCWD);

/// A new file that replaces another atomically once it is whole, and is removed otherwise.
/// Its name is random, since processes in different containers may have the same id.
class Draft {
 public:
  /// Creates PREFIX, 16 hexadecimal digits and SUFFIX in `folder`, which must outlive the draft.
  /// Unlike mkostemp it takes a descriptor, and lets the umask and the folder's ACL act on `mode`.
  Draft(const File& folder, std::string_view prefix, std::string_view suffix, mode_t mode);
  Draft(Draft&&) = delete;
  ~Draft();

  /// Closed if it could not be created.
  const File& file() const { return file_; }
  const std::string& name() const { return name_; }
  /// Closes the file and renames it to `target`, in the same folder.
  [[nodiscard]] bool commit(const std::string& target);

 private:
  int folder_;
  /// Empty unless there is a file to remove.
  std::string name_;
  File file_;
};

// These two are private to this user, and in TMPDIR unless one of the usual folders is better.

/// Its path, or an empty one.
std::string make_temporary_folder();
/// It has no name, so it goes when it is closed.
File open_temporary_file();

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
