#include "schedule/predicates.hpp"

#include <optional>

namespace ingot::schedule {
namespace {

/// Testing the condition costs about as much as one cheap function.
constexpr int least_cost_to_skip = 80;

int cost_to_skip(const Value& value) {
  const graph::OpInfo& op = info(value.op());
  if (!op.is_vector_math || value.is_fast_math || is_integer(value.dtype)) return 0;
  return op.cost * (info(value.dtype).bytes > 4 ? 2 : 1);
}

}  // namespace

std::vector<ValueId> find_predicates(const Kernel& kernel) {
  // Empty until a use is seen; no_value once the value is needed everywhere.
  std::vector<std::optional<ValueId>> needed_where(kernel.values.size());
  const auto need = [&](ValueId id, ValueId condition) {
    const bool is_only_condition = needed_where[id].value_or(condition) == condition;
    const bool fits = condition != no_value && condition < id &&
                      kernel.values[condition].axes == kernel.values[id].axes;
    needed_where[id] = is_only_condition && fits ? condition : no_value;
  };
  for (const Store& store : kernel.stores) {
    for (const ValueId used : kernel.uses(store)) need(used, no_value);
  }
  std::vector<ValueId> predicates(kernel.values.size(), no_value);
  std::vector<int> costs(kernel.values.size());
  for (ValueId id = kernel.value_count() - 1; id >= 0; --id) {
    const Value& value = kernel.values[id];
    // A user's text might fail on the zeros that stand for skipped results.
    if (value.kind != Value::Kind::apply || value.is_user()) {
      for (const ValueId used : kernel.uses(value)) need(used, no_value);
      continue;
    }
    const ValueId condition = needed_where[id].value_or(no_value);
    if (condition != no_value && cost_to_skip(value) > 0) {
      predicates[id] = condition;
      costs[condition] += cost_to_skip(value);
    }
    for (size_t input = 0; input < value.inputs.size(); ++input) {
      if (value.inputs[input] == no_value) break;
      const bool is_chosen = value.op() == graph::Op::where && input == 1;
      need(value.inputs[input], is_chosen ? value.inputs[0] : condition);
    }
  }
  for (ValueId& predicate : predicates) {
    if (predicate != no_value && costs[predicate] < least_cost_to_skip) predicate = no_value;
  }
  return predicates;
}

}  // namespace ingot::schedule
