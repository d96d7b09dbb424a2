// What a routine is told of a call whose launches it writes.
#pragma once

#include "codegen/generate.hpp"

namespace ingot::codegen {

/// Where an input or a result lies.
struct Place {
  graph::InstructionId buffer = -1;
  int64_t start = 0;
};

/// What an input or a result holds. A plan that asks for one serves that size alone.
struct Sequence {
  Dtype dtype;
  int64_t size;
  int alignment;
};

struct Call {
  const graph::Program& program;
  graph::InstructionId id;
  const Target& target;

  const graph::Routine& routine() const { return *program.invocation(id).routine; }
  graph::Words parameters() const { return program.invocation(id).parameters; }
  std::span<const SymInt> numbers() const { return program.numbers(id); }
  /// With several results, it is the bytes of them all.
  Sequence result() const { return sequence(id); }
  Sequence input(int index) const { return sequence(in(index).buffer); }
  Sequence sequence(graph::InstructionId of) const {
    return {program[of].dtype, program[of].size.specialized(), program[of].alignment};
  }

  /// The size of an input, for launches that serve any.
  SymInt symbolic_size(int input) const { return program[in(input).buffer].size; }
  Dtype result_dtype() const { return program[id].dtype; }

  int input_count() const { return program[id].input_count; }
  Place in(int index) const { return {program[id].input_ids[index]}; }
  Place out(int index = 0) const {
    return {id, index == 0 ? 0 : program.invocation(id).result_starts[index]};
  }
};

}  // namespace ingot::codegen
