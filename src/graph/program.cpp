#include "graph/program.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "graph/routine.hpp"

namespace ingot::graph {

uint64_t Program::hash() const {
  const auto hash_bytes = [](const auto& items) {
    const auto bytes = std::as_bytes(std::span(items));
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  return hash_bytes(instructions) * 31 + hash_bytes(words);
}

bool Program::operator==(const Program& other) const {
  return size() == other.size() && words == other.words &&
         (instructions.empty() || std::memcmp(instructions.data(), other.instructions.data(),
                                              instructions.size() * sizeof(Instruction)) == 0);
}

std::string_view Program::name(InstructionId id) const {
  const Instruction& instruction = instructions[id];
  switch (instruction.kind) {
    case Kind::map: return info(static_cast<Op>(instruction.code)).name;
    case Kind::reduce: return graph::name(static_cast<Reducer>(instruction.code));
    case Kind::call: return graph::name(static_cast<Routine>(instruction.code));
    default: return graph::name(instruction.kind);
  }
}

std::string Program::text() const {
  std::string text;
  for (InstructionId id = 0; id < size(); ++id) {
    const Instruction& instruction = instructions[id];
    text += fmt::format("%{}: {}[{}] = {}", id, instruction.dtype, instruction.size, name(id));
    for (const InstructionId input : instruction.inputs()) text += fmt::format(" %{}", input);
    for (const int64_t word : parameters(id)) text += fmt::format(" {}", word);
    text += instruction.is_root ? "  (asked for)\n" : "\n";
  }
  return text;
}

}  // namespace ingot::graph
