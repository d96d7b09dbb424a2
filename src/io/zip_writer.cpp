#include <zlib.h>

#include <algorithm>
#include <new>
#include <optional>
#include <ostream>

#include "core/fail.hpp"
#include "io/zip.hpp"

namespace ingot::files::zip {
namespace {

constexpr int64_t descriptor_flag = 1 << 3;
constexpr int64_t utf8_flag = 1 << 11;
constexpr int64_t plain_version = 20;
constexpr int64_t zip64_version = 45;
constexpr int64_t made_on_unix = 3 << 8;
constexpr int64_t regular_file_attributes = int64_t{0100644} << 16;
/// Midnight on 1 January 1980, the earliest there is, so that equal arrays give equal files.
constexpr int64_t timestamp = (1 << 5 | 1) << 16;
constexpr int64_t most_plain_entries = 0xffff;

std::string u16(uint64_t value) { return to_little_endian(value, 2); }
std::string u32(uint64_t value) { return to_little_endian(value, 4); }
std::string u64(uint64_t value) { return to_little_endian(value, 8); }

/// The extra field for the values that 32-bit fields leave to it.
std::string zip64_field(const std::string& values) {
  return values.empty() ? "" : u16(zip64_tag) + u16(values.size()) + values;
}

/// What a local header and a directory entry share.
std::string shared_fields(const Member& member, bool is_zip64, const std::string& extra) {
  return u16(is_zip64 ? zip64_version : plain_version) + u16(member.flags) +
         u16(static_cast<uint16_t>(member.method)) + u32(timestamp) + u32(member.crc) +
         u32(is_zip64 ? see_zip64 : member.packed_size) + u32(is_zip64 ? see_zip64 : member.size) +
         u16(member.name.size()) + u16(extra.size());
}

std::string local_header(const Member& member, bool is_zip64) {
  const std::string extra = zip64_field(is_zip64 ? u64(member.size) + u64(member.packed_size) : "");
  return std::string(local_header_signature) + shared_fields(member, is_zip64, extra) +
         member.name + extra;
}

std::string descriptor(const Member& member, bool is_zip64) {
  const int width = is_zip64 ? 8 : 4;
  return std::string(descriptor_signature) + u32(member.crc) +
         to_little_endian(member.packed_size, width) + to_little_endian(member.size, width);
}

std::string directory_entry(const Member& member, bool is_zip64) {
  const std::string extra =
      zip64_field(is_zip64 ? u64(member.size) + u64(member.packed_size) + u64(member.offset) : "");
  const std::string no_comment_disk_or_text_flag(6, '\0');
  return std::string(entry_signature) + u16(made_on_unix | zip64_version) +
         shared_fields(member, is_zip64, extra) + no_comment_disk_or_text_flag +
         u32(regular_file_attributes) + u32(is_zip64 ? see_zip64 : member.offset) + member.name +
         extra;
}

/// Zip64's end record, and the locator that leads to it.
std::string zip64_end(int64_t entries, int64_t start, int64_t end) {
  const std::string fields = u16(made_on_unix | zip64_version) + u16(zip64_version) + u32(0) +
                             u32(0) + u64(entries) + u64(entries) + u64(end - start) + u64(start);
  return std::string(zip64_end_signature) + u64(fields.size()) + fields +
         std::string(zip64_locator_signature) + u32(0) + u64(end) + u32(1);
}

std::string plain_end(int64_t entries, int64_t start, int64_t end) {
  const std::string count = u16(std::min(entries, most_plain_entries));
  return std::string(end_signature) + u16(0) + u16(0) + count + count +
         u32(std::min(end - start, see_zip64)) + u32(std::min(start, see_zip64)) + u16(0);
}

/// Passes bytes on to a sink, deflated.
class Deflater {
 public:
  explicit Deflater(const Sink& sink) : sink_(sink), buffer_(size_t{1} << 16, '\0') {
    constexpr int default_memory_level = 8;
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, default_memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Deflater(Deflater&&) = delete;
  ~Deflater() { deflateEnd(&stream_); }

  void write(std::string_view bytes) { run(bytes, Z_NO_FLUSH); }
  void finish() { run("", Z_FINISH); }

 private:
  void run(std::string_view bytes, int flush) {
    ensure(std::ssize(bytes) <= chunk_bytes, "members are written in chunks");
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
      stream_.avail_out = buffer_.size();
      deflate(&stream_, flush);
      sink_({buffer_.data(), buffer_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

  const Sink& sink_;
  std::string buffer_;
  z_stream stream_{};
};

}  // namespace

Writer::Writer(std::ostream& stream, int64_t zip64_from)
    : stream_(stream), zip64_from_(zip64_from), can_seek_(stream.tellp() >= 0) {}

void Writer::add(std::string name, int64_t size, Method method,
                 const std::function<void(const Sink&)>& write) {
  Member member{.name = std::move(name),
                .method = method,
                .flags = utf8_flag | (can_seek_ ? 0 : descriptor_flag),
                .offset = offset_};
  // The header's length is fixed before the contents, which deflate may even enlarge.
  const bool is_zip64 = static_cast<int64_t>(compressBound(size)) >= zip64_from_;
  put(local_header(member, is_zip64));
  put_contents(member, write);
  ensure(member.size == size, "a member has the size that was announced");

  if (can_seek_) {
    sink_of(stream_.seekp(member.offset))(local_header(member, is_zip64));
    stream_.seekp(offset_);
  } else {
    put(descriptor(member, is_zip64));
  }
  members_.push_back(std::move(member));
}

void Writer::finish() {
  const int64_t start = offset_;
  for (const Member& member : members_) {
    const int64_t largest = std::max({member.size, member.packed_size, member.offset});
    put(directory_entry(member, largest >= zip64_from_));
  }
  const int64_t end = offset_;
  const int64_t entries = std::ssize(members_);
  const bool is_zip64 = entries >= most_plain_entries || end >= zip64_from_;
  if (is_zip64) put(zip64_end(entries, start, end));
  put(plain_end(entries, start, end));
}

void Writer::put(std::string_view bytes) {
  sink_of(stream_)(bytes);
  offset_ += std::ssize(bytes);
}

void Writer::put_contents(Member& member, const std::function<void(const Sink&)>& write) {
  const int64_t start = offset_;
  const Sink file = [&](std::string_view bytes) { put(bytes); };
  std::optional<Deflater> deflater;
  if (member.method == Method::deflated) deflater.emplace(file);
  write([&](std::string_view bytes) {
    member.size += std::ssize(bytes);
    member.crc = static_cast<int64_t>(
        crc32_z(member.crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
    deflater ? deflater->write(bytes) : file(bytes);
  });
  if (deflater) deflater->finish();
  member.packed_size = offset_ - start;
}

}  // namespace ingot::files::zip
