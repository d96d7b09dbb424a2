#include "schedule/kernel_builder.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace ingot::schedule {

using graph::Op;
using graph::Reducer;

KernelBuilder::KernelBuilder(const graph::IterationDomain& domain) {
  kernel_.extents.assign(domain.shape.begin(), domain.shape.end());
  kernel_.domain_rank = rank(domain.shape);
  kernel_.reduced = domain.reduced;
  kernel_.point_index = flat_index(kernel_.domain());
  kernel_.row_index = flat_index(kernel_.kept());
  kernel_.column_index = flat_index(kernel_.reduced);
}

Affine KernelBuilder::flat_index(AxisSet axes) {
  Affine index;
  for (const int axis : axes_of(axes)) index = index * kernel_.extents[axis] + axis_index(axis);
  return index;
}

Affine KernelBuilder::axis_index(int axis) {
  return indices().leaf(Variable::Kind::axis, axis, kernel_.extents[axis], only(axis));
}

int KernelBuilder::nested_axis(SymInt extent, int height, int outer) {
  const auto [entry, is_new] =
      nested_axes_.try_emplace({extent, height, outer}, kernel_.axis_count());
  if (is_new) kernel_.extents.push_back(extent);
  ensure(kernel_.axis_count() < 64, "a kernel's axes fit in an AxisSet");
  return entry->second;
}

ValueId KernelBuilder::load(const Operand& operand, const Affine& index) {
  return add({.kind = Value::Kind::load,
              .dtype = operand.dtype,
              .slot = operand_slot(operand),
              .index = index});
}

ValueId KernelBuilder::scalar(InstructionId instruction, Dtype dtype) {
  std::vector<ScalarOperand>& scalars = kernel_.scalars;
  const auto slot =
      std::ranges::find(scalars, instruction, &ScalarOperand::instruction) - scalars.begin();
  if (slot == std::ssize(scalars)) scalars.push_back({instruction, dtype});
  return add({.kind = Value::Kind::scalar, .dtype = dtype, .slot = static_cast<int>(slot)});
}

ValueId KernelBuilder::index_value(const Affine& index) {
  return add({.kind = Value::Kind::index, .dtype = int64, .index = index});
}

bool KernelBuilder::is_contractible_product(ValueId id) const {
  const Value& value = kernel_.values[id];
  return value.kind == Value::Kind::apply && value.op() == Op::multiply && value.is_fast_math &&
         (value.dtype == float32 || value.dtype == float64);
}

/// Whether `id` is a cast from a narrow integer that the reducer's accumulator can do more cheaply.
bool KernelBuilder::widens_for(Reducer reducer, ValueId id) const {
  const Value& cast = kernel_.values[id];
  if (cast.kind != Value::Kind::apply || cast.op() != Op::cast || info(cast.dtype).bytes != 8)
    return false;
  const Dtype from = kernel_.values[cast.inputs[0]].dtype;
  if (is_inexact(from) || is_complex(cast.dtype)) return false;
  return info(from).bytes <= info(reducer).widened_bytes;
}

ValueId KernelBuilder::apply(Op op, Dtype dtype, Inputs inputs, bool is_fast_math) {
  const auto plain = [&](Op code, Inputs operands) {
    return add({.kind = Value::Kind::apply,
                .dtype = dtype,
                .code = static_cast<uint8_t>(code),
                .is_fast_math = is_fast_math,
                .inputs = operands});
  };
  const auto negated_if_subtracted = [&](ValueId id) {
    return op == Op::subtract ? plain(Op::negative, {id, no_value, no_value}) : id;
  };
  // Kernels compile with contraction off, so that only FastMath's own nodes contract.
  if (is_fast_math && (op == Op::add || op == Op::subtract)) {
    if (is_contractible_product(inputs[1])) {
      const auto factors = kernel_.values[inputs[1]].inputs;
      return plain(Op::fma, {negated_if_subtracted(factors[0]), factors[1], inputs[0]});
    }
    if (is_contractible_product(inputs[0])) {
      const auto factors = kernel_.values[inputs[0]].inputs;
      return plain(Op::fma, {factors[0], factors[1], negated_if_subtracted(inputs[1])});
    }
  }
  return plain(op, inputs);
}

ValueId KernelBuilder::reduce(Reducer reducer, Dtype dtype, ValueId input, AxisSet over,
                              bool is_fast_math) {
  Inputs inputs{input, no_value, no_value};
  if (info(reducer).result == graph::ReducerInfo::Result::position) {
    inputs[1] = index_value(flat_index(over));
  } else if (reducer == Reducer::sum && is_fast_math && is_contractible_product(input)) {
    inputs = kernel_.values[input].inputs;
  } else if (widens_for(reducer, input)) {
    inputs[0] = kernel_.values[input].inputs[0];
  }
  return add({.kind = Value::Kind::reduce,
              .dtype = dtype,
              .code = static_cast<uint8_t>(reducer),
              .inputs = inputs,
              .over = over});
}

ValueId KernelBuilder::apply_user(graph::UserFunctionId function, const Inputs& inputs,
                                  AxisSet over, DataError error) {
  const graph::UserFunction& text = graph::user_function(function);
  const bool reduces = text.is_reduction();
  return add(
      {.kind = reduces ? Value::Kind::reduce : Value::Kind::apply,
       .dtype = text.result,
       .code = reduces ? static_cast<uint8_t>(Reducer::user) : static_cast<uint8_t>(Op::user),
       .inputs = inputs,
       .slot = function,
       .error = error,
       .over = over});
}

ValueId KernelBuilder::check(Test test, ValueId input, SymInt extent, DataError error) {
  return add({.kind = Value::Kind::check,
              .dtype = bool_,
              .code = static_cast<uint8_t>(test),
              .inputs = {input, no_value, no_value},
              .extent = extent,
              .error = error});
}

Affine KernelBuilder::checked_index(ValueId input, ValueId checked, SymInt extent) {
  const ValueId position = add({.kind = Value::Kind::position,
                                .dtype = int64,
                                .inputs = {input, checked, no_value},
                                .extent = extent});
  return indices().leaf(Variable::Kind::datum, position, extent, kernel_.values[position].axes);
}

ValueId KernelBuilder::guard(ValueId value, ValueId checked) {
  if (checked == no_value) return value;
  return add({.kind = Value::Kind::guard,
              .dtype = kernel_.values[value].dtype,
              .inputs = {value, checked, no_value}});
}

ValueId KernelBuilder::both(ValueId first_check, ValueId second_check) {
  if (first_check == no_value || first_check == second_check) return second_check;
  if (second_check == no_value) return first_check;
  return apply(Op::bitwise_and, bool_, {first_check, second_check, no_value});
}

void KernelBuilder::store(const Operand& operand, Store store) {
  define_new_variables();
  store.operand = operand_slot(operand);
  kernel_.stores.push_back(std::move(store));
}

ValueId KernelBuilder::add(Value value) {
  define_new_variables();
  value.axes = indices().axes(value.index);
  for (const ValueId input : value.inputs) {
    if (input != no_value) value.axes |= kernel_.values[input].axes;
  }
  value.axes &= ~value.over;
  // Even where rows are alike each has its own result, so that siblings share one loop.
  if ((value.over & kernel_.domain()) != 0) value.axes = kernel_.domain() & ~value.over;
  return intern(std::move(value));
}

ValueId KernelBuilder::intern(Value value) {
  const auto [entry, is_new] = known_.try_emplace(value, kernel_.value_count());
  if (is_new) kernel_.values.push_back(std::move(value));
  return entry->second;
}

void KernelBuilder::define_new_variables() {
  for (auto id = static_cast<VariableId>(kernel_.definitions.size()); id < indices().size(); ++id) {
    const Variable& variable = indices()[id];
    ValueId definition = variable.kind == Variable::Kind::datum ? variable.source : no_value;
    if (variable.is_derived()) {
      definition = intern(
          {.kind = Value::Kind::variable, .dtype = int64, .slot = id, .axes = variable.axes});
    }
    kernel_.definitions.push_back(definition);
  }
}

int KernelBuilder::operand_slot(const Operand& operand) {
  std::vector<Operand>& operands = kernel_.operands;
  const auto found = std::find_if(operands.begin(), operands.end(), [&](const Operand& other) {
    return other.instruction == operand.instruction && other.dtype == operand.dtype;
  });
  const auto slot = static_cast<int>(found - operands.begin());
  if (found == operands.end()) operands.push_back(operand);
  return slot;
}

}  // namespace ingot::schedule
