// The host loops, over `std::optional<T>`: a masked element is `std::nullopt`. A callback's result
// may be a number or an optional one. `<ingot/ma.hpp>` includes this header.
#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <optional>
#include <type_traits>
#include <vector>

#include "ingot/host_loops.hpp"
#include "ingot/ma_array.hpp"

namespace ingot {
namespace detail {

/// Whether every element of `dtype` comes back unchanged from `through`.
bool survives_conversion(Dtype dtype, Dtype through);

/// `values` under a mask of host bytes, in row-major order.
ma::MaskedArray with_host_mask(const Array& values, const std::vector<std::uint8_t>& is_masked);

/// Reads elements at indices that never fall, each as it is at that moment.
template <class T>
class ElementReader {
 public:
  ElementReader(const char* operation, const Array& a, std::optional<Dtype> results = {})
      : cursor_(operation, a, dtype_of<T>(), results) {}

  T read(std::int64_t index) {
    if (run_.lacks(index)) run_ = cursor_.load(index);
    return run_.at<T>(index);
  }

  Cursor& cursor() { return cursor_; }

 protected:
  Cursor cursor_;
  Run run_;
};

/// Each read() is followed by a store() or a keep() at the same index.
template <class T, class Result>
class ElementRewriter : public ElementReader<T> {
 public:
  ElementRewriter(const char* operation, const Array& a)
      : ElementReader<T>(operation, a, dtype_of<Result>()),
        can_write_back_(survives_conversion(a.dtype(), dtype_of<T>()) &&
                        survives_conversion(a.dtype(), dtype_of<Result>())) {}

  void store(std::int64_t index, Result result) {
    static_cast<Result*>(this->run_.results)[index - this->run_.first] = result;
    this->cursor_.finished = index + 1;
  }

  /// Leaves the element as it is. Storing it again, where that is the same, keeps the run going.
  void keep(std::int64_t index) {
    if constexpr (std::is_constructible_v<Result, T>) {
      if (can_write_back_ && !this->run_.lacks(index)) {
        return store(index, static_cast<Result>(this->run_.template at<T>(index)));
      }
    }
    // That counts as a write, so the cursor reads again, and reads less ahead while they recur.
    store_finished();
  }

  void store_finished() { this->cursor_.store_finished(); }

 private:
  bool can_write_back_;
};

/// It writes nothing until a flag changes, so a loop that masks nothing stores no mask. A flag is
/// stored after its value, so that no failure between them unmasks an old one.
class MaskRewriter {
 public:
  MaskRewriter(const char* operation, Array mask, Cursor& values)
      : operation_(operation), mask_(std::move(mask)), values_(values), reader_(operation, mask_) {}

  bool read(std::int64_t index) { return writer_ ? writer_->read(index) : reader_.read(index); }

  void store(std::int64_t index, bool is_masked) {
    if (!writer_) {
      if (reader_.read(index) == is_masked) return;
      writer_.emplace(operation_, mask_).cursor().follow(values_);
      writer_->read(index);
    }
    writer_->store(index, is_masked);
  }

  void store_finished() {
    if (writer_) writer_->store_finished();
  }

 private:
  const char* operation_;
  Array mask_;
  Cursor& values_;
  ElementReader<bool> reader_;
  std::optional<ElementRewriter<bool, bool>> writer_;
};

template <class T>
std::optional<T> unless_masked(T value, bool is_masked) {
  return is_masked ? std::nullopt : std::optional(value);
}

/// Turns a callback of an optional into one of a value. Each call moves on by one in the mask.
template <class T, class Function>
auto beside_mask(ElementReader<bool>& mask, Function& function) {
  return [&mask, &function, index = std::int64_t{0}](T value) mutable {
    return function(unless_masked(value, mask.read(index++)));
  };
}

/// The number in a callback's result.
template <class T, class Function>
using NumberOf = Carrier<typename decltype(std::optional(
    std::declval<std::invoke_result_t<Function&, std::optional<T>>>()))::value_type>;

template <class T, class Function>
[[gnu::always_inline]] inline void visit_masked(const char* operation, const ma::MaskedArray& m,
                                                Function&& function) {
  evaluate_for_host(m);
  ElementReader<bool> mask(operation, m.mask());
  visit_each<T>(operation, m.data(), beside_mask<T>(mask, function));
}

template <class T, class Function>
ma::MaskedArray map_masked(const char* operation, const ma::MaskedArray& m, Function&& function) {
  using Result = NumberOf<T, Function>;
  std::vector<std::uint8_t> is_masked;
  host_room(operation, m.shape(), 1,
            [&] { is_masked.reserve(static_cast<std::size_t>(m.size())); });
  const auto separate = [&](std::optional<T> element) {
    const std::optional<Result> result = function(std::move(element));
    is_masked.push_back(!result);
    return result.value_or(Result{});
  };
  evaluate_for_host(m);
  ElementReader<bool> mask(operation, m.mask());
  const Array values = map_each<T>(operation, m.data(), beside_mask<T>(mask, separate));
  return with_host_mask(values, is_masked);
}

template <class T, class Function>
void replace_masked(const char* operation, const ma::MaskedArray& m, Function&& function) {
  using Result = NumberOf<T, Function>;
  evaluate_for_host(m);
  ElementRewriter<T, Result> values(operation, m.data());
  MaskRewriter mask(operation, m.mask(), values.cursor());
  const auto store_finished = [&] {
    values.store_finished();
    mask.store_finished();
  };
  try {
    for (std::int64_t index = 0, size = m.size(); index < size; ++index) {
      const T value = values.read(index);
      const std::optional<Result> result = function(unless_masked(value, mask.read(index)));
      mask.store(index, !result);
      result ? values.store(index, *result) : values.keep(index);
    }
  } catch (...) {
    store_finished();
    throw;
  }
  store_finished();
}

}  // namespace detail

namespace ma {

template <class T>
[[gnu::always_inline]] inline void for_each(const MaskedArray& m,
                                            std::invocable<std::optional<T>> auto function) {
  detail::visit_masked<T>("for_each", m, function);
}

template <class T>
[[gnu::always_inline]] inline void for_each_indexed(
    const MaskedArray& m, std::invocable<std::optional<T>, Position> auto function) {
  detail::visit_masked<T>("for_each_indexed", m,
                          detail::Odometer(m.shape()).feed<std::optional<T>>(function));
}

template <class T>
MaskedArray map_values(const MaskedArray& m, std::invocable<std::optional<T>> auto function) {
  return detail::map_masked<T>("map_values", m, function);
}

template <class T>
MaskedArray map_indexed(const MaskedArray& m,
                        std::invocable<std::optional<T>, Position> auto function) {
  return detail::map_masked<T>("map_indexed", m,
                               detail::Odometer(m.shape()).feed<std::optional<T>>(function));
}

/// A number unmasks its element. An empty optional masks it, and leaves its value alone.
template <class T>
void map_inplace(const MaskedArray& m, std::invocable<std::optional<T>> auto function) {
  detail::replace_masked<T>("map_inplace", m, function);
}

template <class T>
void map_inplace_indexed(const MaskedArray& m,
                         std::invocable<std::optional<T>, Position> auto function) {
  detail::replace_masked<T>("map_inplace_indexed", m,
                            detail::Odometer(m.shape()).feed<std::optional<T>>(function));
}

/// The input range that MaskedArray::values() gives.
template <class T>
class MaskedValues {
 public:
  /// It reads its element when it is dereferenced, and may outlive the range.
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = std::optional<T>;
    using difference_type = std::int64_t;
    using pointer = void;
    using reference = std::optional<T>;

    Iterator() = default;

    std::optional<T> operator*() const { return detail::unless_masked(*value_, *is_masked_); }
    Iterator& operator++() {
      ++value_;
      ++is_masked_;
      return *this;
    }
    Iterator operator++(int) { return {value_++, is_masked_++}; }
    bool operator==(const Iterator& other) const { return value_ == other.value_; }

   private:
    friend MaskedValues;

    Iterator(typename Values<T>::Iterator value, Values<bool>::Iterator is_masked)
        : value_(std::move(value)), is_masked_(std::move(is_masked)) {}

    typename Values<T>::Iterator value_;
    Values<bool>::Iterator is_masked_;
  };

  explicit MaskedValues(MaskedArray m) : array_(std::move(m)) {}

  Iterator begin() const {
    detail::evaluate_for_host(array_);
    return {array_.data().values<T>().begin(), array_.mask().values<bool>().begin()};
  }
  Iterator end() const {
    return {array_.data().values<T>().end(), array_.mask().values<bool>().end()};
  }

 private:
  MaskedArray array_;
};

}  // namespace ma
}  // namespace ingot
