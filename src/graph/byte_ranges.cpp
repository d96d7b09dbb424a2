#include "graph/byte_ranges.hpp"

#include <algorithm>
#include <cstdlib>

namespace ingot::graph {

std::optional<ByteRanges> ByteRanges::of(const Layout& layout, int64_t item_bytes) {
  constexpr int64_t most_pieces = int64_t{1} << 20;
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < rank(layout.shape); ++axis) {
    axes.emplace_back(std::abs(layout.strides[axis]), layout.shape[axis]);
  }
  std::ranges::sort(axes);
  // The axes that continue one another make a piece, and the rest say where each piece starts.
  int64_t length = 1;
  Layout starts{layout.lowest()};
  for (const auto& [stride, extent] : axes) {
    if (stride == length) {
      length *= extent;
    } else {
      starts.add_axis(extent, stride);
    }
  }
  const int64_t pieces = element_count(starts.shape);
  if (pieces > most_pieces) return std::nullopt;

  ByteRanges result;
  for (int64_t piece = 0; piece < pieces; ++piece) {
    const int64_t start = starts.position(piece);
    result.ranges_.emplace_back(start * item_bytes, (start + length) * item_bytes);
  }
  result.sort_and_merge();
  return result;
}

void ByteRanges::add(const ByteRanges& other) {
  ranges_.insert(ranges_.end(), other.ranges_.begin(), other.ranges_.end());
  sort_and_merge();
}

void ByteRanges::remove(const ByteRanges& other) {
  std::vector<Range> kept;
  auto hole = other.ranges_.begin();
  for (auto [first, end] : ranges_) {
    for (; hole != other.ranges_.end() && hole->first < end; ++hole) {
      if (hole->first > first) kept.emplace_back(first, hole->first);
      first = std::max(first, hole->second);
      if (first > end) break;  // The hole may reach into the next range too.
    }
    if (first < end) kept.emplace_back(first, end);
  }
  ranges_ = std::move(kept);
}

void ByteRanges::sort_and_merge() {
  std::ranges::sort(ranges_);
  std::vector<Range> merged;
  for (const Range& range : ranges_) {
    if (merged.empty() || merged.back().second < range.first) merged.push_back(range);
    merged.back().second = std::max(merged.back().second, range.second);
  }
  ranges_ = std::move(merged);
}

}  // namespace ingot::graph
