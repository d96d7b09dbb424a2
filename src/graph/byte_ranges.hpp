// Sets of bytes within a buffer.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "graph/layout.hpp"

namespace ingot::graph {

class ByteRanges {
 public:
  ByteRanges() = default;
  /// From `first` up to `end`.
  ByteRanges(int64_t first, int64_t end) : ranges_{{first, end}} {}

  /// The elements of a layout that is not empty, unless they lie in too many pieces.
  static std::optional<ByteRanges> of(const Layout& layout, int64_t item_bytes);

  bool is_empty() const { return ranges_.empty(); }
  void add(const ByteRanges& other);
  void remove(const ByteRanges& other);

 private:
  using Range = std::pair<int64_t, int64_t>;

  void sort_and_merge();

  /// In rising order, with gaps between them.
  std::vector<Range> ranges_;
};

}  // namespace ingot::graph
