#include "ingot/bytes.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "host/read.hpp"
#include "ingot/copies.hpp"
#include "ingot/reductions.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/basic.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

constexpr int64_t byte_bits = 8;

/// How many of `size` bytes follow `offset`.
int64_t bytes_after(std::string_view operation, int64_t offset, int64_t size) {
  if (offset < 0 || offset > size) {
    fail<ValueError>("{}: offset {} is outside a range of {} bytes", operation, offset, size);
  }
  return size - offset;
}

void check_room(std::string_view operation, const Shape& shape, Dtype dtype, int64_t offset,
                int64_t size) {
  const int64_t needed = element_count(shape) * itemsize(dtype);
  if (needed > bytes_after(operation, offset, size)) {
    fail<ShapeError>("{}: {} of shape {} takes {} bytes, and {} follow offset {}", operation, dtype,
                     shape, needed, size - offset, offset);
  }
}

/// The shape, with its -1 worked out, of the elements that start at `offset` of `size` bytes.
Shape shape_in_bytes(const Shape& shape, Dtype dtype, int64_t offset, int64_t size) {
  constexpr std::string_view operation = "from_bytes";
  if (std::find(shape.begin(), shape.end(), -1) == shape.end()) {
    check_shape(operation, shape, dtype);
    check_room(operation, shape, dtype, offset, size);
    return shape;
  }
  const int64_t left = bytes_after(operation, offset, size);
  if (left % itemsize(dtype) != 0) {
    fail<ShapeError>("{}: the {} bytes after offset {} are not whole {} items", operation, left,
                     offset, dtype);
  }
  return ops::resolve_shape(operation, left / itemsize(dtype), shape, dtype);
}

/// An array as three axes, of which one is the middle, so that there is room for an axis of bits.
class Lines {
 public:
  Lines(std::string_view operation, const Array& a, Axis axis)
      : shape_(axis.value && a.ndim() > 0 ? a.shape() : Shape{a.size()}),
        axis_(normalize_axis(operation, axis.value.value_or(0), shape_)) {
    for (int before = 0; before < axis_; ++before) outer_ *= shape_[before];
    for (int after = axis_ + 1; after < rank(shape_); ++after) inner_ *= shape_[after];
  }

  int64_t length() const { return shape_[axis_]; }

  /// `a` as (outer, line, inner).
  Array plain(const Array& a, int64_t line) const { return a.reshape({outer_, line, inner_}); }

  /// `a` as (outer, byte, bit, inner).
  Array in_bytes(const Array& a, int64_t bytes, int64_t bits) const {
    return a.reshape({outer_, bytes, bits, inner_});
  }

  /// The array's own shape, but for the length of its lines.
  Shape resized(int64_t line) const {
    Shape shape = shape_;
    shape[axis_] = line;
    return shape;
  }

 private:
  Shape shape_;
  int axis_;
  int64_t outer_ = 1;
  int64_t inner_ = 1;
};

/// Lines, in their plain form, cut or filled up with zeros to `length`.
Array with_length(const Array& lines, int64_t length) {
  const int64_t missing = length - lines.shape(1);
  return missing > 0 ? pad(lines, {{0, 0}, {0, missing}, {0, 0}})
                     : ops::sliced(lines, 1, slice(_, length));
}

/// How far each bit of a byte is from the lowest, along axis -2.
Array bit_shifts(BitOrder order, Device device) {
  const Array rising = record::iota({byte_bits, 1}, device).astype(uint8);
  return order == BitOrder::big ? byte_bits - 1 - rising : rising;
}

Array unpack(const Array& a, Axis axis, std::optional<int64_t> count, BitOrder order) {
  constexpr std::string_view operation = "unpackbits";
  if (a.dtype() != uint8) fail<TypeError>("{}: takes uint8, not {}", operation, a.dtype());
  const Lines lines(operation, a, axis);
  const int64_t available = ops::multiply_extents(operation, lines.length(), byte_bits);
  int64_t length = count.value_or(available);
  if (length < -available) {
    fail<ValueError>("{}: a count of {} drops more than the {} bits along shape {}", operation,
                     length, available, a.shape());
  }
  if (length < 0) length += available;
  check_shape(operation, lines.resized(std::max(length, available)), uint8);
  const Array bits = (lines.in_bytes(a, lines.length(), 1) >> bit_shifts(order, a.device())) & 1;
  return with_length(lines.plain(bits, available), length).copy().reshape(lines.resized(length));
}

}  // namespace

Array detail::copy_from_bytes(std::span<const std::byte> bytes, const Shape& shape, Dtype dtype,
                              int64_t offset) {
  const Shape resolved = shape_in_bytes(shape, dtype, offset, std::ssize(bytes));
  // Any byte but 0 is true, and a stored bool is 0 or 1.
  const Array stored = record::from_host(bytes.data() + offset, resolved,
                                         dtype == bool_ ? uint8 : dtype, default_device());
  return ops::as_dtype("from_bytes", stored, dtype);
}

void detail::copy_to_bytes(const Array& a, std::span<std::byte> bytes, int64_t offset) {
  const evaluation::HostCall call("to_bytes");
  check_room("to_bytes", a.shape(), a.dtype(), offset, std::ssize(bytes));
  host::read_elements(a, bytes.data() + offset, a.dtype());
}

std::vector<std::byte> to_bytes(const Array& a) {
  const auto size = static_cast<size_t>(a.size() * itemsize(a.dtype()));
  auto bytes = detail::host_room("to_bytes", a.shape(), itemsize(a.dtype()),
                                 [=] { return std::vector<std::byte>(size); });
  detail::copy_to_bytes(a, bytes, 0);
  return bytes;
}

Array packbits(const Array& a, Axis axis, BitOrder order) {
  if (is_inexact(a.dtype())) {
    fail<TypeError>("packbits: takes integers or bools, not {}", a.dtype());
  }
  const Lines lines("packbits", a, axis);
  const int64_t bytes = ops::add_extents("packbits", lines.length(), byte_bits - 1) / byte_bits;
  const Array flags = lines.plain(a.astype(bool_).astype(uint8), lines.length());
  const Array bits = lines.in_bytes(with_length(flags, bytes * byte_bits), bytes, byte_bits);
  return sum(bits << bit_shifts(order, a.device()), 2, {.dtype = uint8})
      .reshape(lines.resized(bytes));
}

Array unpackbits(const Array& a, Axis axis, BitOrder order) { return unpack(a, axis, {}, order); }

Array unpackbits(const Array& a, Axis axis, int64_t count, BitOrder order) {
  return unpack(a, axis, count, order);
}

}  // namespace ingot
