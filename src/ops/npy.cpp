#include "ops/npy.hpp"

#include <algorithm>
#include <istream>
#include <ostream>
#include <string>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "eval/host_read.hpp"
#include "eval/host_wait.hpp"
#include "eval/record.hpp"
#include "ops/npy_header.hpp"

namespace ingot::npy {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

class Reader {
 public:
  Reader(std::istream& stream, std::optional<int64_t> size, std::string_view context)
      : stream_(stream), remaining_(size), context_(context) {}

  /// Exactly `count` bytes, which make up the `part` of the file.
  std::string take(int64_t count, std::string_view part) {
    if (remaining_ && count > *remaining_) refuse_truncated(part, count, *remaining_);
    constexpr int64_t first_step = 1 << 16;
    std::string bytes;
    for (int64_t taken = 0; taken < count; taken = std::ssize(bytes)) {
      const int64_t step =
          remaining_ ? count : std::min(count - taken, std::max(taken, first_step));
      bytes.resize(taken + step);
      stream_.read(bytes.data() + taken, step);
      if (stream_.bad()) fail<IoError>("{}: reading {} failed", context_, part);
      if (!stream_) refuse_truncated(part, count, taken + stream_.gcount());
    }
    if (remaining_) *remaining_ -= count;
    return bytes;
  }

  int64_t take_little_endian(int count, std::string_view part) {
    int64_t value = 0;
    int shift = 0;
    for (const char byte : take(count, part)) {
      value |= int64_t{static_cast<uint8_t>(byte)} << shift;
      shift += 8;
    }
    return value;
  }

 private:
  [[noreturn]] void refuse_truncated(std::string_view part, int64_t needed, int64_t left) const {
    fail<IoError>("{}: it is truncated: {} bytes are needed for {}, and {} are left", context_,
                  needed, part, left);
  }

  std::istream& stream_;
  std::optional<int64_t> remaining_;
  std::string_view context_;
};

Header read_header(Reader& reader, std::string_view context) {
  if (reader.take(magic.size(), "the .npy signature") != magic) {
    fail<IoError>("{}: it is not a .npy file", context);
  }
  const int64_t major = reader.take_little_endian(1, "the version");
  const int64_t minor = reader.take_little_endian(1, "the version");
  if (major < 1 || major > 3 || minor != 0) {
    fail<IoError>("{}: its format version is {}.{}, not 1.0, 2.0 or 3.0", context, major, minor);
  }
  const int64_t length = reader.take_little_endian(major == 1 ? 2 : 4, "the header's length");
  return parse_header(reader.take(length, "the header"), context);
}

/// Makes the elements what kernels expect: in this machine's byte order, and bools 0 or 1.
void normalize(std::string& bytes, const Header& header) {
  if (header.dtype == bool_) {
    for (char& byte : bytes) byte = static_cast<char>(byte != 0);
  }
  if (header.swapped) {
    const int64_t width = itemsize(real_dtype(header.dtype));
    for (auto number = bytes.begin(); number != bytes.end(); number += width) {
      std::reverse(number, number + width);
    }
  }
}

graph::Layout column_major(const Shape& shape) {
  graph::Layout layout;
  int64_t stride = 1;
  for (const int64_t extent : shape) {
    layout.add_axis(extent, stride);
    stride *= extent;
  }
  return layout;
}

}  // namespace

Array read(std::istream& stream, std::optional<int64_t> size, std::string_view context) {
  Reader reader(stream, size, context);
  const Header header = read_header(reader, context);
  std::string bytes = reader.take(element_count(header.shape) * itemsize(header.dtype),
                                  fmt::format("{} {}", header.dtype, header.shape));
  normalize(bytes, header);
  const Array stored =
      record::from_host(bytes.data(), header.shape, header.dtype, default_device());
  return header.fortran_order ? record::view(stored, column_major(header.shape)) : stored;
}

void check_writable(const Array& a, std::string_view context) {
  if (a.dtype() != bfloat16) return;
  fail<TypeError>("{}: .npy files cannot hold bfloat16; astype(float32) keeps every value",
                  context);
}

void write(std::ostream& stream, const Array& a) {
  const evaluation::HostCall call("save");
  std::string elements(a.size() * itemsize(a.dtype()), '\0');
  evaluation::read_elements(a, elements.data(), a.dtype());

  // Version 1.0, whose header is padded so that the elements start at a multiple of 64 bytes.
  constexpr size_t preamble_bytes = magic.size() + 4;
  std::string header = format_header(a.dtype(), a.shape());
  header.append(63 - (preamble_bytes + header.size()) % 64, ' ').push_back('\n');
  stream << magic << '\1' << '\0' << static_cast<char>(header.size() % 256)
         << static_cast<char>(header.size() / 256) << header << elements;
}

}  // namespace ingot::npy
