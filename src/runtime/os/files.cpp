#include "runtime/os/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include "runtime/os/environment.hpp"

namespace ingot::runtime {
namespace {

bool has_room(const std::string& folder) {
  constexpr uint64_t ample_bytes = 16 << 20;
  constexpr uint64_t ample_files = 256;
  struct statvfs room {};
  // A file system with no bound reports totals of zero.
  return statvfs(folder.c_str(), &room) == 0 &&
         (room.f_blocks == 0 || room.f_bavail * room.f_frsize >= ample_bytes) &&
         (room.f_files == 0 || room.f_favail >= ample_files);
}

/// Whether no other user can swap what this one puts in `folder` for something of theirs.
bool protects_contents(const std::string& folder) {
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0) return false;
  if ((status.st_mode & S_ISVTX) != 0) status.st_mode &= ~(S_IWGRP | S_IWOTH);
  return is_trusted(status);
}

/// Templates for mkdtemp and mkostemp, the best first. temp_directory_path() names only one folder,
/// which may be full, read-only or open to other users.
std::vector<std::string> temporary_templates() {
  std::vector<std::string> paths = {absolute_path(environment_text("TMPDIR").value_or("/tmp")),
                                    "/tmp", "/var/tmp", "/dev/shm"};
  std::erase(paths, "");
  std::stable_partition(paths.begin(), paths.end(), protects_contents);
  std::stable_partition(paths.begin(), paths.end(), has_room);
  for (std::string& path : paths) path += "/ingot-XXXXXX";
  return paths;
}

}  // namespace

File::~File() {
  if (*this) ::close(descriptor_);
}

std::optional<std::string> File::read_all() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  std::string bytes(status.st_size, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = retry_interrupted(
        [&] { return read(descriptor_, bytes.data() + done, bytes.size() - done); });
    if (count <= 0) return std::nullopt;
    done += count;
  }
  return bytes;
}

bool File::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        retry_interrupted([&] { return write(descriptor_, bytes.data(), bytes.size()); });
    if (count > 0) {
      bytes.remove_prefix(count);
    } else if (count < 0 && errno == EAGAIN) {
      // Whoever shares a descriptor, such as the standard output, can make it non-blocking.
      pollfd writable{.fd = descriptor_, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else {
      return false;
    }
  }
  return true;
}

// Linux frees the descriptor even if the call is interrupted.
bool File::close() { return ::close(std::exchange(descriptor_, -1)) == 0 || errno == EINTR; }

File open_file(const std::string& path, int flags, mode_t mode, int folder) {
  return File(
      retry_interrupted([&] { return openat(folder, path.c_str(), flags | O_CLOEXEC, mode); }));
}

Draft::Draft(const File& folder, std::string_view prefix, std::string_view suffix, mode_t mode)
    : folder_(folder.descriptor()) {
  uint64_t random = 0;
  if (getentropy(&random, sizeof(random)) != 0) return;
  std::string name = fmt::format("{}{:016x}{}", prefix, random, suffix);
  file_ = open_file(name, O_WRONLY | O_CREAT | O_EXCL, mode, folder_);
  if (file_) name_ = std::move(name);
}

Draft::~Draft() {
  if (!name_.empty()) unlinkat(folder_, name_.c_str(), 0);
}

bool Draft::commit(const std::string& target) {
  const auto rename = [&] { return renameat(folder_, name_.c_str(), folder_, target.c_str()); };
  if (!file_.close() || retry_interrupted(rename) != 0) return false;
  name_.clear();
  return true;
}

std::string make_temporary_folder() {
  for (std::string& path : temporary_templates()) {
    if (mkdtemp(path.data()) != nullptr) return path;
  }
  return "";
}

File open_temporary_file() {
  for (std::string& path : temporary_templates()) {
    File file(mkostemp(path.data(), O_CLOEXEC));
    if (file && unlink(path.c_str()) == 0) return file;
  }
  return File();
}

std::optional<std::string> read_file(const std::string& path) {
  return open_file(path, O_RDONLY).read_all();
}

bool write_file(const std::string& path, std::string_view bytes) {
  const File file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  return file && file.write_all(bytes);
}

void make_private_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

bool is_trusted(const struct stat& status) {
  return (status.st_uid == geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string identify_file(const std::string& path) {
  std::error_code ignored;
  const std::string real_path = std::filesystem::canonical(path, ignored);
  struct stat status {};
  if (stat(real_path.c_str(), &status) != 0) return "";
  return fmt::format("{} ({} bytes, modified at {})", real_path, status.st_size,
                     status.st_mtim.tv_sec);
}

std::string last_system_error() { return std::generic_category().message(errno); }

std::string absolute_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

}  // namespace ingot::runtime
