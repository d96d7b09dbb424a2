#include "schedule/dump.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "graph/routine.hpp"

namespace ingot::schedule {
namespace {

std::string_view opcode(const graph::Program& program, InstructionId id) {
  const graph::Instruction& instruction = program[id];
  using enum graph::Kind;
  switch (instruction.kind) {
    case buffer: return "buffer";
    case empty: return "empty";
    case scalar: return "scalar";
    case iota: return "iota";
    case map: return info(static_cast<graph::Op>(instruction.code)).name;
    case view: return "view";
    case extend: return "extend";
    case join: return "join";
    case bitcast: return "bitcast";
    case offset: return "offset";
    case gather: return "gather";
    case reduce: return info(static_cast<graph::Reducer>(instruction.code)).name;
    case update: return "update";
    case scatter: return "scatter";
    case call: return program.invocation(id).routine->name;
    case composite: break;
  }
  return "";
}

/// " %1 %4", or nothing.
std::string listed(std::span<const InstructionId> ids) {
  std::string text;
  for (const InstructionId id : ids) text += fmt::format(" %{}", id);
  return text;
}

std::string described(const Output& output) {
  std::string text = fmt::format("writes %{}", output.instruction);
  if (output.memory == Output::Memory::none) return "";
  if (output.memory != Output::Memory::fresh) {
    const bool is_reused = output.memory == Output::Memory::reused;
    text += fmt::format(" {} %{}", is_reused ? "over" : "into a copy of", output.origin);
  }
  for (const Output::ErrorSource& flag : output.error_flags) {
    text += fmt::format(", which error flag {} spoils", flag.number);
  }
  return text + '\n';
}

}  // namespace

std::string dump(const graph::Program& program) {
  std::string text;
  for (InstructionId id = 0; id < program.size(); ++id) {
    const graph::Instruction& instruction = program[id];
    text += fmt::format("%{}: {}[{}] = {}{}", id, instruction.dtype, instruction.size.hint(),
                        opcode(program, id), listed(instruction.inputs()));
    const bool is_call = instruction.kind == graph::Kind::call;
    const graph::Words first = is_call ? program.invocation(id).parameters : program.attributes(id);
    std::vector<int64_t> words(first.begin(), first.end());
    for (const SymInt number : program.numbers(id)) words.push_back(number.hint());
    if (!words.empty()) text += fmt::format(" ({})", fmt::join(words, ", "));
    text += '\n';
  }
  return text;
}

std::string dump(const Staging& staging) {
  std::string text;
  for (const Stage& stage : staging.stages) {
    text += fmt::format("stage %{}: reads{}; stored because {}\n", stage.result,
                        listed(stage.sources), explanation(staging.reasons[stage.result]));
  }
  return text;
}

std::string dump(const std::vector<Group>& groups) {
  std::string text;
  for (size_t number = 0; number < groups.size(); ++number) {
    const Group& group = groups[number];
    text += fmt::format("group {}: computes{} over {}; reads{}\n", number, listed(group.members),
                        group.domain.shape.hint(), listed(group.sources));
  }
  return text;
}

std::string dump(const std::vector<Step>& steps) {
  std::string text;
  for (size_t number = 0; number < steps.size(); ++number) {
    const Step& step = steps[number];
    text += fmt::format("step {}: reads{}\n", number, listed(step.inputs));
    if (step.kernel) text += step.kernel->text();
    if (!step.parts.empty()) text += fmt::format("in {} parts\n", step.parts.size());
    if (step.stencil) text += step.stencil->text();
    for (const Output& output : step.outputs) text += described(output);
    if (!step.releases.empty()) text += fmt::format("frees{}\n", listed(step.releases));
    if (const auto* gpu = std::get_if<GpuMapping>(&step.mapping)) text += gpu->text() + '\n';
    if (const auto* cpu = std::get_if<CpuMapping>(&step.mapping)) text += cpu->text() + '\n';
  }
  return text;
}

}  // namespace ingot::schedule
