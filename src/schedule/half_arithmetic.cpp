#include "schedule/half_arithmetic.hpp"

#include <algorithm>
#include <map>

namespace ingot::schedule {
namespace {

using graph::Op;

class HalfWidener {
 public:
  explicit HalfWidener(const Kernel& kernel) : source_(kernel), result_(kernel) {}

  Kernel run() && {
    result_.values.clear();
    for (Value value : source_.values) {
      for (ValueId& input : value.inputs) rename(input);
      new_ids_.push_back(goes_through_float32(value) ? add_widened(value) : add(value));
    }
    for (ValueId& definition : result_.definitions) rename(definition);
    for (auto& raising : result_.raising_checks) rename(raising.second);
    for (schedule::Store& store : result_.stores) {
      rename(store.value);
      rename(store.condition);
    }
    return std::move(result_);
  }

 private:
  void rename(ValueId& id) const {
    if (id != no_value) id = new_ids_[id];
  }

  bool goes_through_float32(const Value& value) const {
    if (value.kind == Value::Kind::reduce) return is_half(result_.values[value.inputs[0]].dtype);
    if (value.kind != Value::Kind::apply || stays_half(value.op())) return false;
    const Dtype input = result_.values[value.inputs[0]].dtype;
    return is_half(input) && !(value.op() == Op::cast && value.dtype == input);
  }

  ValueId add_widened(Value value) {
    const Dtype dtype = value.dtype;
    for (ValueId& input : value.inputs) {
      if (input != no_value && is_half(result_.values[input].dtype)) input = cast(input, float32);
    }
    if (value.kind == Value::Kind::apply && value.op() == Op::cast)
      return cast(value.inputs[0], dtype);
    if (is_half(dtype)) value.dtype = float32;
    return cast(add(value), dtype);
  }

  ValueId cast(ValueId input, Dtype dtype) {
    if (result_.values[input].dtype == dtype) return input;
    const auto [entry, is_new] = casts_.try_emplace({input, dtype});
    if (is_new) {
      entry->second = add({.kind = Value::Kind::apply,
                           .dtype = dtype,
                           .code = static_cast<uint8_t>(Op::cast),
                           .inputs = {input, no_value, no_value},
                           .axes = result_.values[input].axes});
    }
    return entry->second;
  }

  ValueId add(const Value& value) {
    result_.values.push_back(value);
    return result_.value_count() - 1;
  }

  const Kernel& source_;
  Kernel result_;
  std::vector<ValueId> new_ids_;
  std::map<std::pair<ValueId, Dtype>, ValueId> casts_;
};

}  // namespace

Kernel widen_half_arithmetic(const Kernel& kernel) { return HalfWidener(kernel).run(); }

}  // namespace ingot::schedule
