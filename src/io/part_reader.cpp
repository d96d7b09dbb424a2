#include "io/part_reader.hpp"

#include <algorithm>
#include <deque>
#include <memory>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "record/handle.hpp"
#include "runtime/backend.hpp"

namespace ingot::files {
namespace {

/// Makes the elements what kernels expect: in this machine's byte order, and bools 0 or 1.
void normalize(std::string& bytes, Dtype dtype, bool is_swapped) {
  if (dtype == bool_) {
    for (char& byte : bytes) byte = static_cast<char>(byte != 0);
  }
  if (is_swapped) {
    const int64_t width = itemsize(real_dtype(dtype));
    for (auto number = bytes.begin(); number != bytes.end(); number += width) {
      std::reverse(number, number + width);
    }
  }
}

}  // namespace

void PartReader::require(int64_t size, std::string_view name) const {
  if (remaining_.bytes && size > *remaining_.bytes)
    refuse_truncated({size, name}, *remaining_.bytes);
}

std::string PartReader::take(int64_t size, std::string_view name) {
  Part part = start_part(size, name);
  return take_piece(part, size);
}

uint64_t PartReader::take_little_endian(int size, std::string_view name) {
  return from_little_endian(take(size, name));
}

Array PartReader::take_array(Dtype dtype, const Shape& shape, bool is_swapped,
                             std::string_view name) {
  const int64_t count = element_count(shape);
  Part part = start_part(count * itemsize(dtype), name);
  // Elements that may be missing wait on the host until all are in.
  std::deque<std::string> pieces;
  while (!remaining_.is_certain && part.taken < part.size)
    pieces.push_back(take_piece(part, chunk_bytes));

  const Device device = default_device();
  runtime::Backend& backend = runtime::backend(device);
  std::unique_ptr<Allocation> memory = backend.allocate(part.size);
  for (int64_t offset = 0; offset < part.size; offset += chunk_bytes, pieces.pop_front()) {
    if (remaining_.is_certain) pieces.push_back(take_piece(part, chunk_bytes));
    std::string& piece = pieces.front();
    normalize(piece, dtype, is_swapped);
    backend.upload(memory->address() + offset, piece.data(), std::ssize(piece));
  }
  const graph::Lock lock;
  return record::make_array(graph::make_buffer(std::move(memory), dtype, count), shape, device);
}

PartReader::Part PartReader::start_part(int64_t size, std::string_view name) {
  require(size, name);
  if (remaining_.bytes) *remaining_.bytes -= size;
  return {size, name};
}

std::string PartReader::take_piece(Part& part, int64_t limit) {
  const int64_t count = std::min(limit, part.size - part.taken);
  std::string bytes = read_up_to(source_, count);
  part.taken += std::ssize(bytes);
  if (std::ssize(bytes) < count) refuse_truncated(part, part.taken);
  return bytes;
}

void PartReader::refuse_truncated(const Part& part, int64_t left) const {
  fail<IoError>("{}: it is truncated: {} bytes are needed for {}, and {} are left", context_,
                part.size, part.name, left);
}

}  // namespace ingot::files
