#include "io/npy.hpp"

#include <memory>
#include <optional>
#include <string>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "eval/host_wait.hpp"
#include "host/sharing.hpp"
#include "ingot/io.hpp"
#include "io/chunks.hpp"
#include "io/npy_header.hpp"
#include "io/user_files.hpp"

namespace ingot {
namespace files::npy {
namespace {

Header take_header(PartReader& reader, std::string_view context) {
  const std::string signature = reader.take(magic.size(), "the .npy signature");
  if (signature != magic) {
    fail<IoError>("{}: it is not a .npy file{}", context,
                  signature.starts_with("PK") ? "; load_npz reads archives" : "");
  }
  const uint64_t major = reader.take_little_endian(1, "the version");
  const uint64_t minor = reader.take_little_endian(1, "the version");
  if (major < 1 || major > 3 || minor != 0) {
    fail<IoError>("{}: its format version is {}.{}, not 1.0, 2.0 or 3.0", context, major, minor);
  }
  const uint64_t length = reader.take_little_endian(major == 1 ? 2 : 4, "the header's length");
  return parse_header(reader.take(static_cast<int64_t>(length), "the header"), context);
}

std::string name_of_elements(const Header& header) {
  return fmt::format("{} {}", header.dtype, header.shape);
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

Array take_body(PartReader& reader, const Header& header) {
  const Array stored =
      reader.take_array(header.dtype, header.shape, header.swapped, name_of_elements(header));
  return header.fortran_order ? record::view(stored, column_major(header.shape)) : stored;
}

/// An array over the file's own pages, or nothing if they cannot serve. They count as other code's
/// memory, so that no result takes them over and then depends on the file.
std::optional<Array> map_array(const std::filesystem::path& path, std::string_view context) {
  if (!default_device().is_cpu()) return std::nullopt;
  const std::optional<Mapping> mapping = map_file(path, context);
  if (!mapping) return std::nullopt;
  std::string_view rest(reinterpret_cast<const char*>(mapping->pages.get()), mapping->bytes);
  const Header header = read_header(source_taking_from(rest), mapping->bytes, context);
  const int64_t start = mapping->bytes - std::ssize(rest);
  const int64_t item_bytes = itemsize(header.dtype);
  if ((header.swapped && item_bytes > 1) || start % item_bytes != 0) return std::nullopt;

  const graph::Layout layout =
      header.fortran_order ? column_major(header.shape) : graph::Layout::row_major(header.shape);
  std::function<void()> release = [pages = mapping->pages]() mutable { pages.reset(); };
  return host::adopt_memory(mapping->pages.get() + start, layout, header.dtype, Device::cpu(),
                            /*is_read_only=*/false, release);
}

}  // namespace

Array read(const Source& source, Length length, std::string_view context) {
  PartReader reader(source, length, context);
  return take_body(reader, take_header(reader, context));
}

Header read_header(const Source& source, int64_t file_bytes, std::string_view context) {
  PartReader reader(source, {file_bytes}, context);
  const Header header = take_header(reader, context);
  reader.require(element_count(header.shape) * itemsize(header.dtype), name_of_elements(header));
  return header;
}

Array read_body(const Source& source, const Header& header, std::string_view context) {
  PartReader reader(source, {.is_certain = true}, context);
  return take_body(reader, header);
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

Array load(const std::filesystem::path& path, LoadOptions options) {
  const std::string context = files::context_of("load", path);
  if (options.mmap) {
    if (const std::optional<Array> mapped = files::npy::map_array(path, context)) return *mapped;
  }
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
