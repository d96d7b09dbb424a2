// Functions on Arrays with the model's signatures, so that one generic lambda runs on either, and
// the C++ that a user would write for their arguments.
#pragma once

#include <ingot/ingot.hpp>

#include <string>

#include "random_programs/eager/tensor.hpp"

namespace ingot::random_programs {

using eager::Binary;
using eager::Integers;
using eager::Numbers;
using eager::Range;
using eager::Reduction;
using eager::Tensor;
using eager::Type;
using eager::Unary;

Dtype dtype_for(Type type);
Type type_for(Dtype dtype);
Slice slice_for(const Range& range);

/// Waits for the elements, which arrive with no rounding.
Numbers numbers_of(const Array& a);
inline Numbers numbers_of(const Tensor& a) { return a.numbers(); }
eager::Number item_of(const Array& a);
inline eager::Number item_of(const Tensor& a) { return a.at(0); }

/// A C++ number of the kind of `beside`.
Array number(double value, const Array& beside);
inline Tensor number(double value, const Tensor& beside) {
  return eager::weak_number(value, beside.type);
}

using ArraySubscript = std::vector<std::variant<Range, Array>>;

Array subscripted(const Array& a, const ArraySubscript& subscript);
Array sliced(const Array& a, const std::vector<Range>& ranges);
Array indexed(const Array& a, int axis, int64_t index);
/// A temporary, to be read or written to at once.
Array element(const Array& a, const Integers& coordinates);
/// The same, to be given a name.
inline Array named_element(const Array& a, const Integers& at) { return element(a, at); }
inline Tensor named_element(const Tensor& a, const Integers& at) { return element(a, at).copy(); }
Array padded(const Array& a, const eager::Widths& widths, eager::Edge edge);

inline Array astype(const Array& a, Type type) { return a.astype(dtype_for(type)); }
inline Array bitcast(const Array& a, Type type) { return ingot::bitcast(a, dtype_for(type)); }
inline Array view_select(const Array& a, const Array& mask) { return view::select(a, mask); }
inline Array view_tile(const Array& a, const Integers& counts) { return view::tile(a, counts); }
inline Array view_roll(const Array& a, const Integers& shifts) { return view::roll(a, shifts); }
inline Array view_take(const Array& a, const Array& indices, int axis) {
  return view::take(a, indices, axis);
}
inline Array view_shift(const Array& a, const Integers& shifts, const Array& fill) {
  return view::shift(a, shifts, fill);
}
inline Array view_window(const Array& a, const Integers& start, const Integers& shape,
                         const Array& fill) {
  return view::window(a, start, shape, fill);
}

Array apply(Unary operation, const Array& a);
Array apply(Binary operation, const Array& a, const Array& b);
Array reduce(Reduction reduction, const Array& a, const Integers& axes, bool keepdims);

/// `a + 0`, for results whose zeros may have either sign.
template <class A>
A with_positive_zeros(const A& a) {
  return apply(Binary::add, a, number(0, a));
}

/// A compound assignment to a temporary, so that it writes through an advanced subscript.
void update(Binary operation, Array&& target, const Array& other);

void visit(const Array& a, const std::function<void(double)>& function);
void replace(const Array& a, const std::function<double(double)>& function);

// ---- As C++

std::string listed(const Integers& integers);
std::string braced(const Integers& integers);
std::string shown(eager::Number number);
std::string spelled(const Range& range);
std::string spelled(eager::Edge edge);
std::string spelled(Reduction reduction);
std::string spelled(double value, Type beside);
std::string spelled(Unary operation, const std::string& a);
std::string spelled(Binary operation, const std::string& a, const std::string& b);

/// "+=", or empty if the operation has no compound assignment.
std::string compound_operator(Binary operation);

}  // namespace ingot::random_programs
