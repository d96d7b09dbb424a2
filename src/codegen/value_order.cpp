#include "codegen/value_order.hpp"

#include <algorithm>
#include <tuple>

namespace ingot::codegen {

ValueOrder::Scope::Scope(ValueOrder& order, AxisSet axes)
    : order_(order), open_axes_(order.open_axes), was_ready_(order.is_ready) {
  order.open_axes |= axes;
}

ValueOrder::Scope::~Scope() {
  order_.open_axes = open_axes_;
  order_.is_ready = std::move(was_ready_);
}

ValueOrder::ValueOrder(const Kernel& source_kernel)
    : kernel(source_kernel),
      is_ready(kernel.values.size()),
      passes_(kernel.values.size()),
      heights_(kernel.values.size()) {
  for (ValueId id = 0; id < kernel.value_count(); ++id) {
    is_ready[id] = kernel.values[id].kind == Value::Kind::scalar;
    for (const ValueId used : kernel.uses(kernel.values[id])) {
      passes_[id] =
          std::max(passes_[id], passes_[used] + (is_along_rows(kernel.values[used]) ? 1 : 0));
      const bool is_reduction = kernel.values[used].kind == Value::Kind::reduce;
      heights_[id] = std::max(heights_[id], heights_[used] + (is_reduction ? 1 : 0));
    }
  }
}

std::vector<ValueId> ValueOrder::missing(std::vector<ValueId> targets,
                                         const std::function<bool(const Value&)>& enter) const {
  std::vector<bool> is_seen = is_ready;
  std::vector<ValueId> found;
  while (!targets.empty()) {
    const ValueId id = targets.back();
    targets.pop_back();
    if (is_seen[id]) continue;
    is_seen[id] = true;
    found.push_back(id);
    if (!enter(kernel.values[id])) continue;
    std::ranges::copy(uses(kernel.values[id]), std::back_inserter(targets));
  }
  std::ranges::sort(found);
  return found;
}

void ValueOrder::hoist(const std::vector<ValueId>& targets) {
  const auto must_wait = [&](const Value& value) {
    return !schedule::is_subset(value.axes, open_axes);
  };
  std::vector<ValueId> invariant = missing(targets, must_wait);
  std::erase_if(invariant, [&](ValueId id) { return must_wait(kernel.values[id]); });
  compute(invariant);
}

void ValueOrder::compute_reductions(const std::vector<ValueId>& targets) {
  std::vector<ValueId> reductions = missing(targets, [](const Value&) { return true; });
  std::erase_if(reductions, [&](ValueId id) {
    const Value& value = kernel.values[id];
    return value.kind != Value::Kind::reduce || !schedule::is_subset(value.axes, open_axes);
  });
  const auto loop_of = [&](ValueId id) {
    const Value& value = kernel.values[id];
    const int level = is_along_rows(value) ? passes_[id] : heights_[id];
    return std::tuple(value.over, value.axes, kernel.is_down_columns(value) ? 0 : level);
  };
  for (const ValueId first : reductions) {
    if (is_ready[first]) continue;
    std::vector<ValueId> siblings;
    std::ranges::copy_if(reductions, std::back_inserter(siblings), [&](ValueId id) {
      return !is_ready[id] && loop_of(id) == loop_of(first);
    });
    write_reductions(siblings);
    for (const ValueId id : siblings) is_ready[id] = true;
  }
}

std::vector<Store> ValueOrder::stores_over(AxisSet axes) const {
  std::vector<Store> stores = kernel.stores;
  std::erase_if(stores, [&](const Store& store) { return store.axes != axes; });
  return stores;
}

std::vector<Store> ValueOrder::stores_beside(const Value& reduction) const {
  // With a later pass they wait for it, since they may overwrite what it reads.
  if (!is_along_rows(reduction) || kernel.has_later_pass) return {};
  return stores_over(kernel.domain());
}

std::vector<ValueId> ValueOrder::uses_of(const std::vector<Store>& stores) const {
  std::vector<ValueId> used;
  for (const Store& store : stores) std::ranges::copy(kernel.uses(store), std::back_inserter(used));
  return used;
}

std::vector<ValueId> ValueOrder::inputs_of(std::span<const ValueId> reductions) const {
  std::vector<ValueId> used;
  for (const ValueId id : reductions) {
    std::ranges::copy(kernel.uses(kernel.values[id]), std::back_inserter(used));
  }
  return used;
}

}  // namespace ingot::codegen
