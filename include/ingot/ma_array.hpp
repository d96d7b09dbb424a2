// MaskedArray: values, and a mask that is true where one is missing. `<ingot/ma.hpp>` includes it.
#pragma once

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/io.hpp"

namespace ingot {

namespace ma {
class MaskedArray;

template <class T>
class MaskedValues;
}  // namespace ma

namespace detail {

struct MaskedAccess;

/// Comes before each host read. Evaluated apart, the values and the mask would repeat the work that
/// they share, and each would throw for a write that skipped a place.
void evaluate_for_host(const ma::MaskedArray& m);

using MaskedIndex = std::variant<AnyIndex, const ma::MaskedArray*>;

template <class I>
MaskedIndex to_masked_index(const I& index) {
  if constexpr (Index<I>) {
    return to_index(index);
  } else {
    return &index;
  }
}

}  // namespace detail

namespace ma {

/// A missing number of any dtype: `m(0) = ma::masked`, `ma::where(m < 0, ma::masked, m)`.
struct Masked {};
inline constexpr Masked masked{};

template <class T>
concept MaskedOrIndex = std::same_as<T, MaskedArray> || Index<T>;

/// Copying one aliases its values and its mask. It never converts to an Array: say filled(),
/// compressed() or data(). Members without a remark are those of Array.
class MaskedArray {
 public:
  MaskedArray() = default;
  MaskedArray(const MaskedArray& other) noexcept = default;
  MaskedArray(MaskedArray&& other) noexcept = default;
  ~MaskedArray() = default;

  /// Shares `values`, and masks nothing.
  MaskedArray(Array values);
  template <Scalar T>
  MaskedArray(T number) : MaskedArray(Array(number)) {}
  template <class T>
  MaskedArray(std::complex<T> number) : MaskedArray(Array(number)) {}
  MaskedArray(Masked missing);
  MaskedArray(std::initializer_list<Int>) = delete;

  const Shape& shape() const& { return data_.shape(); }
  Shape shape() const&& { return data_.shape(); }
  std::int64_t shape(int axis) const& { return data_.shape(axis); }
  int ndim() const { return data_.ndim(); }
  std::int64_t size() const { return data_.size(); }
  Dtype dtype() const { return data_.dtype(); }
  Device device() const { return data_.device(); }

  /// A view of the values. In a computed result, those under the mask are unspecified.
  Array data() const { return data_; }
  /// A bool view of the mask, with this array's shape. Writing to it masks and unmasks.
  Array mask() const;
  /// A copy with `value`, which broadcasts and converts, in place of the masked elements.
  Array filled(const Array& value) const;
  /// The unmasked elements in row-major order. It waits for their count.
  Array compressed() const;
  /// How many elements are not masked, as int64.
  Array count(const Axes& axes = _) const;
  /// Frees the mask if nothing that shares it is masked. It waits to find out.
  void shrink_mask() const;

  /// A masked integer index gives a masked element that ignores writes. A masked bool is false.
  template <MaskedOrIndex... I>
  MaskedArray operator()(const I&... indices) const {
    const std::array<detail::MaskedIndex, sizeof...(I)> list{detail::to_masked_index(indices)...};
    return index(list);
  }
  template <DynamicIndices R>
  MaskedArray operator()(const R& indices) const {
    return index(detail::to_indices<detail::MaskedIndex>(indices));
  }
  template <MaskedOrIndex I>
  MaskedArray operator[](const I& single) const {
    return (*this)(single);
  }

  MaskedArray& operator=(const MaskedArray& other) & = default;
  MaskedArray& operator=(MaskedArray&& other) & noexcept = default;
  void operator=(Scalar auto) & = delete;
  /// Mask or rebind? Say `m.assign(ma::masked)`.
  void operator=(Masked) & = delete;
  void operator=(const MaskedArray& value) &&;

  /// Stores the values and the mask of `value`. `ma::masked` masks, and leaves the values alone.
  void assign(const MaskedArray& value) const&;
  void assign(const MaskedArray& value) &&;

  /// In these, an element that ends up masked keeps its value.
#define INGOT_COMPOUND(symbol, op)                            \
  MaskedArray& operator symbol##=(const MaskedArray& other)&; \
  void operator symbol##=(const MaskedArray& other)&&;
#include "ingot/operators.def"

  // Found only through a MaskedArray operand. `/` and `%` mask as floor_divide() does.
#define INGOT_UNARY_OPERATOR(symbol) friend MaskedArray operator symbol(const MaskedArray& a);
#define INGOT_BINARY_OPERATOR(symbol, op) \
  friend MaskedArray operator symbol(const MaskedArray& a, const MaskedArray& b);
#include "ingot/operators.def"

  MaskedArray T() const;
  MaskedArray reshape(const Shape& shape) const;
  MaskedArray astype(Dtype dtype) const;
  MaskedArray copy() const;
  MaskedArray to(Device destination) const;
  MaskedArray eval() const;

  // These evaluate and wait. A masked element is `std::nullopt`.

  template <class Element>
  std::optional<Element> item() const {
    detail::evaluate_for_host(*this);
    const auto element = data_.item<Element>();
    return mask().item<bool>() ? std::nullopt : std::optional(element);
  }

  template <class Element>
  std::vector<std::optional<Element>> to_vector() const {
    using Elements = std::vector<std::optional<Element>>;
    detail::evaluate_for_host(*this);
    const std::vector<Element> all = data_.to_vector<Element>();
    const std::vector<bool> is_masked = mask().to_vector<bool>();
    Elements elements = detail::host_room("to_vector", shape(), sizeof(std::optional<Element>),
                                          [&] { return Elements(all.size()); });
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (!is_masked[at]) elements[at] = all[at];
    }
    return elements;
  }

  /// `for (std::optional<float> v : m.values<float>())`
  template <class Element>
  MaskedValues<Element> values() const {
    return MaskedValues<Element>(*this);
  }

  /// Of a single element. A masked one is false.
  explicit operator bool() const;

 private:
  friend struct detail::MaskedAccess;

  MaskedArray index(std::span<const detail::MaskedIndex> indices) const;

  Array data_;
  /// Every view of `data_` comes with the same view of it. Until something is masked it is a
  /// constant, which takes no memory and which no operation reads.
  Array mask_;
};

/// As NumPy's `str(m)`, with `--` for a masked element. With none to show, as to_string(m.data()).
/// Otherwise `precision` and `suppress` have no effect, as in NumPy.
std::string to_string(const MaskedArray& m, const PrintOptions& options = {});
std::ostream& operator<<(std::ostream& stream, const MaskedArray& m);

}  // namespace ma
}  // namespace ingot
