// The primitives that all of src/ops is composed from. Each records graph nodes and returns a
// handle. Callers check shapes and dtypes first; `operation` names the caller in the errors that
// remain. Results are fresh row-major arrays, unless they are said to be views.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "core/convert.hpp"
#include "core/data_error.hpp"
#include "graph/kinds.hpp"
#include "graph/layout.hpp"
#include "graph/operation.hpp"
#include "graph/user_function.hpp"
#include "ingot/array.hpp"

namespace ingot::record {

// ---- Facts about a handle

/// Whether `a` is a C++ number that has not been written to. Its dtype is then bool, int64, uint64
/// (only above int64's range), float32, float64, complex64 or complex128, and it takes the device
/// of whatever it meets.
bool is_weak(const Array& a);

/// The value of a weak array.
Constant weak_value(const Array& a);

/// The value of an array of one element, if the host has it with no evaluation.
std::optional<Constant> known_number(const Array& a);

/// Where the elements lie in the sequence that `a` views. For a selection that sequence is its list
/// of positions, so strided views compose on every array alike.
const graph::Layout& layout(const Array& a);

/// Whether `a` is, or views, the result of select().
bool is_selection(const Array& a);

/// Whether `a` is a bool view of bytes that need not be 0 or 1.
bool shows_bytes_as_bools(const Array& a);

// ---- Sources

/// 0, 1, 2, ... as int64, in row-major order.
Array iota(const Shape& shape, Device device);

Array filled(const Shape& shape, const Constant& value, Device device);

Array uninitialized(const Shape& shape, Dtype dtype, Device device);

/// Copies row-major host elements before it returns.
Array from_host(const void* elements, const Shape& shape, Dtype dtype, Device device);

// ---- Computation

struct Operand {
  const Array& array;
  /// It is cast to this first. A weak integer that an integer dtype cannot hold is a ValueError.
  Dtype dtype;
};

/// `op` over operands that broadcast to `shape`. Operands on different devices are a DeviceError.
Array map(std::string_view operation, graph::Op op, std::span<const Operand> operands,
          const Shape& shape, Dtype result);
inline Array map(std::string_view operation, graph::Op op, std::initializer_list<Operand> operands,
                 const Shape& shape, Dtype result) {
  return map(operation, op, std::span(operands), shape, result);
}

/// The same for a user's elementwise function.
Array map(const graph::UserFunctionRef& function, std::span<const Operand> operands,
          const Shape& shape);

/// The usual case of map(), which is most of the cost of small programs: `op` as its row of the
/// table defines it, if nothing is to be promoted but numbers, one operand has the result's shape,
/// and no subscript is to be read.
std::optional<Array> map_if_alike(graph::Op op, const Array& x);
std::optional<Array> map_if_alike(graph::Op op, const Array& a, const Array& b);

/// A copy of `a` as `dtype`, broadcast to `shape`; never weak. It costs nothing until it is stored.
/// A weak `a` lands on `device` if one is given, and is range-checked as an Operand is.
Array copy(std::string_view operation, const Array& a, const Shape& shape, Dtype dtype,
           std::optional<Device> device = {});

/// Reduces the `axes` of `a`, none of them empty, in the dtype of `a`, which is not 16-bit floating
/// for a sum or product. `shape` holds as many elements as the other axes.
Array reduce(graph::Reducer reducer, const Array& a, AxisMask axes, const Shape& shape);

/// The same for a user's reduction, whose `T` is the dtype of `a`.
Array reduce(const graph::UserFunctionRef& function, const Array& a, AxisMask axes,
             const Shape& shape);

/// Element i along `axis`, for i below `extent`, is element i + shift of `a`, or what `boundary`
/// puts there. That axis of `a` is not empty.
Array extend(const Array& a, int axis, int64_t extent, int64_t shift, graph::Boundary boundary);

/// From 2 to graph::most_inputs parts of one dtype and device, none of them empty or weak.
Array join(std::span<const Array> parts, int axis);

/// `positions + stride * indices`, broadcast to `shape`, where `indices` has any integer dtype and
/// counts from `extent` (at least 1) if negative. An index out of range raises `error`, and
/// every access through it is skipped.
Array offset(std::string_view operation, const Array& positions, const Array& indices,
             int64_t extent, int64_t stride, const Shape& shape, DataError error);

/// The elements of `a` at row-major `positions`, which are int64 and in range unless offset() made
/// them. Positions built from iota(), views, extend() and offset() cost only index arithmetic.
Array gather(std::string_view operation, const Array& a, const Array& positions,
             graph::Gather purpose = graph::Gather::elements);

/// `old`, with `values` put at its row-major `positions` as `combine` says. The values have its
/// dtype, and an element for each position or just one.
Array scatter(const Array& old, const Array& values, const Array& positions,
              graph::Combine combine);

/// For each of the `positions`, which are below `extent`, the index of the last that equals it.
Array last_writers(const Array& positions, int64_t extent);

// ---- Views, which share the storage of `a`

/// `layout` is over the same sequence as layout(a).
Array view(const Array& a, const graph::Layout& layout, bool read_only = false);

/// The same bytes as `dtype`. `layout` counts elements of `dtype`. A selection's items never grow.
Array reinterpret(const Array& a, Dtype dtype, const graph::Layout& layout);

/// What gather() reads, as a write-through view. `may_repeat` unless the positions are known to
/// differ.
Array select(std::string_view operation, const Array& a, const Array& positions, bool may_repeat);

/// `selection`, fresh from select(), which reads as `fill` and ignores writes where `is_outside`.
/// Those two broadcast to it, and `fill` has its dtype.
Array with_border(const Array& selection, const Array& is_outside, const Array& fill);

/// The elements of `target`, for a write to it that computes each from its own old value. That
/// write skips the bad positions of a selection, so they spoil nothing.
Array old_values(const Array& target);

/// Where `a` lies outside its parent, if it is or views the result of with_border().
std::optional<Array> outside_of(const Array& a);

// ---- Advanced indexing, whose result is a copy when read and a reference when assigned to

class Subscript {
 public:
  virtual ~Subscript() = default;
  /// The selected elements, as the parent held them when it was indexed. It may wait for the
  /// device.
  virtual Array read() = 0;
  /// An array that those elements come from. It does not wait.
  virtual const Array& source() const = 0;
};

/// An array that calls `subscript->read()` once, when its shape or its elements are first needed,
/// then drops the subscript and is that result.
Array deferred(std::shared_ptr<Subscript> subscript, Dtype dtype, Device device);

/// The subscript of a deferred array that has not been read, else null.
std::shared_ptr<Subscript> unread_subscript_of(const Array& a);
/// The same, if it has no other handle.
std::shared_ptr<Subscript> subscript_of(const Array& a);

// ---- FastMath

/// Sets whether the nodes that this thread records may be approximate; returns the old setting.
bool exchange_fast_math(bool enabled);

}  // namespace ingot::record
