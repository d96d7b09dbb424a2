#include "ingot/user_kernels.hpp"

#include <algorithm>
#include <cctype>

#include "core/fail.hpp"
#include "graph/user_function.hpp"
#include "ops/arguments.hpp"
#include "ops/promotion.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

void check_identifier(std::string_view operation, const std::string& name) {
  const auto is_in_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  if (name.empty() || (name.front() >= '0' && name.front() <= '9') ||
      !std::ranges::all_of(name, is_in_word)) {
    fail<ValueError>("{}: the name '{}' is not an identifier", operation, name);
  }
}

void check_text(std::string_view name, std::string_view role, const std::string& text) {
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) {
    fail<ValueError>("{}: its {} is empty", name, role);
  }
}

/// The type that the text sees.
Dtype native(Dtype dtype) { return is_half(dtype) ? float32 : dtype; }

}  // namespace

ElementwiseKernel::ElementwiseKernel(std::string name, std::vector<Parameter> parameters,
                                     std::string text, KernelOptions options)
    : name_(std::move(name)),
      parameters_(std::move(parameters)),
      text_(std::move(text)),
      options_(options) {
  check_identifier("ElementwiseKernel", name_);
  if (parameters_.empty() || parameters_.size() > graph::most_inputs) {
    fail<ValueError>("{}: a kernel has 1 to {} parameters, not {}", name_, graph::most_inputs,
                     parameters_.size());
  }
  for (const Parameter& parameter : parameters_) {
    check_identifier(name_, parameter.name);
    if (std::ranges::count(parameters_, parameter.name, &Parameter::name) > 1) {
      fail<ValueError>("{}: two parameters are named '{}'", name_, parameter.name);
    }
  }
  check_text(name_, "text", text_);
}

Array ElementwiseKernel::apply(std::span<const Array> operands) const {
  if (operands.size() != parameters_.size()) {
    fail<ValueError>("{}: it takes {} operand{}, not {}", name_, parameters_.size(),
                     parameters_.size() == 1 ? "" : "s", operands.size());
  }
  Shape shape;
  ops::Promotion promotion;
  const bool are_all_typed =
      std::ranges::all_of(parameters_, [](const Parameter& one) { return one.dtype.has_value(); });
  for (size_t index = 0; index < operands.size(); ++index) {
    shape = broadcast_shapes(name_, shape, operands[index].shape());
    const std::optional<Dtype>& own = parameters_[index].dtype;
    if (!own) promotion.add(operands[index]);
    if (own && are_all_typed) promotion.add(*own);
  }
  const Dtype dtype = options_.dtype.value_or(promotion.result());
  const Dtype result = options_.result.value_or(dtype);
  check_shape(name_, shape, result);

  graph::UserFunction function{name_, native(dtype), native(result), {}, text_};
  std::vector<Array> rounded(operands.begin(), operands.end());
  std::vector<record::Operand> inputs;
  for (size_t index = 0; index < operands.size(); ++index) {
    const Dtype given = parameters_[index].dtype.value_or(dtype);
    Array& operand = rounded[index];
    if (is_half(given) && record::is_weak(operand)) {
      // It stays a number, which has no device.
      operand = Array(record::weak_value(operand).cast(given).cast(float32).as<float>());
    } else if (is_half(given)) {
      operand = ops::as_dtype(name_, operand, given);
    }
    function.parameters.push_back({parameters_[index].name, native(given)});
    inputs.push_back({operand, native(given)});
  }
  return ops::as_dtype(name_, record::map(graph::intern(std::move(function)), inputs, shape),
                       result);
}

ReductionKernel::ReductionKernel(std::string name, ReductionText text, KernelOptions options)
    : name_(std::move(name)), text_(std::move(text)), options_(options) {
  check_identifier("ReductionKernel", name_);
  check_text(name_, "identity", text_.identity);
  check_text(name_, "map", text_.map);
  check_text(name_, "merge", text_.merge);
  check_text(name_, "finish", text_.finish);
}

Array ReductionKernel::operator()(const Array& a, const Axes& axes, ReduceOptions options) const {
  const ops::Reduction reduction(name_, a, axes, options);
  const Dtype dtype = options_.dtype.value_or(options.dtype.value_or(a.dtype()));
  const Dtype result = options_.result.value_or(options.dtype.value_or(dtype));
  graph::UserFunction function{.name = name_,
                               .dtype = native(dtype),
                               .result = native(result),
                               .state = text_.state,
                               .identity = text_.identity,
                               .map = text_.map,
                               .merge = text_.merge,
                               .finish = text_.finish};
  Array values = reduction.cast(reduction.cast(a, dtype), function.dtype);
  if (reduction.count() == 0) {
    // An empty row is one element that maps to the identity.
    function.map = function.identity;
    values = record::copy(name_, 0, reduction.kept_shape(), function.dtype, a.device());
  }
  return reduction.cast(reduction.fold(graph::intern(std::move(function)), values), result);
}

}  // namespace ingot
