#include "random_programs/twins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <complex>

namespace ingot::random_programs {
namespace {

using Operand = const Array&;

struct UnaryRow {
  std::string_view name;
  Array (*call)(Operand);
};

struct BinaryRow {
  std::string_view name;
  Array (*call)(Operand, Operand);
  void (Array::*update)(Operand) && = nullptr;
};

struct ReductionRow {
  std::string_view name;
  Array (*call)(Operand, const Axes&, ReduceOptions);
};

// Each table is in the order of the model's enumeration.

constexpr UnaryRow unary_rows[] = {
    {"-", [](Operand a) { return -a; }},
    {"abs", abs},
    {"~", [](Operand a) { return ~a; }},
    {"sqrt", sqrt},
    {"floor", floor},
    {"sign", sign},
};

constexpr BinaryRow binary_rows[] = {
    {"+", [](Operand a, Operand b) { return a + b; }, (&Array::operator+=)},
    {"-", [](Operand a, Operand b) { return a - b; }, (&Array::operator-=)},
    {"*", [](Operand a, Operand b) { return a * b; }, (&Array::operator*=)},
    {"/", [](Operand a, Operand b) { return a / b; }, (&Array::operator/=)},
    {"floor_divide", floor_divide},
    {"%", [](Operand a, Operand b) { return a % b; }, (&Array::operator%=)},
    {"maximum", maximum},
    {"minimum", minimum},
    {"&", [](Operand a, Operand b) { return a & b; }, (&Array::operator&=)},
    {"|", [](Operand a, Operand b) { return a | b; }, (&Array::operator|=)},
    {"^", [](Operand a, Operand b) { return a ^ b; }, (&Array::operator^=)},
    {"<<", [](Operand a, Operand b) { return a << b; }, (&Array::operator<<=)},
    {">>", [](Operand a, Operand b) { return a >> b; }, (&Array::operator>>=)},
    {"<", [](Operand a, Operand b) { return a < b; }},
    {"<=", [](Operand a, Operand b) { return a <= b; }},
    {">", [](Operand a, Operand b) { return a > b; }},
    {">=", [](Operand a, Operand b) { return a >= b; }},
    {"==", [](Operand a, Operand b) { return a == b; }},
    {"!=", [](Operand a, Operand b) { return a != b; }},
};

constexpr ReductionRow reduction_rows[] = {
    {"sum", sum},
    {"prod", prod},
    {"min", min},
    {"max", max},
    {"argmin", argmin},
    {"argmax", argmax},
    {"any", any},
    {"all", all},
    {"count_nonzero", count_nonzero},
    {"kahan_sum", kahan_sum},
    {"nanmin", nanmin},
    {"nanmax", nanmax},
};

constexpr std::pair<std::string_view, Pad> edge_rows[] = {
    {"Pad::constant", Pad::constant}, {"Pad::edge", Pad::edge},           {"Pad::wrap", Pad::wrap},
    {"Pad::reflect", Pad::reflect},   {"Pad::symmetric", Pad::symmetric},
};

const auto& row(const auto& table, auto enumerator) { return table[static_cast<int>(enumerator)]; }

/// Calls operator() with the entries of `subscript` that follow those already `unpacked`.
Array unpack(const Array& a, const ArraySubscript& subscript, const auto&... unpacked) {
  constexpr size_t done = sizeof...(unpacked);
  if constexpr (done < eager::most_axes) {
    if (done < subscript.size()) {
      const Range* range = std::get_if<Range>(&subscript[done]);
      return range != nullptr ? unpack(a, subscript, unpacked..., slice_for(*range))
                              : unpack(a, subscript, unpacked..., std::get<Array>(subscript[done]));
    }
  }
  return a(unpacked...);
}

/// Calls `read` with a value of a C++ type that holds every value of `dtype`.
auto with_widest(Dtype dtype, const auto& read) {
  if (dtype == int64) return read(int64_t{});
  if (dtype == uint64) return read(uint64_t{});
  return dtype >= complex64 ? read(std::complex<double>{}) : read(double{});
}

eager::Number widened(std::complex<double> z) { return {z.real(), z.imag()}; }
eager::Number widened(Scalar auto x) { return {static_cast<long double>(x)}; }

}  // namespace

Dtype dtype_for(Type type) {
  if (type == eager::boolean) return bool_;
  auto dtype = int8;
  while (to_string(dtype) != type.name) dtype = static_cast<Dtype>(static_cast<int>(dtype) + 1);
  return dtype;
}

Type type_for(Dtype dtype) { return *std::ranges::find(eager::all_types, dtype, dtype_for); }

Slice slice_for(const Range& range) {
  const int64_t stop = range.first + range.count * range.step;
  return slice(range.first, stop < 0 ? Bound(_) : Bound(stop), range.step);
}

Numbers numbers_of(const Array& a) {
  return with_widest(a.dtype(), [&]<class Element>(Element) {
    Numbers numbers;
    for (const Element value : a.to_vector<Element>()) numbers.push_back(widened(value));
    return numbers;
  });
}

eager::Number item_of(const Array& a) {
  return with_widest(a.dtype(), [&]<class Element>(Element) { return widened(a.item<Element>()); });
}

Array number(double value, const Array& beside) {
  if (beside.dtype() == bool_) return value != 0;
  return beside.dtype() < float16 ? Array(static_cast<int64_t>(value)) : Array(value);
}

Array subscripted(const Array& a, const ArraySubscript& subscript) { return unpack(a, subscript); }

Array sliced(const Array& a, const std::vector<Range>& ranges) {
  return unpack(a, ArraySubscript(ranges.begin(), ranges.end()));
}

Array indexed(const Array& a, int axis, int64_t index) {
  return moveaxis(a, axis, 0)(index, ellipsis);
}

Array element(const Array& a, const Integers& coordinates) {
  if (coordinates.empty()) return a();
  Array result = a;
  for (const int64_t coordinate : coordinates) result = result(coordinate);
  return result;
}

Array padded(const Array& a, const eager::Widths& widths, eager::Edge edge) {
  return pad(a, widths, row(edge_rows, edge).second, 1);
}

Array apply(Unary operation, const Array& a) { return row(unary_rows, operation).call(a); }

Array apply(Binary operation, const Array& a, const Array& b) {
  return row(binary_rows, operation).call(a, b);
}

Array reduce(Reduction reduction, const Array& a, const Integers& axes, bool keepdims) {
  const bool is_whole = std::ssize(axes) == a.ndim();
  return row(reduction_rows, reduction).call(a, is_whole ? Axes(_) : Axes(axes), {keepdims});
}

void update(Binary operation, Array&& target, const Array& other) {
  (std::move(target).*row(binary_rows, operation).update)(other);
}

void visit(const Array& a, const std::function<void(double)>& function) {
  for_each<double>(a, function);
}

void replace(const Array& a, const std::function<double(double)>& function) {
  map_inplace<double>(a, function);
}

// ---- As C++

std::string listed(const Integers& integers) {
  std::string text;
  for (const int64_t integer : integers)
    text += (text.empty() ? "" : ", ") + std::to_string(integer);
  return text;
}

std::string braced(const Integers& integers) {
  return (integers.empty() ? "Shape{" : "{") + listed(integers) + "}";
}

std::string shown(eager::Number number) {
  return fmt::format("{}{}", number.real,
                     number.imag == 0 ? "" : fmt::format("{:+}i", number.imag));
}

std::string spelled(const Range& range) {
  const std::optional<int64_t> stop = slice_for(range).stop.value;
  return fmt::format("slice({}, {}{})", range.first, stop ? std::to_string(*stop) : "_",
                     range.step == 1 ? "" : fmt::format(", {}", range.step));
}

std::string spelled(eager::Edge edge) { return std::string(row(edge_rows, edge).first); }

std::string spelled(Reduction reduction) {
  return std::string(row(reduction_rows, reduction).name);
}

std::string spelled(double value, Type beside) {
  if (beside == eager::boolean) return value != 0 ? "true" : "false";
  return fmt::format("{}", value);
}

std::string spelled(Unary operation, const std::string& a) {
  return fmt::format("{}({})", row(unary_rows, operation).name, a);
}

std::string spelled(Binary operation, const std::string& a, const std::string& b) {
  const std::string_view name = row(binary_rows, operation).name;
  return std::isalpha(name.front()) != 0 ? fmt::format("{}({}, {})", name, a, b)
                                         : fmt::format("{} {} {}", a, name, b);
}

std::string compound_operator(Binary operation) {
  const BinaryRow& entry = row(binary_rows, operation);
  return entry.update != nullptr ? fmt::format("{}=", entry.name) : "";
}

}  // namespace ingot::random_programs
