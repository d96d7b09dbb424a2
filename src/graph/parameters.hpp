// What a node of each kind needs beyond its inputs, packed as words so that plan keys can copy it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data_error.hpp"
#include "graph/kinds.hpp"
#include "graph/layout.hpp"

namespace ingot::graph {

using Words = std::span<const int64_t>;

/// A small vector: a view of up to four axes needs no allocation.
class Parameters {
 public:
  // The words stay uninitialised: most nodes use none, and clearing them would slow recording.
  Parameters() {}  // NOLINT(modernize-use-equals-default)

  void push_back(int64_t word) {
    if (count_ >= few_.size()) return spill(word);
    few_[count_++] = word;
  }
  int64_t& front() { return many_.empty() ? few_.front() : many_.front(); }
  void clear() {
    count_ = 0;
    many_.clear();
  }
  Words words() const { return many_.empty() ? Words(few_.data(), count_) : many_; }

 private:
  void spill(int64_t word);

  size_t count_ = 0;
  std::array<int64_t, 9> few_;
  /// All the words, once there are more than a few.
  std::vector<int64_t> many_;
};

/// Of Kind::view and Kind::update. The offset is the first word.
void pack(const Layout& layout, Parameters& parameters);
Layout unpack_layout(Words words);

/// Of Kind::extend: the input is (outer, source_extent, inner), the result (outer, extent, inner).
struct Extension {
  int64_t inner;
  int64_t source_extent;
  int64_t extent;
  int64_t shift;
};
void pack(const Extension& extension, Parameters& parameters);
Extension unpack_extension(Words words);

/// Of Kind::offset.
struct IndexedAxis {
  int64_t extent;
  int64_t stride;
  DataError error;
};
void pack(const IndexedAxis& axis, Parameters& parameters);
IndexedAxis unpack_indexed_axis(Words words);

/// Of Kind::reduce: the input's shape, with neighbouring axes of one sort merged.
struct ReducedShape {
  Shape shape;
  AxisMask reduced = 0;

  static ReducedShape collapse(const Shape& shape, AxisMask reduced);

  /// The elements that go into each result.
  int64_t row_length() const;
  int64_t rows() const { return element_count(shape) / row_length(); }
  bool operator==(const ReducedShape&) const = default;
};
void pack(const ReducedShape& shape, Parameters& parameters);
ReducedShape unpack_reduced_shape(Words words);

/// Of Op::user and Reducer::user. It is the upper half of the first word, so pack it last.
void pack_user_function(int32_t id, Parameters& parameters);
int32_t unpack_user_function(Words words);

}  // namespace ingot::graph
