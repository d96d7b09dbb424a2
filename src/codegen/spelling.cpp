#include "codegen/spelling.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "codegen/code.hpp"
#include "codegen/user_text.hpp"

namespace ingot::codegen {
namespace {

using graph::Op;
using graph::Reducer;

std::string_view role_name(const Value& value) {
  using enum Value::Kind;
  switch (value.kind) {
    case load: return "load";
    case scalar: return "scalar";
    case index: return "index";
    case variable: return "coordinate";
    case apply:
    case reduce: return operation_name(value);
    case check: return "check";
    case position: return "position";
    case guard: return "guard";
  }
  return "";
}

}  // namespace

std::string kernel_name(const Kernel& kernel) {
  // The costliest operations say most, and are named in the order that they run.
  std::vector<std::pair<std::string_view, int>> operations;
  for (const Value& value : kernel.values) {
    int weight = 0;
    if (value.kind == Value::Kind::apply) weight = 1 + info(value.op()).cost;
    if (value.kind == Value::Kind::reduce || value.kind == Value::Kind::position) weight = 1000;
    std::string_view name = value.kind == Value::Kind::position ? "indexed" : role_name(value);
    if (name.starts_with("philox")) {
      name = "random";
      weight = 1000;
    }
    if (weight > 0 && std::ranges::count(operations, std::pair(name, weight)) == 0) {
      operations.emplace_back(name, weight);
    }
  }
  constexpr size_t most_named = 4;
  while (operations.size() > most_named) {
    operations.erase(std::ranges::min_element(operations, {}, [](auto& op) { return op.second; }));
  }
  std::string name;
  for (const auto& operation : operations) name += fmt::format("{}_", operation.first);
  if (name.empty()) name = kernel.operands.front().is_written ? "fill_" : "copy_";
  return name + std::string(info(kernel.operands.front().dtype).kernel_type);
}

std::string preamble(const Kernel& kernel, std::vector<std::string> back_end_headers,
                     std::string_view index_type, const Arguments& arguments) {
  const auto any = [&](auto holds) { return std::ranges::any_of(kernel.values, holds); };
  std::vector<std::string> headers{"arithmetic", "indexing"};
  if (any([](auto& v) { return v.kind == Value::Kind::apply && info(v.op()).needs_math; })) {
    headers.emplace_back("math");
  }
  if (any([](auto& v) { return v.kind == Value::Kind::apply && info(v.op()).is_sampler; })) {
    headers.emplace_back("samplers");
  }
  if (any([](auto& v) { return is_complex(v.dtype) && !v.is_pair(); })) {
    headers.emplace_back("complex");
  }
  std::set<std::string_view, std::greater<>> of_reducers;
  for (const Value& value : kernel.values) {
    if (value.kind == Value::Kind::reduce) of_reducers.insert(info(value.reducer()).header);
  }
  of_reducers.erase("");
  headers.insert(headers.end(), of_reducers.begin(), of_reducers.end());
  std::ranges::move(back_end_headers, std::back_inserter(headers));
  if (!kernel.user_functions().empty()) headers.emplace_back("user");
  std::string text;
  for (const std::string& header : headers) {
    text += fmt::format("#include \"runtime_kernels/{}.hpp\"\n", header);
  }
  text += '\n';
  text += define_user_functions(kernel, std::ranges::count(text, '\n'));
  return fmt::format("{}using namespace ingot::kernel;\nusing Index = {};\n\n{}\n", text,
                     index_type, arguments.declaration());
}

std::string value_name(const Kernel& kernel, ValueId id) {
  return fmt::format("{}_{}", role_name(kernel.values[id]), id);
}

std::string_view value_type(const Value& value) {
  const bool is_index = value.kind == Value::Kind::variable || value.kind == Value::Kind::position;
  return is_index ? "Index" : info(value.dtype).kernel_type;
}

std::string_view shown_type(const Kernel& kernel, const Store& store) {
  const bool is_bool = store.combine == graph::Combine::add_as_bool;
  return info(is_bool ? bool_ : kernel.operands[store.operand].dtype).kernel_type;
}

std::string function_name(const Value& value) {
  if (value.is_user()) return fmt::format("user::{}::apply", user_struct_name(value));
  const graph::OpInfo& op = info(value.op());
  if (value.op() == Op::cast || value.op() == Op::bitcast) {
    return fmt::format("op::{}<{}>", op.name, value_type(value));
  }
  return fmt::format("{}::{}", value.is_fast_math && op.has_fast_form ? "fast" : "op", op.name);
}

std::string accumulator_type(const Kernel& kernel, const Value& value,
                             std::string_view position_type) {
  if (value.is_user()) {
    return fmt::format("user::Accumulator<user::{}>", user_struct_name(value));
  }
  const std::string_view name = info(value.reducer()).accumulator;
  const std::string_view element = value_type(kernel.values[value.inputs[0]]);
  if (value.inputs[1] == schedule::no_value) {
    const Dtype dtype = value.is_pair() ? real_dtype(value.dtype) : value.dtype;
    const std::string_view type = info(dtype).kernel_type;
    return fmt::format("{}{}<{}>", element == type ? "" : "Widening", name, type);
  }
  if (value.reducer() == Reducer::sum) return fmt::format("SumOfProducts<{}>", element);
  return fmt::format("{}<{}, {}, {}>", name, element, position_type,
                     std::has_single_bit(value.over));
}

std::string sum_text(Arguments& arguments, int site, const std::vector<ScaledTerm>& products,
                     SymInt constant, bool may_differ) {
  std::vector<std::string> terms;
  for (const auto& [factor, coefficient] : products) {
    if (coefficient == 1) {
      terms.push_back(factor);
    } else if (arguments.is_literal(coefficient)) {
      terms.push_back(fmt::format("{} * {}", factor, coefficient.specialized()));
    } else {
      terms.push_back(factor + " * " + arguments.number("stride", site, coefficient));
    }
  }
  if (may_differ) {
    terms.push_back(arguments.number("offset", site, constant));
  } else if (constant != 0 || terms.empty()) {
    terms.push_back(constant == 0 ? "0" : arguments.number_or_literal("offset", site, constant));
  }
  return join(terms, " + ");
}

bool covers_operand(const Kernel& kernel, int operand, const Affine& index) {
  const schedule::Range range = kernel.indices.range(index);
  return range.low == 0 && range.high == kernel.operands[operand].size - 1;
}

Derivation derivation(Arguments& arguments, int site, const schedule::Variable& variable,
                      SymInt highest) {
  using Kind = schedule::Variable::Kind;
  if (variable.kind == Kind::quotient) return {"quotient", arguments.divisor(site, variable.bound)};
  if (variable.kind == Kind::remainder && highest >= 2 * variable.bound) {
    return {"modulo", arguments.divisor(site, variable.bound)};
  }
  const char* function = variable.kind == Kind::remainder ? "wrap"
                         : variable.kind == Kind::clamp   ? "clamp"
                                                          : "fold";
  return {function, arguments.number("bound", site, variable.bound)};
}

std::string derived_text(Arguments& arguments, int site, const schedule::Variable& variable,
                         const std::string& operand, SymInt highest) {
  const auto [function, bound] = derivation(arguments, site, variable, highest);
  return fmt::format("{}<Index>({}, {})", function, operand, bound);
}

}  // namespace ingot::codegen
