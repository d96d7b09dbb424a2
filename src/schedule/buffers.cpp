#include "schedule/buffers.hpp"

#include <algorithm>

#include "schedule/overlap.hpp"

namespace ingot::schedule {
namespace {

/// For each instruction, whether something refers to it once the plan has run.
std::vector<bool> find_survivors(const graph::Program& program, Schedule& schedule) {
  std::vector<bool> has_result(program.size());
  for (const Step& step : schedule.steps) {
    for (const Output& output : step.outputs) has_result[output.instruction] = true;
  }
  std::vector<bool> survives(program.size());
  for (InstructionId id = program.size() - 1; id >= 0; --id) {
    if (program[id].escapes) survives[id] = true;
    if (!survives[id] || has_result[id] || program[id].input_count == 0) continue;
    schedule.left_pending.push_back(id);
    for (const InstructionId input : program[id].inputs()) survives[input] = true;
  }
  std::reverse(schedule.left_pending.begin(), schedule.left_pending.end());
  return survives;
}

/// Whether `output` may be written over `input`, point by point.
bool can_overwrite(const graph::Program& program, const Kernel& kernel, InstructionId output,
                   InstructionId input) {
  const SymInt points = kernel.points(kernel.domain());
  if (program[output].size != points || program[input].size != points ||
      program[input].bytes() != program[output].bytes() ||
      program[input].alignment < program[output].alignment) {
    return false;
  }
  return std::all_of(kernel.values.begin(), kernel.values.end(), [&](const Value& value) {
    return value.kind != Value::Kind::load || kernel.operands[value.slot].instruction != input ||
           (value.index == kernel.point_index && value.dtype == program[input].dtype);
  });
}

/// The input that `id` starts as, if it is a call that overwrites one.
std::optional<InstructionId> overwritten_by(const graph::Program& program, InstructionId id) {
  if (program[id].kind != graph::Kind::call) return {};
  const graph::Invocation call = program.invocation(id);
  const auto choose = call.routine->overwritten_input;
  const std::optional<int> index = choose != nullptr ? choose(call.parameters) : std::nullopt;
  return index ? std::optional(program[id].input_ids[*index]) : std::nullopt;
}

/// Takes the origin of `output`, if it has one to reuse, out of the step's releases.
void place(const graph::Program& program, Step& step, Output& output) {
  const graph::Instruction& instruction = program[output.instruction];
  const std::optional<InstructionId> overwritten = overwritten_by(program, output.instruction);
  const auto reusable = std::find_if(step.releases.begin(), step.releases.end(), [&](auto input) {
    if (overwritten) {
      return input == *overwritten && program[input].alignment >= instruction.alignment &&
             program[input].bytes() == instruction.bytes() &&
             std::ranges::count(instruction.inputs(), input) == 1;
    }
    if (!instruction.is_write()) {
      return step.kernel && can_overwrite(program, *step.kernel, output.instruction, input);
    }
    return input == instruction.input_ids[0] && step.kernel &&
           can_write_in_place(program, *step.kernel, output.instruction);
  });
  if (reusable != step.releases.end()) {
    output.memory = Output::Memory::reused;
    output.origin = *reusable;
    step.releases.erase(reusable);
  } else if (instruction.is_write() || overwritten) {
    output.memory = Output::Memory::copied;
    output.origin = overwritten.value_or(instruction.input_ids[0]);
  }
}

}  // namespace

void assign_buffers(const graph::Program& program, Schedule& schedule) {
  std::vector<bool> is_needed_later = find_survivors(program, schedule);
  for (auto step = schedule.steps.rbegin(); step != schedule.steps.rend(); ++step) {
    for (const InstructionId input : step->inputs) {
      if (!is_needed_later[input]) step->releases.push_back(input);
      is_needed_later[input] = true;
    }
    for (Output& output : step->outputs) place(program, *step, output);
  }
}

}  // namespace ingot::schedule
