// The eager model's arrays. Each lists the address of every element, and every operation runs at
// once, in plain loops. Unless it is a host loop, one that throws Refused has changed nothing.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "random_programs/eager/numbers.hpp"

namespace eager {

using Integers = std::vector<int64_t>;
using Numbers = std::vector<Number>;

/// Larger arrays are refused, to keep the model quick.
inline constexpr int64_t most_elements = 300'000;
inline constexpr int most_axes = 4;

struct Memory {
  /// The array's own bytes, then the fill values of its windows, which ignore writes.
  std::vector<std::byte> bytes;
  int64_t own_bytes = 0;
  // Never both, since the bits of a NaN are left open.
  bool has_held_nan = false;
  bool is_bitcast = false;
  /// It changes with every write, even of no elements.
  int64_t writes = 0;
};

struct Element {
  int64_t address = 0;
  /// What strides count, in bytes: the address, or for a selection the place in its list.
  int64_t place = 0;
};

struct Tensor {
  std::shared_ptr<Memory> memory;
  Type type;
  Integers shape;
  /// In row-major order.
  std::vector<Element> elements;
  bool is_read_only = false;
  bool is_selection = false;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return std::ssize(elements); }
  Number at(int64_t index) const;
  Numbers numbers() const;
  Tensor copy() const;
  /// The last value for an element stays.
  void assign(const Tensor& value) const;
};

int64_t product(const Integers& shape);
bool broadcasts_to(const Integers& shape, const Integers& target);
Integers broadcast_shapes(Integers first, Integers second);
Tensor make_tensor(const Integers& shape, Type type, const Numbers& numbers);

/// A C++ number beside an array of `type`.
Tensor weak_number(double number, Type type);

// ---- Views

/// Element `first`, then `count - 1` more, `step` apart.
struct Range {
  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;
};

/// Changes the coordinates of a result's element into those of its source.
using CoordinateMap = std::function<void(Integers&)>;

Tensor rearranged(const Tensor& a, const Integers& shape, const CoordinateMap& to_source);
Tensor sliced(const Tensor& a, const std::vector<Range>& ranges);
Tensor indexed(const Tensor& a, int axis, int64_t index);
Tensor element(const Tensor& a, const Integers& coordinates);
Tensor transpose(const Tensor& a, const Integers& axes);
Tensor reshape(const Tensor& a, const Integers& shape);
Tensor broadcast_to(const Tensor& a, const Integers& shape);
Tensor flip(const Tensor& a, int axis);
Tensor diagonal(const Tensor& a, int64_t offset, int first, int second);
Tensor sliding_window_view(const Tensor& a, const Integers& window);
Tensor real(const Tensor& a);
Tensor imag(const Tensor& a);
Tensor bitcast(const Tensor& a, Type type);

// ---- Lasting selections

using Subscript = std::vector<std::variant<Range, Tensor>>;

/// NumPy's advanced indexing.
Tensor subscripted(const Tensor& a, const Subscript& subscript);
Tensor view_take(const Tensor& a, const Tensor& indices, int axis);
Tensor view_select(const Tensor& a, const Tensor& mask);
Tensor view_tile(const Tensor& a, const Integers& counts);
Tensor view_roll(const Tensor& a, const Integers& shifts);
/// `fill` has the type of `a`, and is no NaN.
Tensor view_window(const Tensor& a, const Integers& start, const Integers& shape,
                   const Tensor& fill);
Tensor view_shift(const Tensor& a, const Integers& shifts, const Tensor& fill);

// ---- Copies

enum class Edge { constant, edge, wrap, reflect, symmetric };
using Widths = std::vector<std::pair<int64_t, int64_t>>;

Tensor roll(const Tensor& a, int64_t shift, int axis);
Tensor tile(const Tensor& a, const Integers& counts);
Tensor repeat(const Tensor& a, int64_t count, int axis);
Tensor take(const Tensor& a, const Tensor& indices, int axis);
Tensor take_along_axis(const Tensor& a, const Tensor& indices, int axis);
/// The constant is 1.
Tensor padded(const Tensor& a, const Widths& widths, Edge edge);
Tensor concatenate(const std::vector<Tensor>& parts, int axis);
Tensor tril(const Tensor& a, int64_t k);
Tensor flatnonzero(const Tensor& a);

// ---- Arithmetic

enum class Reduction {
  sum,
  prod,
  min,
  max,
  argmin,
  argmax,
  any,
  all,
  count_nonzero,
  kahan_sum,
  nanmin,
  nanmax
};

Tensor astype(const Tensor& a, Type type);
Tensor apply(Unary operation, const Tensor& a);
Tensor apply(Binary operation, const Tensor& a, const Tensor& b);
Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);
Tensor make_complex(const Tensor& real, const Tensor& imag);
Integers reduced_shape(const Integers& shape, const Integers& axes, bool keepdims);
/// The elements that go into each result of a reduction over `axes`.
std::vector<Numbers> rows_of(const Tensor& a, const Integers& axes);
/// A float sum that might round in some order is refused, here and in add_at.
Tensor reduce(Reduction reduction, const Tensor& a, const Integers& axes, bool keepdims);

Tensor cumsum(const Tensor& a, int axis);

/// A compound assignment.
void update(Binary operation, const Tensor& target, const Tensor& other);
void add_at(const Tensor& target, const Tensor& indices, const Tensor& values);

// ---- Host loops over doubles

void visit(const Tensor& a, const std::function<void(double)>& function);
void replace(const Tensor& a, const std::function<double(double)>& function);

}  // namespace eager
