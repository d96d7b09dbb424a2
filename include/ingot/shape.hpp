// Shapes, and the small argument types that name axes and slices.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <limits>
#include <optional>
#include <string>

#include "ingot/dtype.hpp"

namespace ingot {

template <class R>
concept Integers = Integer<std::remove_cvref_t<decltype(*std::begin(std::declval<const R&>()))>>;

/// Any integer type without narrowing; never a bool or a float.
struct Int {
  /// An unsigned value beyond int64 saturates, so that it fails range checks rather than wrapping.
  template <Integer T>
  constexpr Int(T number) : value(static_cast<std::int64_t>(number)) {
    if (std::is_unsigned_v<T> && value < 0) value = std::numeric_limits<std::int64_t>::max();
  }

  std::int64_t value;
};

/// Up to 12 extents, with no heap. More is a ShapeError.
class Shape {
 public:
  static constexpr int max_dimensions = 12;

  Shape() = default;
  Shape(std::initializer_list<Int> extents) {
    for (const Int extent : extents) push_back(extent.value);
  }
  Shape(Integer auto extent) { push_back(Int(extent).value); }
  Shape(const Integers auto& extents) {
    for (const auto extent : extents) push_back(Int(extent).value);
  }

  /// A negative axis counts from the end; one out of range is an IndexError.
  std::int64_t operator[](int axis) const { return extents_[position(axis)]; }
  std::int64_t& operator[](int axis) { return extents_[position(axis)]; }

  std::size_t size() const { return size_; }
  const std::int64_t* begin() const { return extents_.data(); }
  const std::int64_t* end() const { return extents_.data() + size_; }

  void push_back(std::int64_t extent) {
    if (size_ == max_dimensions) throw_too_many_dimensions();
    extents_[size_++] = extent;
  }

  bool operator==(const Shape& other) const {
    // With a predicate it is a loop, which for a few extents is faster than memcmp.
    return std::equal(begin(), end(), other.begin(), other.end(),
                      [](std::int64_t mine, std::int64_t theirs) { return mine == theirs; });
  }

  /// As Python prints a tuple: "(2, 3)", "(4,)", "()". It is found only through a Shape, so that
  /// to_string(3) means an Array.
  friend std::string to_string(const Shape& shape);

 private:
  std::size_t position(int axis) const {
    const auto from_start = static_cast<std::size_t>(axis) + (axis < 0 ? size_ : 0);
    if (from_start >= size_) throw_no_such_axis(axis);
    return from_start;
  }
  [[noreturn]] static void throw_too_many_dimensions();
  [[noreturn]] void throw_no_such_axis(int axis) const;

  std::size_t size_ = 0;
  std::array<std::int64_t, max_dimensions> extents_{};
};

std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// NumPy's None, and ':' as an index. Use `none` where `_` is taken.
struct None {};
inline constexpr None _{};
inline constexpr None none{};

/// As an index, `newaxis` adds an axis of extent 1.
struct NewAxis {};
inline constexpr NewAxis newaxis{};

/// As an index, `ellipsis` is Python's `...`.
struct Ellipsis {};
inline constexpr Ellipsis ellipsis{};

/// One end of a slice; `_` leaves it open.
struct Bound {
  constexpr Bound(None /*open*/) {}
  constexpr Bound(Integer auto index) : value(Int(index).value) {}

  std::optional<std::int64_t> value;
};

struct Slice {
  Bound start = _;
  Bound stop = _;
  std::int64_t step = 1;
};

/// Python's `start:stop:step`.
constexpr Slice slice(Bound start, Bound stop, std::int64_t step = 1) {
  return {start, stop, step};
}

/// Some axes of an array; `_` is every axis.
struct Axes {
  Axes(None /*every*/) {}
  Axes(Integer auto axis) : list(axis) {}
  Axes(std::initializer_list<Int> axes) : list(Shape(axes)) {}
  Axes(const Integers auto& axes) : list(Shape(axes)) {}

  std::optional<Shape> list;
};

/// One axis of an array; `_` is the flattened array.
struct Axis {
  constexpr Axis(None /*flattened*/) {}
  constexpr Axis(Integer auto axis) : value(Int(axis).value) {}

  std::optional<std::int64_t> value;
};

}  // namespace ingot
