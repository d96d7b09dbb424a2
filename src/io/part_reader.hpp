// Takes the parts of a binary file in turn, and says which one a truncated file lacks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ingot/array.hpp"
#include "io/access.hpp"

namespace ingot::files {

/// What is known of a source's length.
struct Length {
  /// A header that claims more than this is refused at once.
  std::optional<int64_t> bytes;
  /// Whether those bytes are sure to exist. Unless they are, memory grows only as they arrive.
  bool is_certain = false;
};

/// `name` stands for a part in the IoError of a truncated file.
class PartReader {
 public:
  PartReader(const Source& source, Length length, std::string_view context)
      : source_(source), remaining_(length), context_(context) {}

  std::optional<int64_t> remaining_bytes() const { return remaining_.bytes; }

  /// Throws if it is known that fewer than `size` bytes remain.
  void require(int64_t size, std::string_view name) const;

  std::string take(int64_t size, std::string_view name);
  uint64_t take_little_endian(int size, std::string_view name);

  /// Row-major elements, onto the default device. `shape` has passed check_shape.
  Array take_array(Dtype dtype, const Shape& shape, bool is_swapped, std::string_view name);

 private:
  struct Part {
    int64_t size;
    std::string_view name;
    int64_t taken = 0;
  };

  Part start_part(int64_t size, std::string_view name);
  /// The part's next `limit` bytes, or its last.
  std::string take_piece(Part& part, int64_t limit);
  [[noreturn]] void refuse_truncated(const Part& part, int64_t left) const;

  const Source& source_;
  Length remaining_;
  std::string_view context_;
};

}  // namespace ingot::files
