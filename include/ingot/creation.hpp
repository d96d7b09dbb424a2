// Making arrays: from host data, from one value, and from ranges of numbers.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <type_traits>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

template <class R>
concept Contiguous = requires(const R& range) {
  std::data(range);
  std::size(range);
};

namespace detail {

struct HostElements {
  const void* data;
  std::size_t count;
  Dtype dtype;
};

template <Contiguous R>
HostElements host_elements(const R& range) {
  using Element = std::remove_cvref_t<decltype(*std::data(range))>;
  return {std::data(range), static_cast<std::size_t>(std::size(range)), dtype_of<Element>()};
}

Array from_elements(const HostElements& elements, const Shape& shape, Dtype dtype);
Array from_rows(const std::vector<HostElements>& rows, Dtype dtype);

}  // namespace detail

// ---- Host data is copied before the call returns. It keeps its C++ type, so that array({1, 2})
// is int32, or converts to `dtype` as astype does.

Array array(const Contiguous auto& range, Dtype dtype) {
  return detail::from_elements(detail::host_elements(range), std::size(range), dtype);
}

/// The range is in row-major order. One extent may be -1.
Array array(const Contiguous auto& range, const Shape& shape) {
  const detail::HostElements elements = detail::host_elements(range);
  return detail::from_elements(elements, shape, elements.dtype);
}

Array array(const Contiguous auto& range) { return ingot::array(range, Shape(std::size(range))); }

/// array(), for code that says `using namespace std`.
Array asarray(const Contiguous auto& range) { return ingot::array(range); }

template <class T>
Array array(std::initializer_list<T> elements, Dtype dtype) {
  return detail::from_elements(detail::host_elements(elements), elements.size(), dtype);
}

template <class T>
Array array(std::initializer_list<T> elements) {
  return ingot::array(elements, dtype_of<T>());
}

template <class T>
Array array(std::initializer_list<std::initializer_list<T>> rows, Dtype dtype) {
  std::vector<detail::HostElements> list;
  list.reserve(rows.size());
  for (const auto& row : rows) list.push_back(detail::host_elements(row));
  return detail::from_rows(list, dtype);
}

template <class T>
Array array(std::initializer_list<std::initializer_list<T>> rows) {
  return ingot::array(rows, dtype_of<T>());
}

// ---- The rest take no memory until they are stored.

Array zeros(const Shape& shape, Dtype dtype = float64);
Array ones(const Shape& shape, Dtype dtype = float64);
Array empty(const Shape& shape, Dtype dtype = float64);

/// Outranks std::empty, for code that says `using namespace std`.
template <class T>
requires Integer<T> Array empty(std::initializer_list<T> extents) {
  return ingot::empty(Shape(extents), float64);
}

/// `value` broadcasts to `shape`.
Array full(const Shape& shape, const Array& value);
Array full(const Shape& shape, const Array& value, Dtype dtype);

// These have the shape, the dtype and the device of `a`.
Array zeros_like(const Array& a);
Array ones_like(const Array& a);
Array empty_like(const Array& a);
Array full_like(const Array& a, const Array& value);

// These have its shape and its device.
Array zeros_like(const Array& a, Dtype dtype);
Array ones_like(const Array& a, Dtype dtype);
Array empty_like(const Array& a, Dtype dtype);
Array full_like(const Array& a, const Array& value, Dtype dtype);

/// A C++ number that remembers whether it is an integer.
struct Number {
  template <Scalar T>
  constexpr Number(T number)
      : value(static_cast<long double>(number)), is_integer(!std::is_floating_point_v<T>) {}

  long double value;  ///< Wide enough for every 64-bit integer.
  bool is_integer;
};

/// By default int64 if every argument is an integer, else float64. As in NumPy it steps by the
/// difference of the first two elements, unless that would drift by over 16 epsilons of the largest
/// (one for a 16-bit float).
Array arange(Number stop, std::optional<Dtype> dtype = {});
Array arange(Number start, Number stop, std::optional<Dtype> dtype = {});
Array arange(Number start, Number stop, Number step, std::optional<Dtype> dtype = {});

struct SpacingOptions {
  /// Whether `stop` is the last value, rather than the one that would follow it.
  bool endpoint = true;
  /// By default float64, or complex128 between complex numbers.
  std::optional<Dtype> dtype = {};
};

/// `count` evenly spaced values, by default with `stop` included.
Array linspace(double start, double stop, std::int64_t count, Dtype dtype = float64);
Array linspace(double start, double stop, std::int64_t count, const SpacingOptions& options);
Array linspace(std::complex<double> start, std::complex<double> stop, std::int64_t count,
               const SpacingOptions& options = {});

/// Ten to the power of linspace().
Array logspace(double start, double stop, std::int64_t count, Dtype dtype = float64);
Array logspace(double start, double stop, std::int64_t count, const SpacingOptions& options);

Array eye(std::int64_t n, Dtype dtype = float64);

/// Ones on the diagonal `k` places above the main one.
Array eye(std::int64_t rows, std::int64_t columns, std::int64_t k = 0, Dtype dtype = float64);

/// The axes that meshgrid() lays its vectors along.
enum class Indexing {
  xy,  ///< The first runs along axis 1 and the second along axis 0.
  ij,  ///< Each runs along the axis of its own number.
};

/// A grid for each vector, which repeats it along the other axes.
std::vector<Array> meshgrid(const std::vector<Array>& vectors, Indexing indexing = Indexing::xy);

}  // namespace ingot
