#include "io/safetensors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "eval/host_wait.hpp"
#include "io/chunks.hpp"
#include "io/encoding.hpp"
#include "io/safetensors_header.hpp"
#include "io/user_files.hpp"

namespace ingot {
namespace files::safetensors {
namespace {

static_assert(std::endian::native == std::endian::little, "the format's byte order");

constexpr int length_bytes = 8;

struct DtypeCode {
  Dtype dtype;
  std::string_view code;
};

constexpr std::array<DtypeCode, 14> dtype_codes{{
    {bool_, "BOOL"},
    {int8, "I8"},
    {int16, "I16"},
    {int32, "I32"},
    {int64, "I64"},
    {uint8, "U8"},
    {uint16, "U16"},
    {uint32, "U32"},
    {uint64, "U64"},
    {float16, "F16"},
    {bfloat16, "BF16"},
    {float32, "F32"},
    {float64, "F64"},
    {complex64, "C64"},
}};

// ---- Reading

std::optional<Dtype> dtype_with_code(std::string_view code) {
  const auto* found = std::ranges::find(dtype_codes, code, &DtypeCode::code);
  return found != dtype_codes.end() ? std::optional(found->dtype) : std::nullopt;
}

Header take_header(PartReader& reader, std::string_view context) {
  const uint64_t length = reader.take_little_endian(length_bytes, "the header's length");
  if (length > most_header_bytes) {
    fail<IoError>("{}: it is not a .safetensors file: its header would have {} bytes, and {} fit",
                  context, length, most_header_bytes);
  }
  return parse_header(reader.take(static_cast<int64_t>(length), "the header"), context);
}

/// Throws unless the tensor's bytes start at `position` and are as many as its elements need. One
/// that is to be read as bytes gets their shape.
void check_tensor(Tensor& tensor, int64_t position, LoadSafetensorsOptions options,
                  std::string_view file_context) {
  const std::string context = tensor_context(file_context, tensor.name);
  if (tensor.end < tensor.begin) {
    fail<IoError>("{}: it ends at {}, before its start at {}", context, tensor.end, tensor.begin);
  }
  if (tensor.begin < position) {
    fail<IoError>("{}: it starts at {}, inside another that ends at {}", context, tensor.begin,
                  position);
  }
  if (tensor.begin > position) {
    fail<IoError>("{}: it starts at {}, after a gap from {}", context, tensor.begin, position);
  }
  const std::optional<Dtype> dtype = dtype_with_code(tensor.dtype);
  if (!dtype && !options.unknown_as_bytes) {
    fail<IoError>("{}: Ingot has no dtype for '{}'; set unknown_as_bytes to read its bytes",
                  context, printable(tensor.dtype));
  }
  try {
    check_shape(context, tensor.shape, dtype.value_or(uint8));
  } catch (const ShapeError& error) {
    throw IoError(error.what());
  }
  const int64_t bytes = tensor.end - tensor.begin;
  const int64_t needed = element_count(tensor.shape) * itemsize(dtype.value_or(uint8));
  if (bytes == needed) return;
  if (dtype) {
    fail<IoError>("{}: it has {} bytes, and {} {} needs {}", context, bytes, *dtype, tensor.shape,
                  needed);
  }
  tensor.shape = {bytes};
}

// ---- Writing

std::string_view code_of_array(const Array& a, std::string_view context) {
  const auto* found = std::ranges::find(dtype_codes, a.dtype(), &DtypeCode::dtype);
  if (found != dtype_codes.end()) return found->code;
  fail<TypeError>("{}: .safetensors files cannot hold {}; save real(a) and imag(a)", context,
                  a.dtype());
}

void check_header_fits(size_t bytes, std::string_view context) {
  if (bytes <= most_header_bytes) return;
  fail<ValueError>("{}: its header needs more than the {} bytes that fit", context,
                   most_header_bytes);
}

void check_metadata(const std::map<std::string, std::string>& metadata, std::string_view context) {
  size_t bytes = 0;
  for (const auto& [key, value] : metadata) {
    // A vast text is refused before it is copied.
    check_header_fits(bytes += key.size() + value.size(), context);
    if (!is_utf8(key) || !is_utf8(value)) {
      fail<ValueError>("{}: metadata '{}': its key and value must be UTF-8", context,
                       printable(key));
    }
  }
}

}  // namespace

Safetensors read(const Source& source, Length length, LoadSafetensorsOptions options,
                 std::string_view context) {
  PartReader reader(source, length, context);
  Header header = take_header(reader, context);
  std::ranges::stable_sort(
      header.tensors, {}, [](const Tensor& tensor) { return std::pair(tensor.begin, tensor.end); });
  int64_t bytes = 0;
  for (Tensor& tensor : header.tensors) {
    check_tensor(tensor, bytes, options, context);
    bytes = tensor.end;
  }
  reader.require(bytes, "the tensors");
  if (const int64_t spare = reader.remaining_bytes().value_or(bytes) - bytes; spare > 0) {
    fail<IoError>("{}: its last {} bytes belong to no tensor", context, spare);
  }

  Safetensors contents{.metadata = std::move(header.metadata)};
  for (const Tensor& tensor : header.tensors) {
    const Dtype dtype = dtype_with_code(tensor.dtype).value_or(uint8);
    const std::string part = fmt::format("tensor '{}'", printable(tensor.name));
    contents.arrays.emplace(tensor.name,
                            reader.take_array(dtype, tensor.shape, /*is_swapped=*/false, part));
  }
  return contents;
}

Writer::Writer(const std::map<std::string, Array>& arrays,
               const std::map<std::string, std::string>& metadata, std::string_view context) {
  check_metadata(metadata, context);
  // With the widest elements first and the header padded, all are aligned for a reader that maps.
  std::multimap<int64_t, const std::string*, std::greater<>> names_by_width;
  for (const auto& [name, a] : arrays) names_by_width.emplace(itemsize(a.dtype()), &name);
  Header header{.metadata = metadata};
  int64_t end = 0;
  for (const auto& [width, key] : names_by_width) {
    const auto& [name, a] = *arrays.find(*key);
    const std::string about = tensor_context(context, name);
    if (!is_utf8(name) || name == metadata_key) {
      fail<ValueError>("{}: its name must be UTF-8, and not {}", about, metadata_key);
    }
    const int64_t begin = end;
    if (__builtin_add_overflow(begin, a.size() * width, &end)) {
      fail<ValueError>("{}: it would end beyond the largest file", about);
    }
    header.tensors.push_back({name, std::string(code_of_array(a, about)), a.shape(), begin, end});
    arrays_.push_back(a);
  }
  header_ = format_header(header);
  header_.resize(ceil_div(std::ssize(header_), length_bytes) * length_bytes, ' ');
  check_header_fits(header_.size(), context);
}

void Writer::write(const Sink& sink) const {
  sink(to_little_endian(header_.size(), length_bytes));
  sink(header_);
  for (const Array& a : arrays_) for_each_chunk(a, a.dtype(), sink);
}

}  // namespace files::safetensors

Safetensors load_safetensors(const std::filesystem::path& path, LoadSafetensorsOptions options) {
  const std::string context = files::context_of("load_safetensors", path);
  Safetensors contents;
  files::read_file(path, context, [&](std::istream& stream, std::optional<int64_t> size) {
    contents = files::safetensors::read(files::source_of(stream), {size, size.has_value()}, options,
                                        context);
  });
  return contents;
}

void save_safetensors(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
                      const std::map<std::string, std::string>& metadata) {
  const std::string context = files::context_of("save_safetensors", path);
  const evaluation::HostCall call("save_safetensors");
  const files::safetensors::Writer writer(arrays, metadata, context);
  files::write_file(path, context,
                    [&](std::ostream& stream) { writer.write(files::sink_of(stream)); });
}

}  // namespace ingot
