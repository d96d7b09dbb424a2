// ShardedArray: an array that the ranks of an MPI job hold in blocks. It is part of the component
// `ingot::dist`; include `<ingot/dist.hpp>`.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

namespace detail {
struct Shards;
struct ShardAccess;
}  // namespace detail

/// A ShardedArray, an Array or a number. The last two count as replicated.
template <class T>
concept ArrayLike = std::is_convertible_v<const T&, Array>;

class ShardedArray;

/// An array among the indices compiles, and is a ValueError that says what to do.
template <class T>
concept ShardedIndex = Index<T> || std::same_as<T, ShardedArray>;

/// A handle, as an Array is. Either one axis is split among the ranks, or it is replicated: every
/// rank has all of it, as after a reduction over the sharded axis.
class ShardedArray {
 public:
  /// Empty and replicated.
  ShardedArray() : ShardedArray(Array()) {}
  /// A replicated alias of `whole`, which has the same value on every rank.
  explicit ShardedArray(const Array& whole);
  ShardedArray(const ShardedArray&) = default;

  /// Of the whole array.
  const Shape& shape() const&;
  Shape shape() const&& { return shape(); }
  std::int64_t shape(int axis) const& { return shape()[axis]; }
  int ndim() const { return static_cast<int>(shape().size()); }
  std::int64_t size() const;
  Dtype dtype() const { return local().dtype(); }
  Device device() const { return local().device(); }

  /// The axis of local() along which the ranks' blocks join; nothing if it is replicated.
  std::optional<int> axis() const;
  /// This rank's block, as a view. It may be empty, so that of a single element such as `s(2, 3)`
  /// has shape {1} or {0}.
  Array local() const;
  /// The index along the sharded axis at which that block starts.
  std::int64_t offset() const;

  /// The array, if it is replicated; else a ValueError. So a function that takes only an Array
  /// never gathers.
  operator Array() const;

  /// A view, by integers, slices, `newaxis` and `ellipsis`. An integer on the sharded axis gives an
  /// array that one rank holds. An integer for each axis gives a value, as it does of an Array.
  template <ShardedIndex... I>
  ShardedArray operator()(const I&... indices) const {
    const std::array<detail::AnyIndex, sizeof...(I)> list{to_index(indices)...};
    return index(list);
  }
  template <DynamicIndices R>
  ShardedArray operator()(const R& indices) const {
    return index(detail::to_indices(indices));
  }
  template <ShardedIndex I>
  ShardedArray operator[](const I& single) const {
    return (*this)(single);
  }

  /// `a = b` rebinds the name.
  ShardedArray& operator=(const ShardedArray&) & = default;
  /// `a(slice(1, -1)) = b` writes.
  void operator=(const ArrayLike auto& value) && { target(&value).assign(value); }
  /// NumPy's `a[...] = value`.
  void assign(const ArrayLike auto& value) const& { write(ShardedArray(value)); }
  void assign(const ArrayLike auto& value) && { target(&value).assign(value); }

#define INGOT_COMPOUND(symbol, op)                                                          \
  ShardedArray& operator symbol##=(const ArrayLike auto& other)& {                          \
    return update("operator" #symbol "=", &Array::operator symbol##=, ShardedArray(other)); \
  }                                                                                         \
  void operator symbol##=(const ArrayLike auto& other)&& { target(&other) symbol## = other; }
#include "ingot/operators.def"

  ShardedArray T() const;
  ShardedArray astype(Dtype dtype) const;
  ShardedArray copy() const;

  /// Starts this rank's work. Other ranks need not call it.
  ShardedArray eval() const;
  bool is_evaluated() const { return local().is_evaluated(); }

  // These read a replicated array, and never communicate.

  template <class Element>
  Element item() const {
    return whole("item").item<Element>();
  }
  template <class Element>
  std::vector<Element> to_vector() const {
    return whole("to_vector").to_vector<Element>();
  }
  explicit operator bool() const { return static_cast<bool>(whole("bool")); }

 private:
  friend struct detail::ShardAccess;
  using Compound = Array& (Array::*)(const Array&)&;

  explicit ShardedArray(std::shared_ptr<detail::Shards> shards) : shards_(std::move(shards)) {}

  static detail::AnyIndex to_index(const Index auto& index) { return detail::to_index(index); }
  static detail::AnyIndex to_index(const ShardedArray& index);

  Array whole(const char* operation) const;
  ShardedArray index(std::span<const detail::AnyIndex> indices) const;
  /// This temporary, which is being assigned `value`. An element becomes the view of its place.
  ShardedArray& target(const void* value);
  void write(const ShardedArray& value) const;
  ShardedArray& update(const char* operation, Compound compound, const ShardedArray& other);

  std::shared_ptr<detail::Shards> shards_;
};

/// Operands of which at least one is a ShardedArray.
template <class... T>
concept SomeSharded = (std::same_as<T, ShardedArray> || ...) && (ArrayLike<T> && ...);

}  // namespace ingot
