// What a routine is told of a call whose launches it writes.
#pragma once

#include "codegen/generate.hpp"

namespace ingot::codegen {

/// Where an input or a result lies.
struct Place {
  graph::InstructionId buffer = -1;
  int64_t start = 0;
};

struct Call {
  const graph::Program& program;
  graph::InstructionId id;
  const Target& target;

  const graph::Routine& routine() const { return *program.invocation(id).routine; }
  graph::Words parameters() const { return program.invocation(id).parameters; }
  /// With several results, it is the bytes of them all.
  const graph::Instruction& result() const { return program[id]; }
  const graph::Instruction& input(int index) const { return program[in(index).buffer]; }

  Place in(int index) const { return {result().input_ids[index]}; }
  Place out(int index = 0) const {
    return {id, index == 0 ? 0 : program.invocation(id).result_starts[index]};
  }
};

}  // namespace ingot::codegen
