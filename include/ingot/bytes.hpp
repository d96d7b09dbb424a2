// Arrays as raw bytes in host memory, and bits packed into bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/creation.hpp"

namespace ingot {

namespace detail {
Array copy_from_bytes(std::span<const std::byte> bytes, const Shape& shape, Dtype dtype,
                      std::int64_t offset);
void copy_to_bytes(const Array& a, std::span<std::byte> bytes, std::int64_t offset);
}  // namespace detail

// ---- Elements are in row-major order and the host's byte order. Offsets count bytes, and need
// not be aligned. The range may be of any plain type: a string, or a vector of bytes or of structs.

/// A copy of the elements that start at `offset`. With an extent of -1 they run to the range's end.
Array from_bytes(const Contiguous auto& range, const Shape& shape, Dtype dtype,
                 std::int64_t offset = 0) {
  const std::span elements(std::data(range), std::size(range));
  return detail::copy_from_bytes(std::as_bytes(elements), shape, dtype, offset);
}

/// All that follows `offset`, as a vector.
Array from_bytes(const Contiguous auto& range, Dtype dtype, std::int64_t offset = 0) {
  return ingot::from_bytes(range, -1, dtype, offset);
}

/// NumPy's `a.tobytes()`. It evaluates and waits.
std::vector<std::byte> to_bytes(const Array& a);

/// Writes the same bytes into a range, from `offset` on, and leaves the rest of it alone.
void to_bytes(const Array& a, Contiguous auto&& range, std::int64_t offset = 0) {
  const std::span elements(std::data(range), std::size(range));
  detail::copy_to_bytes(a, std::as_writable_bytes(elements), offset);
}

/// Which bit of a byte comes first: the highest or the lowest.
enum class BitOrder { big, little };

/// Each eight integers or bools along `axis` as a uint8, with a bit set for each that is not zero.
/// Zeros fill up the last byte.
Array packbits(const Array& a, Axis axis = _, BitOrder order = BitOrder::big);

/// Each uint8 along `axis` as eight zeros and ones.
Array unpackbits(const Array& a, Axis axis = _, BitOrder order = BitOrder::big);

/// The first `count` of those bits, with zeros after the last. A negative count drops that many.
Array unpackbits(const Array& a, Axis axis, std::int64_t count, BitOrder order = BitOrder::big);

}  // namespace ingot
