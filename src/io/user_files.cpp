#include "io/user_files.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <iostream>
#include <new>
#include <system_error>
#include <tuple>

#include "core/fail.hpp"
#include "io/access.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::files {
namespace {

namespace fs = std::filesystem;
using runtime::File;

/// Lets a standard stream work on a descriptor, which std::filebuf cannot. The formats move large
/// blocks, so it needs no buffer, and it takes no more from a pipe than was asked for.
class DescriptorBuffer : public std::streambuf {
 public:
  DescriptorBuffer(const File& file, bool can_seek) : file_(file), can_seek_(can_seek) {}

 private:
  std::streamsize xsgetn(char* buffer, std::streamsize size) override {
    std::streamsize done = 0;
    while (done < size) {
      const ssize_t count = runtime::retry_interrupted(
          [&] { return read(file_.descriptor(), buffer + done, size - done); });
      if (count < 0) throw_errno();
      if (count == 0) break;
      done += count;
    }
    return done;
  }

  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    if (!file_.write_all({bytes, bytes + size})) throw_errno();
    return size;
  }

  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode /*mode*/) override {
    const int whence = from == std::ios::beg   ? SEEK_SET
                       : from == std::ios::cur ? SEEK_CUR
                                               : SEEK_END;
    return can_seek_ ? lseek(file_.descriptor(), offset, whence) : -1;
  }

  pos_type seekpos(pos_type position, std::ios::openmode mode) override {
    return seekoff(position, std::ios::beg, mode);
  }

  const File& file_;
  bool can_seek_;
};

void with_stream(const File& file, bool can_seek, const std::function<void(std::iostream&)>& use) {
  DescriptorBuffer buffer(file, can_seek);
  std::iostream stream(&buffer);
  stream.exceptions(std::ios::badbit);  // It passes on what the buffer throws.
  use(stream);
}

File or_throw(File file) {
  if (!file) throw_errno();
  return file;
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// A link such as /proc/self/fd/1 stands for an open file, not for the name that it shows.
bool is_descriptor_link(const fs::path& path) {
  struct statfs system {};
  return fs::is_symlink(path) && statfs(folder_of(path).c_str(), &system) == 0 &&
         system.f_type == PROC_SUPER_MAGIC;
}

/// Where symbolic links lead: to a file, to the place for a new one, or to a descriptor's link.
fs::path follow_links(fs::path path) {
  std::ignore = fs::status(path);  // It throws if the links form a cycle.
  while (fs::is_symlink(path) && !is_descriptor_link(path)) {
    path = folder_of(path) / fs::read_symlink(path);
  }
  return path;
}

/// The descriptor of this process that `link` stands for, if any.
std::optional<int> own_descriptor(const fs::path& link) {
  const auto number = runtime::parse_count(link.filename().string());
  struct stat named {};
  struct stat own {};
  const bool is_own = number && is_descriptor_link(link) && stat(link.c_str(), &named) == 0 &&
                      fstat(static_cast<int>(*number), &own) == 0 && named.st_dev == own.st_dev &&
                      named.st_ino == own.st_ino;
  return is_own ? std::optional<int>(*number) : std::nullopt;
}

/// Whether a descriptor's link stands for a regular file whose contents a save replaces: one that
/// is open for writing but not for appending, and is not where anyone prints.
bool holds_one_save(const fs::path& link) {
  if (!is_descriptor_link(link) || !fs::is_regular_file(link)) return false;
  const fs::path folder = folder_of(link);
  std::error_code closed;
  if (fs::equivalent(link, folder / "1", closed) || fs::equivalent(link, folder / "2", closed)) {
    return false;
  }
  std::ifstream info(folder / ".." / "fdinfo" / link.filename());
  int flags = O_RDONLY;
  for (std::string word; info >> word;) {
    if (word == "flags:") info >> std::oct >> flags;
  }
  return (flags & O_ACCMODE) != O_RDONLY && (flags & O_APPEND) == 0;
}

/// Opening a descriptor's link anew would give it an offset of its own, and the program's later
/// output would land on top of ours. A duplicate shares the offset.
File open_to_write_through(const fs::path& path) {
  // What the program has printed comes first.
  std::cout.flush();
  std::clog.flush();
  std::fflush(stdout);
  std::fflush(stderr);
  const fs::path target = follow_links(path);
  if (holds_one_save(target)) return runtime::open_file(target, O_WRONLY | O_TRUNC);
  if (const auto own = own_descriptor(target)) return File(fcntl(*own, F_DUPFD_CLOEXEC, 0));
  return runtime::open_file(target,
                            O_WRONLY | O_NOCTTY | (fs::is_regular_file(target) ? O_APPEND : 0));
}

/// As far as the system allows: only root can give a file away, and not every file system has ACLs.
void copy_permissions(const fs::path& old, const struct stat& status, int descriptor) {
  std::ignore = fchown(descriptor, -1, status.st_gid);
  if (fchmod(descriptor, status.st_mode & ALLPERMS) != 0) throw_errno();
  constexpr const char* acl_name = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  if (const ssize_t size = getxattr(old.c_str(), acl_name, acl.data(), acl.size()); size > 0) {
    fsetxattr(descriptor, acl_name, acl.data(), size, 0);
  } else {
    fremovexattr(descriptor, acl_name);
  }
  std::ignore = fchown(descriptor, status.st_uid, -1);
}

}  // namespace

void reporting_system_errors(std::string_view context, const std::function<void()>& action) {
  try {
    action();
  } catch (const std::system_error& error) {
    fail<IoError>("{}: {}", context, error.code().message());
  }
}

void read_file(const fs::path& path, std::string_view context,
               const std::function<void(std::istream&, std::optional<int64_t>)>& read) {
  try {
    reporting_system_errors(context, [&] {
      const File file = or_throw(runtime::open_file(path, O_RDONLY | O_NOCTTY));
      struct stat status {};
      if (fstat(file.descriptor(), &status) != 0) throw_errno();
      const auto size = S_ISREG(status.st_mode) ? std::optional(status.st_size) : std::nullopt;
      with_stream(file, size.has_value(), [&](std::istream& stream) { read(stream, size); });
    });
  } catch (const std::bad_alloc&) {
    fail<IoError>("{}: it does not fit in the host's memory", context);
  }
}

std::optional<Mapping> map_file(const fs::path& path, std::string_view context) {
  std::optional<Mapping> mapping;
  reporting_system_errors(context, [&] {
    if (!is_replaceable(path)) return;
    const File file = or_throw(runtime::open_file(path, O_RDONLY | O_NOCTTY));
    struct stat status {};
    if (fstat(file.descriptor(), &status) != 0) throw_errno();
    const int64_t bytes = status.st_size;
    // Without MAP_NORESERVE, Linux refuses a file that is larger than the memory.
    void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                             file.descriptor(), 0);
    if (start == MAP_FAILED) return;
    const auto unmap = [bytes](std::byte* pages) { munmap(pages, bytes); };
    mapping = Mapping{{static_cast<std::byte*>(start), unmap}, bytes};
  });
  return mapping;
}

void write_file(const fs::path& path, std::string_view context,
                const std::function<void(std::ostream&)>& write) {
  reporting_system_errors(context, [&] {
    if (!is_replaceable(path)) {
      return with_stream(or_throw(open_to_write_through(path)), /*can_seek=*/false, write);
    }
    Replacement replacement(path);
    with_stream(replacement.file(), /*can_seek=*/true, write);
    replacement.commit();
  });
}

void write_seekable_file(const fs::path& path, std::string_view context,
                         const std::function<void(std::ostream&)>& write) {
  write_file(path, context, [&](std::ostream& target) {
    if (target.tellp() >= 0) return write(target);
    File spool;
    reporting_system_errors(fmt::format("{}: its temporary copy in TMPDIR", context), [&] {
      spool = or_throw(runtime::open_temporary_file());
      with_stream(spool, /*can_seek=*/true, write);
    });
    with_stream(spool, /*can_seek=*/true, [&](std::istream& stream) {
      const Source source = source_of(stream.seekg(0));
      while (stream) sink_of(target)(read_up_to(source, chunk_bytes));
    });
  });
}

bool is_replaceable(const fs::path& path) {
  const fs::file_status status = fs::symlink_status(follow_links(path));
  return !fs::exists(status) || fs::is_regular_file(status);
}

Replacement::Replacement(const fs::path& path)
    : target_(follow_links(path)),
      folder_(or_throw(runtime::open_file(folder_of(target_), O_PATH | O_DIRECTORY))) {
  struct stat old {};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && access(target_.c_str(), W_OK) != 0) throw_errno();
  // Nobody else may open the draft of a private file, even for a moment.
  draft_.emplace(folder_, ".ingot-", ".tmp", exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (!file()) throw_errno();
  if (exists) copy_permissions(target_, old, file().descriptor());
}

void Replacement::commit() {
  if (!draft_->commit(target_.filename())) throw_errno();
}

}  // namespace ingot::files
