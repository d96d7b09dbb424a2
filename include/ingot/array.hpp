// Array: a handle to lazily computed, n-dimensional data.
#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <concepts>
#include <cstdint>
#include <exception>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "ingot/device.hpp"
#include "ingot/dtype.hpp"
#include "ingot/shape.hpp"

namespace ingot {

class Array;
class DynamicIndex;

template <class T>
class Values;

template <class T>
concept Index = Integer<T> || std::same_as<T, Slice> || std::same_as<T, None> ||
    std::same_as<T, NewAxis> || std::same_as<T, Ellipsis> || std::same_as<T, Array> ||
    std::same_as<T, DynamicIndex> || Integers<T>;

/// A vector, array or span of DynamicIndex.
template <class R>
concept DynamicIndices =
    std::same_as<std::remove_cvref_t<decltype(*std::data(std::declval<const R&>()))>, DynamicIndex>;

// Nothing in `detail` is for users: it changes between releases.
namespace detail {

struct Handle;
struct Access;

using AnyIndex =
    std::variant<std::int64_t, Slice, NewAxis, Ellipsis, const Array*, std::vector<std::int64_t>>;

template <Index I>
AnyIndex to_index(const I& index) {
  if constexpr (Integer<I>) {
    return Int(index).value;
  } else if constexpr (std::same_as<I, None>) {
    return Slice{};
  } else if constexpr (std::same_as<I, Array>) {
    return &index;
  } else if constexpr (std::same_as<I, DynamicIndex>) {
    return index.borrowed();
  } else if constexpr (Integers<I>) {
    std::vector<std::int64_t> list;
    for (const auto entry : index) list.push_back(Int(entry).value);
    return list;
  } else {
    return index;
  }
}

template <class Entry = AnyIndex>
std::vector<Entry> to_indices(const DynamicIndices auto& indices) {
  std::vector<Entry> list;
  list.reserve(std::size(indices));
  for (const auto& index : indices) list.emplace_back(to_index(index));
  return list;
}

/// The C++ type that carries a number of type T into the library.
template <class T>
using Carrier = std::conditional_t<std::same_as<T, long double>, double, T>;

[[noreturn]] void throw_no_host_room(const char* operation, const Shape& shape);

/// Throws OutOfMemory where Linux would grant the memory, and then kill the process for using it.
void make_host_room(const char* operation, const Shape& shape, std::size_t item_bytes);

/// The host memory that `allocate` gives for an array of `shape`, or an OutOfMemory.
template <class Allocate>
auto host_room(const char* operation, const Shape& shape, std::size_t item_bytes,
               Allocate allocate) {
  make_host_room(operation, shape, item_bytes);
  try {
    return allocate();
  } catch (const std::exception&) {
    throw_no_host_room(operation, shape);
  }
}

}  // namespace detail

/// Copying an Array aliases it, as binding a name does in NumPy.
class Array {
 public:
  /// Empty, with shape {0}.
  Array() = default;
  Array(const Array& other) noexcept;
  /// Leaves the source empty.
  Array(Array&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Array() {
    if (handle_ != nullptr) release();
  }

  /// A C++ number is weak, like a Python number in NumPy 2: float32 array * 2.5 is float32.
  /// It stays weak until it is written to.
  template <Scalar T>
  Array(T number) {
    const detail::Carrier<T> carried = number;
    become_number(dtype_of<detail::Carrier<T>>(), &carried);
  }
  template <class T>
  Array(std::complex<T> number) {
    const std::complex<detail::Carrier<T>> carried(number);
    become_number(dtype_of<decltype(carried)>(), &carried);
  }
  /// Reserved: take(a, {2}, 0) is not take(a, 2, 0).
  Array(std::initializer_list<Int>) = delete;

  const Shape& shape() const&;
  Shape shape() const&& { return shape(); }
  std::int64_t shape(int axis) const& { return shape()[axis]; }
  int ndim() const { return static_cast<int>(shape().size()); }
  std::int64_t size() const;
  Dtype dtype() const;
  Device device() const;
  /// In elements.
  Shape strides() const;

  /// `a(1, slice(1, -1), _, newaxis, ellipsis)` is a view. With an integer for each axis, or with
  /// an integer or bool array among the indices, it is a copy when read or named, and a write to
  /// `a` when assigned to at once, as in `a(2) = 0` or `a(mask) = 0`. `a(2, ellipsis)` is a view.
  /// A mask beside another index array waits for its count, as does `a(mask) = v` if `v` varies
  /// and was not computed from selections under the same mask.
  template <Index... I>
  Array operator()(const I&... indices) const {
    const std::array<detail::AnyIndex, sizeof...(I)> list{detail::to_index(indices)...};
    return index(list);
  }
  /// The same with each of `indices` as an argument, as Python's `a[tuple(indices)]`.
  template <DynamicIndices R>
  Array operator()(const R& indices) const {
    return index(detail::to_indices(indices));
  }
  template <Index I>
  Array operator[](const I& single) const {
    return (*this)(single);
  }

  /// `a = b` rebinds the name.
  Array& operator=(const Array& other) &;
  Array& operator=(Array&& other) & noexcept;
  /// Fill or rebind? Say `a.assign(0)` or `a = Array(0)`.
  void operator=(Scalar auto) & = delete;
  /// `a(0, _) = b` writes.
  void operator=(const Array& value) &&;

  /// NumPy's `a[...] = value`: broadcasts and converts. A C++ integer must fit the dtype.
  void assign(const Array& value) const&;
  void assign(const Array& value) &&;

#define INGOT_COMPOUND(symbol, op)                \
  Array& operator symbol##=(const Array& other)&; \
  void operator symbol##=(const Array& other)&&;
#include "ingot/operators.def"

  // Found only through an Array operand. `/` is true division; `%` takes the divisor's sign.
#define INGOT_UNARY_OPERATOR(symbol) friend Array operator symbol(const Array& a);
#define INGOT_BINARY_OPERATOR(symbol, op) \
  friend Array operator symbol(const Array& a, const Array& b);
#include "ingot/operators.def"

  /// A view with the axes reversed.
  Array T() const;
  /// One extent may be -1. A view where NumPy's is, else a copy.
  Array reshape(const Shape& shape) const;
  /// Never aliases.
  Array astype(Dtype dtype) const;
  /// The same values in a storage of their own, which takes no memory until it is needed.
  Array copy() const;
  /// This array if it is on `destination` already, else a copy there.
  Array to(Device destination) const;

  /// Starts the work and returns this handle; does not wait.
  Array eval() const;
  /// Whether its work has been started, so that nothing is pending.
  bool is_evaluated() const;

  // These evaluate and wait. `Element` need not be the dtype: values convert as astype does.

  /// The only element.
  template <class Element>
  Element item() const {
    Element element{};
    read_item("item", &element, dtype_of<Element>());
    return element;
  }

  /// In row-major order.
  template <class Element>
  std::vector<Element> to_vector() const {
    constexpr bool is_bool = std::same_as<Element, bool>;
    using Stored = std::vector<std::conditional_t<is_bool, std::uint8_t, Element>>;
    const auto count = static_cast<std::size_t>(size());
    Stored elements =
        detail::host_room("to_vector", shape(), sizeof(Element), [=] { return Stored(count); });
    read_all("to_vector", elements.data(), count, dtype_of<Element>());
    if constexpr (is_bool) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  /// The range must hold exactly size() elements. An error in the data leaves it as it was.
  template <class Range>
  void copy_to(Range&& contiguous) const {
    using Element = std::remove_reference_t<decltype(*std::data(contiguous))>;
    read_healthy(std::data(contiguous), std::size(contiguous), dtype_of<Element>());
  }
  template <class Element>
  void copy_to(std::span<Element> elements) const {
    read_healthy(elements.data(), elements.size(), dtype_of<Element>());
  }

  /// `for (float v : a.values<float>())`: each element is read as it is at that moment.
  template <class Element>
  Values<Element> values() const {
    return Values<Element>(*this);
  }

  /// Evaluates this array and all that reads it, waits, and gives the first element's address on
  /// the array's device. `Element` is the dtype's C++ type, or void for any. The memory never moves
  /// again, and other code may write to it until Ingot next uses the array. Null if it is empty.
  template <class Element>
  Element* data() const {
    if constexpr (std::is_void_v<Element>) {
      return address(dtype());
    } else {
      return static_cast<Element*>(address(dtype_of<std::remove_cv_t<Element>>()));
    }
  }

  /// Of a single element.
  explicit operator bool() const {
    bool element = false;
    read_item("bool", &element, bool_);
    return element;
  }

 private:
  friend struct detail::Access;

  void become_number(Dtype dtype, const void* number);
  void release() noexcept;
  Array index(std::span<const detail::AnyIndex> indices) const;
  void* address(Dtype as) const;
  void read_item(const char* operation, void* element, Dtype as) const;
  void read_all(const char* operation, void* elements, std::size_t count, Dtype as) const;
  void read_healthy(void* elements, std::size_t count, Dtype as) const;

  detail::Handle* handle_ = nullptr;
};

/// An index whose kind is chosen at run time: `std::vector<DynamicIndex>{1, _, newaxis, rows}`.
class DynamicIndex {
 public:
  /// It copies a range of integers. It aliases an Array, and so keeps it alive.
  template <Index I>
  DynamicIndex(const I& index) {
    if constexpr (std::same_as<I, Array>) {
      held_.emplace<Array>(index);
    } else {
      held_.emplace<detail::AnyIndex>(detail::to_index(index));
    }
  }

 private:
  template <Index I>
  friend detail::AnyIndex detail::to_index(const I& index);

  /// It may point into this object.
  detail::AnyIndex borrowed() const;

  std::variant<detail::AnyIndex, Array> held_;
};

}  // namespace ingot
