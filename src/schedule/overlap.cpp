#include "schedule/overlap.hpp"

#include <algorithm>

#include "schedule/lower.hpp"

namespace ingot::schedule {
namespace {

/// Whether one point of the kernel may load an element of `old` that another changes by `store`.
bool reads_what_it_changes(const graph::Program& program, const Kernel& kernel, InstructionId old,
                           const Store& store) {
  if (kernel.domain_rank == 0) return false;
  const graph::Instruction& write = program[kernel.operands[store.operand].instruction];
  return std::any_of(kernel.values.begin(), kernel.values.end(), [&](const Value& value) {
    if (value.kind != Value::Kind::load || kernel.operands[value.slot].instruction != old) {
      return false;
    }
    if (write.kind == graph::Kind::scatter || value.dtype != write.dtype) return true;
    const bool is_own = value.index == store.index && value.axes == store.axes;
    return !is_own && kernel.indices.may_meet(value.index, store.index);
  });
}

InstructionId target_of(const Kernel& kernel, const Store& store) {
  return kernel.operands[store.operand].instruction;
}

/// The array that `write` changes, as it is before the kernel.
InstructionId origin_of(const graph::Program& program, const Kernel& kernel, InstructionId write) {
  const auto is_stored_here = [&](InstructionId id) {
    return std::ranges::any_of(kernel.stores,
                               [&](const Store& store) { return target_of(kernel, store) == id; });
  };
  while (program[write].is_write() && is_stored_here(write)) write = program[write].input_ids[0];
  return write;
}

}  // namespace

bool mark_overlapping_inputs(const graph::Program& program, const Staging& staging,
                             std::vector<Reason>& forced) {
  bool has_marked = false;
  for (const Stage& stage : staging.stages) {
    const graph::Instruction& write = program[stage.result];
    // An old value that lives on is never changed.
    if (!write.is_write() || staging.is_retained[write.input_ids[0]]) continue;
    // One at a time, since storing the value may be enough. The write goes to a copy instead if
    // that takes no more memory, or if an input is the old buffer itself and no mark would help.
    for (const InstructionId input : write.inputs().subspan(1)) {
      if (staging.is_stored[input] || program[input].input_count == 0) continue;
      if (program[input].bytes() >= write.bytes()) break;
      const KernelRequest alone{domain_of(program, stage.result), {stage.result}, {stage.result}};
      const Kernel kernel = lower(program, staging.is_stored, alone);
      if (!reads_what_it_changes(program, kernel, write.input_ids[0], kernel.stores[0])) break;
      forced[input] = Reason::overlaps_write;
      has_marked = true;
      break;
    }
  }
  return has_marked;
}

bool can_write_in_place(const graph::Program& program, const Kernel& kernel, InstructionId write) {
  const InstructionId old = program[write].input_ids[0];
  return std::ranges::count(program[write].inputs(), old) == 1 &&
         std::ranges::none_of(kernel.stores, [&](const Store& store) {
           return origin_of(program, kernel, target_of(kernel, store)) == old &&
                  reads_what_it_changes(program, kernel, old, store);
         });
}

bool has_independent_writes(const graph::Program& program, const Staging& staging,
                            const Kernel& kernel) {
  const auto loads_a_result = [&](const Value& value) {
    return value.kind == Value::Kind::load &&
           std::ranges::any_of(kernel.stores, [&](const Store& store) {
             return target_of(kernel, store) == kernel.operands[value.slot].instruction;
           });
  };
  if (std::ranges::any_of(kernel.values, loads_a_result)) return false;
  std::vector<std::pair<InstructionId, const Store*>> earlier;
  for (const Store& store : kernel.stores) {
    if (!program[target_of(kernel, store)].is_write()) continue;
    // Points that store nothing may load an element while another changes it, and must not raise.
    const bool has_idle_points = store.axes != kernel.domain() || store.condition != no_value;
    if (has_idle_points && !kernel.raising_checks.empty()) return false;
    const InstructionId old = origin_of(program, kernel, target_of(kernel, store));
    if (!staging.is_retained[old] && reads_what_it_changes(program, kernel, old, store))
      return false;
    for (const auto& [array, other] : earlier) {
      if (array == old && kernel.indices.may_meet(other->index, store.index)) return false;
    }
    earlier.emplace_back(old, &store);
  }
  return true;
}

}  // namespace ingot::schedule
