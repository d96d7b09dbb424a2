#include <zlib.h>

#include <algorithm>
#include <array>
#include <istream>
#include <new>

#include "core/fail.hpp"
#include "io/zip.hpp"

namespace ingot::files::zip {
namespace {

constexpr int64_t local_header_bytes = 30;
constexpr int64_t zip64_end_bytes = 56;
constexpr int64_t zip64_locator_bytes = 20;
constexpr int64_t end_bytes = 22;
constexpr int64_t longest_comment = 0xffff;
constexpr int64_t encrypted_flag = 1;
/// At best, deflate spends two bits on 258 bytes.
constexpr int64_t best_ratio = 1032;

[[noreturn]] void refuse_damaged(std::string_view context, std::string_view cause) {
  fail<IoError>("{}: it is damaged: {}", context, cause);
}

/// Takes the fields of records in turn. `part` says in a message what those make up.
class FieldReader {
 public:
  FieldReader(std::string_view bytes, std::string_view part, std::string_view context)
      : rest_(bytes), part_(part), context_(context) {}

  int64_t bytes_left() const { return std::ssize(rest_); }

  std::string_view take(int64_t count) {
    if (count > bytes_left()) refuse("is cut short");
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  int64_t take_number(int size) {
    const uint64_t number = from_little_endian(take(size));
    // No file is this large, and a sum of a few smaller numbers cannot overflow.
    if (number >> 60 != 0) refuse("holds an impossible size");
    return static_cast<int64_t>(number);
  }

  void expect(std::string_view signature) {
    if (take(std::ssize(signature)) != signature) refuse("lacks its signature");
  }

 private:
  [[noreturn]] void refuse(std::string_view fault) const {
    refuse_damaged(context_, fmt::format("{} {}", part_, fault));
  }

  std::string_view rest_;
  std::string_view part_;
  std::string_view context_;
};

std::string read_at(std::istream& stream, int64_t offset, int64_t limit) {
  stream.clear();
  return read_up_to(source_of(stream.seekg(offset)), limit);
}

// ---- The directory

struct Directory {
  int64_t entries = 0;
  int64_t size = 0;
  int64_t offset = 0;
};

/// Where the end record starts. Only a comment follows it.
int64_t find_end(std::istream& stream, std::string_view context) {
  const int64_t file_size = stream.seekg(0, std::ios::end).tellg();
  const int64_t tail_offset = std::max<int64_t>(0, file_size - end_bytes - longest_comment);
  const std::string tail = read_at(stream, tail_offset, file_size - tail_offset);
  if (std::ssize(tail) >= end_bytes) {
    const size_t found = tail.rfind(end_signature, tail.size() - end_bytes);
    if (found != std::string::npos) return tail_offset + static_cast<int64_t>(found);
  }
  const std::string start = read_at(stream, 0, 4);
  if (start == local_header_signature) {
    fail<IoError>("{}: it is truncated: the archive's directory is missing", context);
  }
  fail<IoError>("{}: it is not a .npz file{}", context,
                start == "\x93NUM" ? "; load reads .npy files" : "");
}

/// The fields that both end records have, in their own widths.
Directory take_directory(FieldReader& fields, int disk_size, int count_size, int offset_size,
                         std::string_view context) {
  const int64_t disk = fields.take_number(disk_size);
  if (disk != 0) fail<IoError>("{}: it is one part of a split archive", context);
  fields.take(disk_size + count_size);
  return {fields.take_number(count_size), fields.take_number(offset_size),
          fields.take_number(offset_size)};
}

Directory find_directory(std::istream& stream, std::string_view context) {
  int64_t end = find_end(stream, context);
  const std::string locator =
      end < zip64_locator_bytes ? "" : read_at(stream, end - zip64_locator_bytes, 16);
  const bool is_zip64 = locator.starts_with(zip64_locator_signature);
  if (is_zip64) {
    FieldReader fields(locator, "the end of the directory", context);
    fields.take(8);
    end = fields.take_number(8);
  }

  const std::string record = read_at(stream, end, zip64_end_bytes);
  FieldReader fields(record, "the end of the directory", context);
  fields.expect(is_zip64 ? zip64_end_signature : end_signature);
  if (is_zip64) fields.take(12);  // The record's size, and two versions.
  const Directory directory = is_zip64 ? take_directory(fields, 4, 8, 8, context)
                                       : take_directory(fields, 2, 2, 4, context);
  if (directory.offset + directory.size > end) {
    refuse_damaged(context, "the directory reaches beyond the file");
  }
  return directory;
}

void apply_zip64(Member& member, std::string_view extra, std::string_view context) {
  FieldReader fields(extra, "the directory", context);
  while (fields.bytes_left() >= 4) {
    const int64_t tag = fields.take_number(2);
    FieldReader values(fields.take(fields.take_number(2)), "the directory", context);
    if (tag != zip64_tag) continue;
    for (int64_t* value : {&member.size, &member.packed_size, &member.offset}) {
      if (*value == see_zip64) *value = values.take_number(8);
    }
    return;
  }
}

Member take_entry(FieldReader& fields, std::string_view context) {
  Member member;
  fields.expect(entry_signature);
  fields.take(4);  // Two versions.
  member.flags = fields.take_number(2);
  member.method = static_cast<Method>(fields.take_number(2));
  fields.take(4);  // The time and date.
  member.crc = fields.take_number(4);
  member.packed_size = fields.take_number(4);
  member.size = fields.take_number(4);
  const int64_t name_size = fields.take_number(2);
  const int64_t extra_size = fields.take_number(2);
  const int64_t comment_size = fields.take_number(2);
  fields.take(8);  // The disk, and attributes.
  member.offset = fields.take_number(4);
  member.name = fields.take(name_size);
  apply_zip64(member, fields.take(extra_size), context);
  fields.take(comment_size);
  return member;
}

/// In their order in the file.
std::vector<Member> list_members(std::istream& stream, const Directory& directory,
                                 std::string_view context) {
  const std::string bytes = read_at(stream, directory.offset, directory.size);
  FieldReader fields(bytes, "the directory", context);
  std::vector<Member> members;
  while (fields.bytes_left() > 0) members.push_back(take_entry(fields, context));
  if (std::ssize(members) != directory.entries) {
    refuse_damaged(context, fmt::format("the directory lists {} of {} members", members.size(),
                                        directory.entries));
  }
  std::sort(members.begin(), members.end(),
            [](const Member& a, const Member& b) { return a.offset < b.offset; });
  return members;
}

// ---- A member

bool is_readable(const Member& member) {
  return (member.flags & encrypted_flag) == 0 &&
         (member.method == Method::stored || member.method == Method::deflated);
}

void check_entry(const Member& member, std::string_view context) {
  if ((member.flags & encrypted_flag) != 0) fail<IoError>("{}: it is encrypted", context);
  if (!is_readable(member)) {
    fail<IoError>("{}: it is compressed by method {}, and only deflate is supported", context,
                  static_cast<int>(member.method));
  }
  const bool is_possible = member.method == Method::stored
                               ? member.size == member.packed_size
                               : member.size / best_ratio <= member.packed_size;
  if (!is_possible) {
    refuse_damaged(context, fmt::format("{} bytes cannot hold the {} that it claims",
                                        member.packed_size, member.size));
  }
}

/// Leaves the stream at the member's contents, which must end by `limit`. Members that shared
/// bytes would let a small file cost quadratic time and memory.
void seek_contents(std::istream& stream, const Member& member, int64_t limit,
                   std::string_view context) {
  const std::string header = read_at(stream, member.offset, local_header_bytes);
  FieldReader fields(header, "its header", context);
  fields.expect(local_header_signature);
  fields.take(22);  // What the directory says too.
  const int64_t name_size = fields.take_number(2);
  const int64_t start = member.offset + local_header_bytes + name_size + fields.take_number(2);
  if (start + member.packed_size > limit) refuse_damaged(context, "it overlaps what follows it");
  if (read_up_to(source_of(stream), name_size) != member.name) {
    refuse_damaged(context, "its header gives it another name");
  }
  stream.seekg(start);
}

/// The bytes of one member, from a stream that stands at them.
class Contents {
 public:
  Contents(std::istream& stream, const Member& member, std::string_view context)
      : file_(source_of(stream)), member_(member), context_(context) {
    if (is_deflated() && inflateInit2(&inflater_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Contents(Contents&&) = delete;
  ~Contents() {
    if (is_deflated()) inflateEnd(&inflater_);
  }

  int64_t read(char* buffer, int64_t size) {
    const int64_t count = std::min(size, member_.size - given_);
    if (count == 0) return 0;
    const int64_t arrived = is_deflated() ? inflate_into(buffer, count) : file_(buffer, count);
    given_ += arrived;
    if (arrived < count) {
      refuse_damaged(context_,
                     fmt::format("it ends after {} of its {} bytes", given_, member_.size));
    }
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(buffer), count);
    return count;
  }

  void check_to_end() {
    std::array<char, 4096> unused;
    while (given_ < member_.size) read(unused.data(), unused.size());
    if (static_cast<int64_t>(crc_) != member_.crc) refuse_damaged(context_, "its CRC is wrong");
  }

 private:
  bool is_deflated() const { return member_.method == Method::deflated; }

  int64_t inflate_into(char* buffer, int64_t count) {
    ensure(count <= chunk_bytes, "members are read in chunks");
    inflater_.next_out = reinterpret_cast<Bytef*>(buffer);
    inflater_.avail_out = count;
    int status = Z_OK;
    while (status == Z_OK && inflater_.avail_out > 0) {
      if (inflater_.avail_in == 0) refill();
      status = inflate(&inflater_, Z_NO_FLUSH);
    }
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_DATA_ERROR) refuse_damaged(context_, inflater_.msg);
    return count - inflater_.avail_out;
  }

  void refill() {
    packed_ = read_up_to(file_, std::min(member_.packed_size - packed_taken_, chunk_bytes));
    packed_taken_ += std::ssize(packed_);
    inflater_.next_in = reinterpret_cast<Bytef*>(packed_.data());
    inflater_.avail_in = packed_.size();
  }

  Source file_;
  const Member& member_;
  std::string_view context_;
  int64_t given_ = 0;
  uLong crc_ = 0;
  z_stream inflater_{};
  std::string packed_;
  int64_t packed_taken_ = 0;
};

}  // namespace

std::string member_context(std::string_view context, std::string_view name) {
  return fmt::format("{}: member '{}'", context, printable(name));
}

void read_members(std::istream& stream, std::string_view context,
                  const std::function<void(const Member&, const Source&)>& read,
                  const std::function<bool(const Member&)>& may_skip) {
  const Directory directory = find_directory(stream, context);
  const std::vector<Member> members = list_members(stream, directory, context);
  for (auto member = members.begin(); member != members.end(); ++member) {
    const std::string inner_context = member_context(context, member->name);
    const int64_t next = member + 1 == members.end() ? directory.offset : member[1].offset;
    if (!is_readable(*member) && may_skip && may_skip(*member)) continue;
    check_entry(*member, inner_context);
    seek_contents(stream, *member, std::min(next, directory.offset), inner_context);
    Contents contents(stream, *member, inner_context);
    read(*member, [&](char* buffer, int64_t size) { return contents.read(buffer, size); });
    contents.check_to_end();
  }
}

}  // namespace ingot::files::zip
