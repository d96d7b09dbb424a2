// What a node of each kind needs beyond its inputs, packed as words so that plan keys can copy it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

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
  Parameters(const Parameters& other) { *this = other; }
  Parameters& operator=(const Parameters& other);
  ~Parameters() {
    if (words_ != few_.data()) delete[] words_;
  }

  void push_back(int64_t word) {
    if (count_ == capacity_) grow();
    words_[count_++] = word;
  }
  int64_t& front() { return *words_; }
  void clear() { count_ = 0; }
  Words words() const { return {words_, count_}; }

 private:
  static constexpr uint32_t few = 9;

  void grow();

  uint32_t count_ = 0;
  uint32_t capacity_ = few;
  int64_t* words_ = few_.data();
  std::array<int64_t, few> few_;
};

/// A node's words start with its attributes, which say what it does. The rest are extents, strides
/// and offsets, which a plan may leave open. A call's first word counts its attributes.
constexpr size_t attribute_count(Kind kind, Words words) {
  if (kind == Kind::map) return words.size();
  if (kind == Kind::call) return words.front();
  return kind == Kind::offset || kind == Kind::reduce ? 1 : 0;
}

/// Of Kind::view and Kind::update. The offset is the first word, and the axes are collapsed.
void pack(const Layout& layout, Parameters& parameters);
template <class Result = Layout>
Result unpack_layout(const auto& words) {
  Result layout{words[0]};
  for (size_t word = 1; word < words.size(); word += 2) {
    layout.add_axis(words[word], words[word + 1]);
  }
  return layout;
}

/// Of Kind::extend: the input is (outer, source_extent, inner), the result (outer, extent, inner).
template <class Number>
struct BasicExtension {
  Number inner;
  Number source_extent;
  Number extent;
  Number shift;
};
using Extension = BasicExtension<int64_t>;
void pack(const Extension& extension, Parameters& parameters);

// A Kind::join has the `inner` of an Extension, and then the extent of each input.

/// Of Kind::offset.
struct IndexedAxis {
  int64_t extent;
  int64_t stride;
  DataError error;
};
void pack(const IndexedAxis& axis, Parameters& parameters);
DataError unpack_index_error(Words attributes);

/// Of Kind::reduce: the input's shape, with neighbouring axes of one sort merged.
template <class Number, class Extents>
struct BasicReducedShape {
  Extents shape;
  AxisMask reduced = 0;

  static BasicReducedShape collapse(const Extents& shape, AxisMask reduced);

  /// The elements that go into each result.
  Number row_length() const { return points(reduced); }
  Number rows() const { return points(~reduced); }
  Number points(AxisMask axes = ~AxisMask{0}) const;
  /// With an extent of 1 along each reduced axis.
  Extents kept_shape() const;
  bool operator==(const BasicReducedShape&) const = default;
};
using ReducedShape = BasicReducedShape<int64_t, Shape>;
void pack(const ReducedShape& shape, Parameters& parameters);

/// Of Op::user and Reducer::user. It is the upper half of the first word, so pack it last.
void pack_user_function(int32_t id, Parameters& parameters);
int32_t unpack_user_function(Words words);

}  // namespace ingot::graph
