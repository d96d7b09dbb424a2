// Loops over an array's elements on the host, in row-major order.
//
// Each element is read as it is at that moment, whatever the callback did before, and converts to
// `T` as astype does.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "ingot/array.hpp"

namespace ingot {

/// An element's index along each axis. It is valid until the callback returns.
using Position = std::span<const std::int64_t>;

namespace detail {

constexpr bool rarely(bool condition) {
  return __builtin_expect_with_probability(static_cast<long>(condition), 1, 1e-4) != 0;
}

/// Host copies of the elements from `first` to `end`, good until the array is next written to.
struct Run {
  /// For an index that is not below `first`.
  bool lacks(std::int64_t index) const {
    return rarely(index >= end) || rarely(*writes != writes_seen);
  }

  template <class T>
  T at(std::int64_t index) const {
    return static_cast<const T*>(elements)[index - first];
  }

  std::int64_t first = 0;
  std::int64_t end = 0;
  const void* elements = nullptr;
  /// Room for as many results, if the cursor stores any.
  void* results = nullptr;
  const std::uint64_t* writes = nullptr;
  std::uint64_t writes_seen = 0;
};

/// Brings an array to the host a run at a time, and takes results back.
class Cursor {
 public:
  Cursor(const char* operation, const Array& a, Dtype elements, std::optional<Dtype> results = {});
  Cursor(Cursor&&) = delete;
  ~Cursor();

  /// Stores the finished results, and gives a run of at least one element that starts at `index`.
  Run load(std::int64_t index) {
    const Run run = try_load(index);
    if (rarely(run.elements == nullptr)) rethrow();
    return run;
  }
  void store_finished();
  /// From now on no result of this cursor is stored before the finished ones of `leader`, which
  /// outlives it.
  void follow(Cursor& leader);

  /// The results of the current run are ready up to this index.
  std::int64_t finished = 0;

 private:
  class State;

  // g++ keeps a floating-point variable in a register only across calls that are rare and cannot
  // throw. A loop that sums would otherwise take three times as long.
  Run try_load(std::int64_t index) noexcept;
  [[noreturn]] void rethrow();

  std::unique_ptr<State> state_;
};

/// An array of host elements, with the shape and device of `model`.
Array from_results(const char* operation, const void* elements, Dtype dtype, const Array& model);

template <class T, class Function>
using ResultOf = Carrier<std::remove_cvref_t<std::invoke_result_t<Function&, T>>>;

/// Inlined, so that what the callback captures can stay in registers.
template <class T, class Function>
[[gnu::always_inline]] inline void visit_each(const char* operation, const Array& a,
                                              Function&& function) {
  Cursor cursor(operation, a, dtype_of<T>());
  Run run;
  for (std::int64_t index = 0, size = a.size(); index < size; ++index) {
    if (run.lacks(index)) run = cursor.load(index);
    function(run.at<T>(index));
  }
}

template <class T, class Function>
Array map_each(const char* operation, const Array& a, Function&& function) {
  using Result = ResultOf<T, Function>;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the callback may rebind `a`.
  const Array model = a;
  const auto size = static_cast<std::size_t>(model.size());
  const auto results = host_room(operation, model.shape(), sizeof(Result), [=] {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::vector<bool> has no data().
    return std::make_unique_for_overwrite<Result[]>(size);
  });
  Result* next = results.get();
  visit_each<T>(operation, model,
                [&](T value) { *next++ = static_cast<Result>(function(T(value))); });
  return from_results(operation, results.get(), dtype_of<Result>(), model);
}

template <class T, class Function>
void replace_each(const char* operation, const Array& a, Function&& function) {
  using Result = ResultOf<T, Function>;
  Cursor cursor(operation, a, dtype_of<T>(), dtype_of<Result>());
  try {
    Run run;
    for (std::int64_t index = 0, size = a.size(); index < size; cursor.finished = ++index) {
      if (run.lacks(index)) run = cursor.load(index);
      static_cast<Result*>(run.results)[index - run.first] =
          static_cast<Result>(function(run.at<T>(index)));
    }
  } catch (...) {
    cursor.store_finished();
    throw;
  }
  cursor.store_finished();
}

/// Counts through the positions of a shape.
class Odometer {
 public:
  explicit Odometer(const Shape& shape) : shape_(shape) {
    if (shape.size() > 0) position_[shape.size() - 1] = -1;
  }

  /// Turns a callback of a value and a position into one of a value. Each call moves on by one.
  template <class T, class Function>
  auto feed(Function& function) {
    return [this, &function](T value) { return function(T(value), next()); };
  }

 private:
  Position next() {
    for (std::size_t axis = shape_.size(); axis-- > 0;) {
      if (!rarely(++position_[axis] == shape_.begin()[axis])) break;
      position_[axis] = 0;
    }
    return {position_.data(), shape_.size()};
  }

  Shape shape_;
  std::array<std::int64_t, Shape::max_dimensions> position_{};
};

}  // namespace detail

/// Calls `function` with each element, converted to `T` as astype does.
template <class T>
[[gnu::always_inline]] inline void for_each(const Array& a, std::invocable<T> auto function) {
  detail::visit_each<T>("for_each", a, function);
}

/// As for_each(), with the position too.
template <class T>
[[gnu::always_inline]] inline void for_each_indexed(const Array& a,
                                                    std::invocable<T, Position> auto function) {
  detail::visit_each<T>("for_each_indexed", a, detail::Odometer(a.shape()).feed<T>(function));
}

/// A new array of the callback's results, whose C++ type gives the dtype.
template <class T>
Array map_values(const Array& a, std::invocable<T> auto function) {
  return detail::map_each<T>("map_values", a, function);
}

/// As map_values(), with the position too.
template <class T>
Array map_indexed(const Array& a, std::invocable<T, Position> auto function) {
  return detail::map_each<T>("map_indexed", a, detail::Odometer(a.shape()).feed<T>(function));
}

/// Stores each result, converted as astype does, before the next element is read. If the callback
/// throws, the earlier results stay stored. After an OutOfMemory the callback may have seen more
/// elements than were stored. A view that may repeat elements goes one at a time.
template <class T>
void map_inplace(const Array& a, std::invocable<T> auto function) {
  detail::replace_each<T>("map_inplace", a, function);
}

/// As map_inplace(), with the position too.
template <class T>
void map_inplace_indexed(const Array& a, std::invocable<T, Position> auto function) {
  detail::replace_each<T>("map_inplace_indexed", a, detail::Odometer(a.shape()).feed<T>(function));
}

/// The input range that Array::values() gives.
template <class T>
class Values {
 public:
  /// It reads its element when it is dereferenced, and may outlive the range.
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::int64_t;
    using pointer = void;
    using reference = T;

    Iterator() = default;

    T operator*() const {
      detail::Run& run = reading_->run;
      if (detail::rarely(index_ < run.first) || run.lacks(index_)) {
        run = {};  // A load that throws leaves no run behind.
        run = reading_->cursor.load(index_);
      }
      return run.at<T>(index_);
    }
    Iterator& operator++() {
      ++index_;
      return *this;
    }
    Iterator operator++(int) { return {reading_, index_++}; }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }

   private:
    friend Values;

    struct Reading {
      explicit Reading(const Array& a) : cursor("values", a, dtype_of<T>()) {}

      detail::Cursor cursor;
      detail::Run run;
    };

    Iterator(std::shared_ptr<Reading> reading, std::int64_t index)
        : reading_(std::move(reading)), index_(index) {}

    std::shared_ptr<Reading> reading_;
    std::int64_t index_ = 0;
  };

  explicit Values(Array a) : array_(std::move(a)) {}

  Iterator begin() const { return {std::make_shared<typename Iterator::Reading>(array_), 0}; }
  Iterator end() const { return {nullptr, array_.size()}; }

 private:
  Array array_;
};

}  // namespace ingot
