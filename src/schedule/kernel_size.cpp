#include "schedule/kernel_size.hpp"

#include <bit>

namespace ingot::schedule {
namespace {

using graph::Kind;

constexpr int nested_axis_width = 6;
/// Index maps that stand side by side simplify to sums. Stacked deeper than this they seldom do,
/// and the divisions of each take as long to compile as many operations.
constexpr int simple_index_depth = 8;
constexpr int deep_index_operations = 40;
/// An operation this long, such as a random draw, counts for the instructions that it inlines.
constexpr int long_operation_cost = 60;

KernelSize width_and_operations(const graph::Program& program, graph::InstructionId id,
                                int index_depth) {
  const graph::Instruction& instruction = program[id];
  switch (instruction.kind) {
    case Kind::scalar: return {1, 1};
    case Kind::reduce: {
      const AxisMask reduced = program.reduced_shape(id).reduced;
      return {nested_axis_width * std::popcount(reduced), 1};
    }
    case Kind::map: {
      const graph::OpInfo& op = info(static_cast<graph::Op>(instruction.code));
      return {0, op.cost >= long_operation_cost && !op.is_vector_math ? op.cost : 1};
    }
    default: break;
  }
  // A join clamps, compares and chooses for each part.
  const int operations = instruction.kind == Kind::join ? 3 * instruction.input_count : 1;
  return {0, operations +
                 (is_deep_index_map(instruction, index_depth) ? deep_index_operations - 1 : 0)};
}

}  // namespace

bool is_deep_index_map(const graph::Instruction& instruction, int index_depth) {
  return is_index_map(instruction) && index_depth >= simple_index_depth;
}

KernelSize own_size(const graph::Program& program, graph::InstructionId id, int index_depth,
                    const Target& target) {
  const graph::Instruction& instruction = program[id];
  KernelSize size = width_and_operations(program, id, index_depth);
  const Dtype operands =
      instruction.input_count > 0 ? program[instruction.inputs().back()].dtype : instruction.dtype;
  size.compile_cost =
      compile_cost(instruction.kind, instruction.code, instruction.dtype, operands, target);
  return size;
}

}  // namespace ingot::schedule
