#include "io/npy.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <string>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "ingot/io.hpp"
#include "io/chunks.hpp"
#include "io/npy_header.hpp"
#include "io/user_files.hpp"

namespace ingot {
namespace files::npy {
namespace {

/// Takes the parts of a file in turn, and says which one a truncated file lacks.
class PartReader {
 public:
  PartReader(const Source& source, std::optional<int64_t> size, std::string_view context)
      : source_(source), remaining_(size), context_(context) {}

  void start_part(int64_t size, std::string name) {
    name_ = std::move(name);
    size_ = size;
    taken_ = 0;
    if (!remaining_) return;
    if (size > *remaining_) refuse_truncated(*remaining_);
    *remaining_ -= size;
  }

  bool is_part_done() const { return taken_ == size_; }

  /// The part's next `limit` bytes, or its last.
  std::string take_piece(int64_t limit) {
    const int64_t count = std::min(limit, size_ - taken_);
    std::string bytes = read_up_to(source_, count);
    taken_ += std::ssize(bytes);
    if (std::ssize(bytes) < count) refuse_truncated(taken_);
    return bytes;
  }

  std::string take(int64_t size, std::string name) {
    start_part(size, std::move(name));
    return take_piece(size);
  }

  int64_t take_little_endian(int size, std::string name) {
    return static_cast<int64_t>(from_little_endian(take(size, std::move(name))));
  }

 private:
  [[noreturn]] void refuse_truncated(int64_t left) const {
    fail<IoError>("{}: it is truncated: {} bytes are needed for {}, and {} are left", context_,
                  size_, name_, left);
  }

  const Source& source_;
  std::optional<int64_t> remaining_;
  std::string_view context_;
  std::string name_;
  int64_t size_ = 0;
  int64_t taken_ = 0;
};

Header take_header(PartReader& reader, std::string_view context) {
  const std::string signature = reader.take(magic.size(), "the .npy signature");
  if (signature != magic) {
    fail<IoError>("{}: it is not a .npy file{}", context,
                  signature.starts_with("PK") ? "; load_npz reads archives" : "");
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

/// Returns their bytes.
int64_t start_elements(PartReader& reader, const Header& header) {
  const int64_t bytes = element_count(header.shape) * itemsize(header.dtype);
  reader.start_part(bytes, fmt::format("{} {}", header.dtype, header.shape));
  return bytes;
}

/// The elements in the file's order. If they may be missing, they wait on the host until all are
/// in.
Array read_elements(PartReader& reader, const Header& header, bool are_certain) {
  const int64_t count = element_count(header.shape);
  const int64_t bytes = start_elements(reader, header);
  std::deque<std::string> pieces;
  while (!are_certain && !reader.is_part_done()) pieces.push_back(reader.take_piece(chunk_bytes));

  const Device device = default_device();
  runtime::Backend& backend = runtime::backend(device);
  std::unique_ptr<Allocation> memory = backend.allocate(bytes);
  for (int64_t offset = 0; offset < bytes; offset += chunk_bytes, pieces.pop_front()) {
    if (are_certain) pieces.push_back(reader.take_piece(chunk_bytes));
    std::string& piece = pieces.front();
    normalize(piece, header);
    backend.upload(memory->address() + offset, piece.data(), std::ssize(piece));
  }
  const graph::Lock lock;
  return record::make_array(graph::make_buffer(std::move(memory), header.dtype, count),
                            header.shape, device);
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

Array take_array(PartReader& reader, const Header& header, bool is_certain) {
  const Array stored = read_elements(reader, header, is_certain);
  return header.fortran_order ? record::view(stored, column_major(header.shape)) : stored;
}

}  // namespace

Array read(const Source& source, Length length, std::string_view context) {
  PartReader reader(source, length.bytes, context);
  return take_array(reader, take_header(reader, context), length.is_certain);
}

Header read_header(const Source& source, int64_t file_bytes, std::string_view context) {
  PartReader reader(source, file_bytes, context);
  const Header header = take_header(reader, context);
  start_elements(reader, header);
  return header;
}

Array read_body(const Source& source, const Header& header, std::string_view context) {
  PartReader reader(source, {}, context);
  return take_array(reader, header, /*is_certain=*/true);
}

/// Version 1.0, padded so that the elements start at a multiple of 64 bytes.
std::string bytes_before_elements(Dtype dtype, const Shape& shape) {
  std::string bytes = std::string(magic) + '\1' + '\0';
  std::string header = format_header(dtype, shape);
  header.append(63 - (bytes.size() + 2 + header.size()) % 64, ' ').push_back('\n');
  return bytes + to_little_endian(header.size(), 2) + header;
}

void check_writable(const Array& a, std::string_view context) {
  if (a.dtype() != bfloat16) return;
  fail<TypeError>("{}: .npy files cannot hold bfloat16; astype(float32) keeps every value",
                  context);
}

int64_t written_bytes(const Array& a) {
  return std::ssize(bytes_before_elements(a.dtype(), a.shape())) + a.size() * itemsize(a.dtype());
}

void write(const Sink& sink, const Array& a) {
  sink(bytes_before_elements(a.dtype(), a.shape()));
  for_each_chunk(a, a.dtype(), sink);
}

Source written_source(const Array& a) {
  const auto header = std::make_shared<std::string>(bytes_before_elements(a.dtype(), a.shape()));
  const auto chunks = std::make_shared<ChunkReader>(a, a.dtype());
  return [header, chunks, rest = std::string_view(*header)](char* buffer, int64_t size) mutable {
    int64_t done = 0;
    while (done < size && (!rest.empty() || !chunks->is_done())) {
      if (rest.empty()) rest = chunks->next();
      const size_t count = rest.copy(buffer + done, size - done);
      rest.remove_prefix(count);
      done += static_cast<int64_t>(count);
    }
    return done;
  };
}

}  // namespace files::npy

Array load(const std::filesystem::path& path) {
  const std::string context = files::context_of("load", path);
  Array loaded;
  files::read_file(path, context, [&](std::istream& stream, std::optional<int64_t> size) {
    loaded = files::npy::read(files::source_of(stream), {size, size.has_value()}, context);
  });
  return loaded;
}

void save(const std::filesystem::path& path, const Array& a) {
  const std::string context = files::context_of("save", path);
  files::npy::check_writable(a, context);
  const evaluation::HostCall call("save");
  files::write_file(path, context,
                    [&](std::ostream& stream) { files::npy::write(files::sink_of(stream), a); });
}

}  // namespace ingot
