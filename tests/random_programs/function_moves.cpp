// Moves that call the elementwise functions beyond the model's arithmetic. Each must give the bits
// of its formula if it has one, and otherwise those that the library gives unfused.
#include <algorithm>
#include <cmath>

#include "random_programs/coverage.hpp"
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using eager::require;
using fmt::format;

/// What keeps a function's last operand valid, or its result defined.
enum class LastOperand { any, nonzero, small_integer, signed_number };

struct Function {
  /// Of an exact function of real floats. Rounding its result again must give the right bits.
  using Formula = double (*)(double, double);

  /// With {0}, {1} and {2} for the operands.
  std::string code;
  int arity;
  std::function<Array(const std::vector<Array>&)> call;
  Formula formula = nullptr;
  LastOperand last = LastOperand::any;
};

std::string as_call(const std::string& name, std::string_view operands) {
  return name.find("{0}") != std::string::npos ? name : format("{}({})", name, operands);
}

Function of_one(const std::string& name, Array (*call)(const Array&),
                Function::Formula formula = nullptr, LastOperand last = LastOperand::any) {
  return {as_call(name, "{0}"), 1, [=](auto& x) { return call(x[0]); }, formula, last};
}

Function of_two(const std::string& name, Array (*call)(const Array&, const Array&),
                Function::Formula formula = nullptr, LastOperand last = LastOperand::any) {
  return {as_call(name, "{0}, {1}"), 2, [=](auto& x) { return call(x[0], x[1]); }, formula, last};
}

Function of_three(const std::string& name,
                  Array (*call)(const Array&, const Array&, const Array&)) {
  return {as_call(name, "{0}, {1}, {2}"), 3, [=](auto& x) { return call(x[0], x[1], x[2]); }};
}

/// NaN loses, and -0.0 is below 0.0.
double larger_number(double x, double y) {
  return std::isnan(y) || x > y || (x == y && std::signbit(y)) ? x : y;
}

std::pair<double, double> mantissa_and_exponent(double x) {
  int exponent = 0;
  const double mantissa = std::frexp(x, &exponent);
  return {mantissa, std::isfinite(x) ? exponent : 0};
}

std::vector<Function> exact_functions() {
  using enum LastOperand;
  using X = double;
  return {
      of_one("ceil", ceil, [](X x, X) { return std::ceil(x); }),
      of_one("trunc", trunc, [](X x, X) { return std::trunc(x); }),
      of_one("rint", rint, [](X x, X) { return std::rint(x); }),
      of_one("square", square, [](X x, X) { return x * x; }),
      of_one("conj", conj, [](X x, X) { return x; }),
      of_one("isnan", isnan, [](X x, X) -> X { return std::isnan(x); }),
      of_one("isinf", isinf, [](X x, X) -> X { return std::isinf(x); }),
      of_one("isfinite", isfinite, [](X x, X) -> X { return std::isfinite(x); }),
      of_one("logical_not", logical_not, [](X x, X) -> X { return x == 0; }),
      of_one(
          "signbit", signbit, [](X x, X) -> X { return std::signbit(x); }, signed_number),
      of_one(
          "reciprocal", reciprocal, [](X x, X) { return 1 / x; }, nonzero),
      of_one(
          "frexp({0}).first", [](const Array& x) { return frexp(x).first; },
          [](X x, X) { return mantissa_and_exponent(x).first; }),
      of_one(
          "frexp({0}).second", [](const Array& x) { return frexp(x).second; },
          [](X x, X) { return mantissa_and_exponent(x).second; }),
      of_two("fmax", fmax, larger_number),
      of_two("fmin", fmin, [](X x, X y) { return -larger_number(-x, -y); }),
      of_two("fmod", fmod, std::fmod, nonzero),
      of_two("copysign", copysign, std::copysign, signed_number),
      of_two(
          "ldexp", ldexp, [](X x, X y) { return std::ldexp(x, static_cast<int>(y)); },
          small_integer),
  };
}

/// And those whose float or complex forms the model lacks.
std::vector<Function> math_functions() {
  using enum LastOperand;
  return {of_one("abs", abs),
          of_one("sign", sign),
          of_one("angle", angle),
          of_one("sqrt", sqrt),
          of_one("rsqrt", rsqrt),
          of_one("cbrt", cbrt),
          of_one("exp", exp),
          of_one("exp2", exp2),
          of_one("exp10", exp10),
          of_one("expm1", expm1),
          of_one("log", log),
          of_one("log2", log2),
          of_one("log10", log10),
          of_one("log1p", log1p),
          of_one("sin", sin),
          of_one("cos", cos),
          of_one("tan", tan),
          of_one("asin", asin),
          of_one("acos", acos),
          of_one("atan", atan),
          of_one("sinh", sinh),
          of_one("cosh", cosh),
          of_one("tanh", tanh),
          of_one("asinh", asinh),
          of_one("acosh", acosh),
          of_one("atanh", atanh),
          of_one("erf", erf),
          of_one("erfc", erfc),
          of_one("lgamma", lgamma),
          of_one("i0", i0),
          of_one("pow({0}, 2)", [](const Array& x) { return pow(x, 2); }),
          of_one("pow({0}, 1.5)", [](const Array& x) { return pow(x, 1.5); }),
          of_two("pow", pow, nullptr, small_integer),
          of_two("gcd", gcd),
          of_two("lcm", lcm),
          of_two("nextafter", nextafter),
          of_two("hypot", hypot),
          of_two("atan2", atan2),
          of_two("logaddexp", logaddexp),
          of_two("{0} * {1}", [](const Array& a, const Array& b) { return a * b; }),
          of_two("{0} / {1}", [](const Array& a, const Array& b) { return a / b; }),
          of_two("floor_divide", floor_divide, nullptr, nonzero),
          of_two("remainder", remainder, nullptr, nonzero),
          of_three("fma", fma),
          of_three("clip", clip)};
}

/// The function of stored vectors. They come in whole blocks, so that few kernels serve all shapes.
Tensor unfused(const Function& function, const std::vector<Tensor>& operands,
               const Integers& shape) {
  constexpr int64_t block = 2048;
  const int64_t size = eager::product(shape);
  const int64_t length = (size + block - 1) / block * block;
  std::vector<Array> arrays;
  for (const Tensor& operand : operands) {
    Numbers numbers = broadcast_to(operand, shape).numbers();
    // One exponent for all elements is another function than one for each.
    numbers.resize(operand.size() == 1 ? 1 : length, numbers.front());
    const Tensor stored = make_tensor({std::ssize(numbers)}, operand.type, numbers);
    arrays.push_back(from_bytes(stored.memory->bytes, dtype_for(operand.type)));
  }
  const Uncounted for_the_model;
  const Array result = function.call(arrays);
  Numbers numbers = numbers_of(result);
  numbers.resize(size);
  return make_tensor(shape, type_for(result.dtype()), numbers);
}

Tensor by_formula(const Function& function, const std::vector<Tensor>& operands,
                  const Integers& shape, Type common) {
  std::vector<Array> samples;
  for (const Tensor& operand : operands) samples.push_back(ones(1, dtype_for(operand.type)));
  const Type type = type_for(function.call(samples).dtype());
  Numbers numbers = broadcast_to(astype(operands.front(), common), shape).numbers();
  const Numbers seconds = broadcast_to(astype(operands.back(), common), shape).numbers();
  for (size_t index = 0; index < numbers.size(); ++index) {
    const double result = function.formula(static_cast<double>(numbers[index].real),
                                           static_cast<double>(seconds[index].real));
    numbers[index] = convert({result}, eager::f64, type);
  }
  return make_tensor(shape, type, numbers);
}

Tensor modelled(const Function& function, const std::vector<Tensor>& operands) {
  Integers shape;
  Type common = operands.front().type;
  for (const Tensor& operand : operands) {
    shape = eager::broadcast_shapes(shape, operand.shape);
    common = promote(common, operand.type);
    const bool shows_signs =
        operand.type.kind == eager::Kind::complex || function.last == LastOperand::signed_number;
    require(!shows_signs || std::ranges::none_of(operand.numbers(), &eager::Number::is_nan),
            "the sign of a NaN would show");
  }
  require(eager::product(shape) > 0, "empty");
  try {
    return function.formula != nullptr && common.kind == eager::Kind::floating
               ? by_formula(function, operands, shape, common)
               : unfused(function, operands, shape);
  } catch (const TypeError&) {
    throw eager::Refused("not for that type");
  } catch (const ZeroDivisionError&) {
    throw eager::Refused("division by zero");
  }
}

Variable as_last_operand(Generator& g, LastOperand last, const Variable& a) {
  if (last == LastOperand::nonzero && a.type.is_integer()) return combined(g, Binary::bit_or, a, 1);
  if (last != LastOperand::small_integer) return a;
  return combined(g, Binary::bit_and, converted(g, a, eager::i8), 7);
}

void call_function(Generator& g, const Function& function) {
  Variable a = g.variable();
  // Most functions are at their most telling between -1 and 1.
  if (a.type.kind == eager::Kind::floating && g.chance(60)) {
    a = combined(g, Binary::multiply, a, 0.01);
  }
  std::vector<Variable> operands{a};
  while (std::ssize(operands) < function.arity) operands.push_back(g.partner(a));
  operands.back() = as_last_operand(g, function.last, operands.back());
  g.define(
      format(fmt::runtime(function.code), operands.front().name(),
             operands[function.arity / 2].name(), operands.back().name()),
      [=](ModelState& v) { return modelled(function, v[operands]); },
      [=](LibraryState& v) { return function.call(v[operands]); });
}

void exact_function(Generator& g) { call_function(g, g.one_of(exact_functions())); }

void math_function(Generator& g) { call_function(g, g.one_of(math_functions())); }

void user_function(Generator& g) {
  const Variable a = g.variable();
  const Variable b = g.partner(a);
  require(promote(a.type, b.type).kind == eager::Kind::floating, "integers might overflow");
  constexpr const char* text = "a < b ? a * b : a - b";
  const auto on_model = [=](ModelState& v) {
    return where(apply(Binary::less, v[a], v[b]), apply(Binary::multiply, v[a], v[b]),
                 apply(Binary::subtract, v[a], v[b]));
  };
  g.define(
      format(R"(ElementwiseKernel("mix", {{"a", "b"}}, "{}")({}, {}))", text, a.name(), b.name()),
      on_model, [=](LibraryState& v) {
        return ElementwiseKernel("mix", {"a", "b"}, text)(v[a], v[b]);
      });
}

}  // namespace

std::vector<Move> function_moves() {
  return {{15, exact_function}, {32, math_function}, {3, user_function}};
}

}  // namespace ingot::random_programs
