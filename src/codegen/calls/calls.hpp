// The launches of a call: functions of libraries, and instances of the hand-written kernel
// templates in runtime_kernels/. Sources depend on dtypes alone, so a new length compiles nothing.
#pragma once

#include <vector>

#include "codegen/generate.hpp"
#include "graph/routine.hpp"

namespace ingot::codegen {

struct Call {
  const graph::Program& program;
  graph::InstructionId id;
  const Target& target;

  const graph::Instruction& result() const { return program[id]; }
  graph::InstructionId input_id(int index) const { return result().input_ids[index]; }
  const graph::Instruction& input(int index) const { return program[input_id(index)]; }
  graph::Routine routine() const { return static_cast<graph::Routine>(result().code); }
};

std::vector<Launchable> write_call(const Call& call);

// One for each family of routines.
std::vector<Launchable> write_scan(const Call& call);
Launchable write_product(const Call& call);
Launchable write_convolution(const Call& call);
Launchable write_count_tiles(const Call& call);
Launchable write_compress(const Call& call);
Launchable write_sort(const Call& call);
std::vector<Launchable> write_count_bins(const Call& call);
std::vector<Launchable> write_last_writers(const Call& call);

}  // namespace ingot::codegen
