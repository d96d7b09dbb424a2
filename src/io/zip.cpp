#include "io/zip.hpp"

#include <zip.h>

#include <array>
#include <cstring>
#include <deque>
#include <exception>
#include <istream>
#include <memory>
#include <new>
#include <ostream>
#include <utility>

#include "core/fail.hpp"
#include "io/encoding.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::files::zip {
namespace {

// libzip converts each entry's date under the C library's time zone lock, which fork() ignores.
using runtime::ForkGuard;

/// A libzip archive whose sources are C++ functions. What those throw is kept from unwinding
/// through C, and thrown again by rethrow().
class Archive {
 public:
  /// Answers the commands of zip_source_function(3) that move bytes. -1 is a failure.
  using Handler = std::function<int64_t(zip_source_cmd_t, char* data, int64_t size)>;

  Archive() { zip_error_init(&open_error_); }
  Archive(Archive&&) = delete;
  ~Archive() {
    zip_discard(zip_);
    zip_error_fini(&open_error_);
  }

  zip_t* get() const { return zip_; }
  zip_error_t* error() { return zip_ != nullptr ? zip_get_error(zip_) : &open_error_; }

  zip_source_t* make_source(int64_t commands, int64_t size, Handler handler) {
    sources_.push_back({this, commands, size, std::move(handler)});
    zip_source_t* source = zip_source_function_create(dispatch, &sources_.back(), nullptr);
    if (source == nullptr) throw std::bad_alloc();
    return source;
  }

  bool open(zip_source_t* source, int flags) {
    zip_ = zip_open_from_source(source, flags, &open_error_);
    if (zip_ == nullptr) zip_source_free(source);
    rethrow(&open_error_);
    return zip_ != nullptr;
  }

  /// Writes the archive.
  bool close() {
    if (zip_close(zip_) == 0) zip_ = nullptr;
    return zip_ == nullptr;
  }

  /// Returns only if the fault is the archive's, and not a source's or a lack of memory.
  void rethrow(zip_error_t* error) const {
    if (thrown_) std::rethrow_exception(thrown_);
    if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc();
  }

 private:
  struct SourceState {
    Archive* archive;
    int64_t commands;
    int64_t size;
    Handler handler;
  };

  static zip_int64_t dispatch(void* state, void* data, zip_uint64_t size,
                              zip_source_cmd_t command) noexcept {
    const SourceState& source = *static_cast<SourceState*>(state);
    if (command == ZIP_SOURCE_SUPPORTS) return source.commands;
    if (command == ZIP_SOURCE_STAT) {
      static_cast<zip_stat_t*>(data)->size = source.size;
      static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    if (command == ZIP_SOURCE_ERROR) {
      const zip_error_t beyond_end{.zip_err = ZIP_ER_EOF};  // Any other failure is an exception.
      return zip_error_to_data(&beyond_end, data, size);
    }
    try {
      return source.handler(command, static_cast<char*>(data), static_cast<int64_t>(size));
    } catch (...) {
      source.archive->thrown_ = std::current_exception();
      return -1;
    }
  }

  std::deque<SourceState> sources_;
  std::exception_ptr thrown_;
  zip_error_t open_error_{};
  zip_t* zip_ = nullptr;
};

int64_t seek(std::streambuf& buffer, const void* arguments, std::ios::openmode mode) {
  const auto [offset, whence] = *static_cast<const zip_source_args_seek_t*>(arguments);
  const auto from = whence == SEEK_SET   ? std::ios::beg
                    : whence == SEEK_CUR ? std::ios::cur
                                         : std::ios::end;
  return buffer.pubseekoff(offset, from, mode) < 0 ? -1 : 0;
}

[[noreturn]] void refuse_damaged(std::string_view context, std::string_view cause) {
  fail<IoError>("{}: it is damaged: {}", context, cause);
}

/// libzip refuses a whole archive if a name that is flagged as UTF-8 has a control character.
/// Names are read as bytes, so a second try can do without the flag.
void clear_utf8_flags(std::span<char> directory) {
  constexpr std::string_view entry_signature = "PK\1\2";
  constexpr size_t flag_offset = 9;
  for (size_t at = 0; at + flag_offset < directory.size(); ++at) {
    if (std::string_view(&directory[at], 4) == entry_signature) directory[at + flag_offset] &= ~8;
  }
}

class Reader {
 public:
  Reader(std::istream& stream, std::string_view context)
      : file_(*stream.rdbuf()), unclaimed_(file_.pubseekoff(0, std::ios::end, std::ios::in)) {
    const ForkGuard no_fork;
    if (unclaimed_ > 0 && follows_other_data()) {
      fail<IoError>("{}: it holds an archive after other data, as when two are joined", context);
    }
    // ZIP_CHECKCONS would refuse archives that NumPy reads, such as one that repeats a name.
    if (unclaimed_ > 0 && (open(/*clears_flags=*/false) || open(/*clears_flags=*/true))) return;
    file_.pubseekpos(0, std::ios::in);
    const std::string start = take(4);
    if (!start.starts_with("PK")) {
      fail<IoError>("{}: it is not a .npz file{}", context,
                    start == "\x93NUM" ? "; load reads .npy files" : "");
    }
    fail<IoError>("{}: it is truncated, or its directory is damaged: {}", context,
                  zip_error_strerror(archive_.error()));
  }

  int64_t member_count() const { return zip_get_num_entries(archive_.get(), 0); }

  /// Refuses sizes that the file cannot hold. Members that shared bytes would let a small file
  /// cost quadratic time and memory.
  zip_stat_t entry(int64_t index, std::string_view context) {
    constexpr int64_t header_and_entry_bytes = 30 + 46;
    const ForkGuard no_fork;
    zip_stat_t entry{};
    ensure(zip_stat_index(archive_.get(), index, ZIP_FL_ENC_RAW, &entry) == 0, "an entry exists");
    unclaimed_ -= header_and_entry_bytes;
    if (std::cmp_greater(entry.comp_size, unclaimed_)) {
      refuse_damaged(member_context(context, entry.name), "it overlaps another part of the file");
    }
    unclaimed_ -= static_cast<int64_t>(entry.comp_size);
    return entry;
  }

  void read(const zip_stat_t& entry, std::string_view context,
            const std::function<void(const Source&)>& use) {
    constexpr uint64_t best_ratio = 1032;  // At best, deflate spends two bits on 258 bytes.
    if (entry.size / (entry.comp_method == ZIP_CM_STORE ? 1 : best_ratio) > entry.comp_size) {
      refuse_damaged(context, fmt::format("{} bytes cannot hold the {} that it claims",
                                          entry.comp_size, entry.size));
    }
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
        zip_fopen_index(archive_.get(), entry.index, 0), zip_fclose);
    if (!member) refuse(archive_.error(), context);
    if (entry.comp_size > 0) check_local_name(entry.name, context);

    auto left = static_cast<int64_t>(entry.size);
    const Source contents = [&](char* buffer, int64_t size) {
      const int64_t count = std::min(size, left);
      const int64_t arrived = zip_fread(member.get(), buffer, count);
      left -= count;
      if (arrived == count) return count;
      zip_fread(member.get(), buffer, 1);  // A short read leaves its error to the next.
      refuse(zip_file_get_error(member.get()), context);
    };
    use(contents);
    std::array<char, 4096> unused;
    while (left > 0) contents(unused.data(), unused.size());
    // libzip compares the CRC when it meets the end.
    if (zip_fread(member.get(), unused.data(), 1) != 0) {
      refuse(zip_file_get_error(member.get()), context);
    }
  }

 private:
  /// Of two joined archives libzip would silently read the first. The last end record tells where
  /// its own archive starts.
  bool follows_other_data() {
    constexpr int64_t end_bytes = 22;
    const int64_t tail_start = std::max<int64_t>(unclaimed_ - end_bytes - UINT16_MAX, 0);
    file_.pubseekpos(tail_start, std::ios::in);
    const std::string tail = take(unclaimed_ - tail_start);
    const size_t end = tail.rfind("PK\5\6");
    if (end == std::string::npos || end + end_bytes > tail.size()) return false;
    std::array<uint32_t, 2> size_and_offset;
    std::memcpy(size_and_offset.data(), &tail[end + 12], sizeof size_and_offset);
    const int64_t start =
        tail_start + static_cast<int64_t>(end) - size_and_offset[0] - size_and_offset[1];
    return start > 0 && file_.pubseekpos(start, std::ios::in) == start && take(4) == "PK\3\4";
  }

  bool open(bool clears_flags) {
    const auto handle = [this, clears_flags](zip_source_cmd_t command, char* data, int64_t size) {
      switch (command) {
        case ZIP_SOURCE_READ:
          size = file_.sgetn(data, size);
          if (clears_flags && archive_.get() == nullptr) clear_utf8_flags({data, data + size});
          return size;
        case ZIP_SOURCE_SEEK: return seek(file_, data, std::ios::in);
        case ZIP_SOURCE_TELL: return int64_t{file_.pubseekoff(0, std::ios::cur, std::ios::in)};
        default: return int64_t{0};
      }
    };
    return archive_.open(archive_.make_source(ZIP_SOURCE_SUPPORTS_SEEKABLE, unclaimed_, handle),
                         ZIP_RDONLY);
  }

  /// No CRC covers a name, so this compares its two copies, if libzip has left the file at the
  /// local header's. Copies of a name beyond ASCII may be in different encodings.
  void check_local_name(std::string_view name, std::string_view context) {
    constexpr int64_t header_bytes = 30;
    if (!is_ascii(name)) return;
    if (file_.pubseekoff(-header_bytes, std::ios::cur, std::ios::in) < 0) return;
    const std::string header = take(header_bytes + std::ssize(name));
    if (header.starts_with("PK\3\4") && !header.ends_with(name)) {
      refuse_damaged(context, "its header gives it another name");
    }
  }

  std::string take(int64_t count) {
    return read_up_to([&](char* data, int64_t size) { return file_.sgetn(data, size); }, count);
  }

  [[noreturn]] void refuse(zip_error_t* error, std::string_view context) const {
    archive_.rethrow(error);
    const int code = zip_error_code_zip(error);
    refuse_damaged(context, code == ZIP_ER_CRC  ? "its CRC is wrong"
                            : code == ZIP_ER_OK ? "its size is wrong"
                                                : zip_error_strerror(error));
  }

  std::streambuf& file_;
  /// The file's bytes, less those of the entries so far.
  int64_t unclaimed_;
  Archive archive_;
};

/// libzip writes 8 KiB at a time, so this gathers larger blocks.
Archive::Handler writing_to(std::ostream& stream) {
  return [&stream, pending = std::string()](zip_source_cmd_t command, char* data,
                                            int64_t size) mutable -> int64_t {
    constexpr size_t block_bytes = size_t{1} << 18;
    const bool is_write = command == ZIP_SOURCE_WRITE;
    if (is_write) pending.append(data, size);
    if (command == ZIP_SOURCE_SEEK_WRITE || command == ZIP_SOURCE_COMMIT_WRITE ||
        (is_write && pending.size() >= block_bytes)) {
      sink_of(stream)(pending);
      pending.clear();
    }
    if (command == ZIP_SOURCE_SEEK_WRITE) return seek(*stream.rdbuf(), data, std::ios::out);
    if (command == ZIP_SOURCE_TELL_WRITE) return int64_t{stream.tellp()} + std::ssize(pending);
    return is_write ? size : 0;
  };
}

Archive::Handler reading_from(const NewMember& member) {
  return
      [&member, contents = Source()](zip_source_cmd_t command, char* data, int64_t size) mutable {
        // Making the contents may be slow, or run a user's callback, so forks may come meanwhile.
        struct Unlocked {
          Unlocked() { runtime::ForkLock::unlock(); }
          ~Unlocked() { runtime::ForkLock::lock(); }
        } const unlocked;
        if (command == ZIP_SOURCE_OPEN) contents = member.open();
        if (command == ZIP_SOURCE_CLOSE) contents = nullptr;
        return command == ZIP_SOURCE_READ ? contents(data, size) : 0;
      };
}

}  // namespace

std::string member_context(std::string_view context, std::string_view name) {
  return fmt::format("{}: member '{}'", context, printable(name));
}

void read_members(std::istream& stream, std::string_view context,
                  const std::function<void(const Member&, const Source&)>& read,
                  const std::function<bool(const Member&)>& may_skip) {
  Reader reader(stream, context);
  for (int64_t index = 0; index < reader.member_count(); ++index) {
    const zip_stat_t entry = reader.entry(index, context);
    const Member member{entry.name, static_cast<int64_t>(entry.size),
                        entry.comp_method == ZIP_CM_STORE, entry.crc};
    const std::string inner_context = member_context(context, member.name);
    const bool is_encrypted = entry.encryption_method != ZIP_EM_NONE;
    if (is_encrypted || (!member.is_stored && entry.comp_method != ZIP_CM_DEFLATE)) {
      if (may_skip(member)) continue;
      if (is_encrypted) fail<IoError>("{}: it is encrypted", inner_context);
      fail<IoError>("{}: it is compressed by method {}, and only deflate is supported",
                    inner_context, entry.comp_method);
    }
    reader.read(entry, inner_context, [&](const Source& contents) { read(member, contents); });
  }
}

void write_members(std::ostream& stream, std::span<const NewMember> members, bool compress) {
  constexpr int zlib_default_level = 6;
  constexpr int first_day = 1 << 5 | 1;  // 1 January 1980, in DOS's format.
  constexpr uint32_t regular_file_mode = 0100644;
  // libzip writes nothing for no members, and NumPy needs the end record.
  if (members.empty()) return sink_of(stream)("PK\5\6" + std::string(18, '\0'));

  const ForkGuard no_fork;
  Archive archive;
  const auto check = [&](bool succeeded) {
    if (!succeeded) archive.rethrow(archive.error());
    ensure(succeeded, "libzip fails to write only if a source or memory does");
  };
  check(archive.open(archive.make_source(ZIP_SOURCE_SUPPORTS_WRITABLE, 0, writing_to(stream)),
                     ZIP_CREATE | ZIP_TRUNCATE));
  zip_t* zip = archive.get();
  for (const NewMember& member : members) {
    zip_source_t* source =
        archive.make_source(ZIP_SOURCE_SUPPORTS_READABLE, member.size, reading_from(member));
    const int64_t index = zip_file_add(zip, member.name.c_str(), source, ZIP_FL_ENC_GUESS);
    if (index < 0) zip_source_free(source);
    check(index >= 0 && zip_file_set_dostime(zip, index, 0, first_day, 0) == 0 &&
          zip_file_set_external_attributes(zip, index, 0, ZIP_OPSYS_UNIX,
                                           regular_file_mode << 16) == 0 &&
          zip_set_file_compression(zip, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                   compress ? zlib_default_level : 0) == 0);
  }
  check(archive.close());
}

}  // namespace ingot::files::zip
