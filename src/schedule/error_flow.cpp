#include "schedule/error_flow.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>

namespace ingot::schedule {
namespace {

using graph::Damage;

/// What a bad position in each instruction beneath an output does to that output.
using Fates = std::map<InstructionId, Damage, std::greater<>>;

/// Whether a reader takes its errors from the taint of `id`, which is an input or a write that the
/// step has made. A write may have healed its array.
bool has_own_taint(const graph::Program& program, const Step& step, InstructionId id) {
  return std::ranges::count(step.inputs, id) > 0 || program[id].is_write();
}

/// The backward slice of `output`, down to values with their own taints. It leaves out the old
/// value of a write, unless the write also reads that.
Fates slice_of(const graph::Program& program, const Step& step, InstructionId output) {
  Fates fates{{output, Damage::bad_position}};
  // In falling order, so each instruction comes after all its readers.
  for (const auto& [id, fate] : fates) {
    if (id != output && has_own_taint(program, step, id)) continue;
    const graph::Instruction& instruction = program[id];
    for (int input = instruction.is_write() ? 1 : 0; input < instruction.input_count; ++input) {
      const Damage here = graph::fate_of_bad_position(instruction.kind, instruction.code, input,
                                                      program.attributes(id));
      Damage& worst = fates[instruction.input_ids[input]];
      worst = std::max(worst, graph::carried(here, fate));
    }
  }
  return fates;
}

/// Checks that agree in all of this share a flag.
struct Consequence {
  DataError error = DataError::none;
  Damage damage = Damage::harmless;
  /// For each output that depends on the check.
  std::map<size_t, Damage> fates = {};

  bool operator==(const Consequence&) const = default;
};

void assign_flags(const graph::Program& program, const std::vector<Fates>& slices, Step& step) {
  Kernel& kernel = *step.kernel;
  std::map<ValueId, Consequence> by_check;
  for (const auto& [id, check] : kernel.raising_checks) {
    Consequence& consequence = by_check[check];
    consequence.error = kernel.values[check].error;
    consequence.damage = graph::damage_raised_by(program[id].kind);
    for (size_t output = 0; output < slices.size(); ++output) {
      const auto found = slices[output].find(id);
      if (found == slices[output].end()) continue;
      consequence.fates[output] = std::max(consequence.fates[output], found->second);
    }
  }

  std::vector<Consequence> flags;
  for (const auto& [check, consequence] : by_check) {
    const auto flag = static_cast<int>(std::ranges::find(flags, consequence) - flags.begin());
    kernel.values[check].flag = flag;
    if (flag < std::ssize(flags)) continue;
    flags.push_back(consequence);
    step.flags.push_back(consequence.damage);
    for (const auto& [output, fate] : consequence.fates) {
      step.outputs[output].error_flags.push_back({flag, fate});
    }
  }
}

}  // namespace

void trace_error_flow(const graph::Program& program, Step& step) {
  std::vector<Fates> slices;
  for (Output& output : step.outputs) {
    const graph::Instruction& result = program[output.instruction];
    output.dtype = result.dtype;
    if (result.is_write()) output.old = result.input_ids[0];
    if (result.kind == graph::Kind::update) output.overwritten = program.layout(output.instruction);
    const Fates& slice = slices.emplace_back(slice_of(program, step, output.instruction));
    for (auto entry = slice.rbegin(); entry != slice.rend(); ++entry) {
      const auto [id, fate] = *entry;
      if (id == output.instruction || !has_own_taint(program, step, id)) continue;
      output.error_inputs.push_back({id, fate});
    }
  }
  if (step.kernel) assign_flags(program, slices, step);
}

}  // namespace ingot::schedule
