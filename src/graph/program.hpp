// The scheduler's input: a skeleton with its sizes, extents and offsets, which may be symbolic.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/symbolic.hpp"
#include "graph/skeleton.hpp"

namespace ingot::graph {

struct Instruction : Wiring {
  SymInt size;
  /// Its number in the trace, or -1 if a pass added it.
  InstructionId traced_id = -1;
  /// Whether a node reads it that a pass has left out of the program.
  bool has_dropped_reader = false;
  /// Of an update, whether it writes one of the cells of write_as_cells().
  bool is_cell = false;
  /// Of a reduction, whether strip_mine() made it.
  bool is_strip = false;

  SymInt bytes() const { return size * info(dtype).bytes; }
  bool is_always_stored() const {
    return kind == Kind::buffer || kind == Kind::call || is_write() || is_root;
  }
  /// Whether a pass may compute it in passing. A named temporary is passed over once, and stored
  /// when it is demanded again.
  bool may_be_passed_over() const {
    return !is_root && !(escapes && (was_demanded || was_assigned));
  }
};

/// The points over which something is computed, and which of their axes are reduced.
using IterationDomain = BasicReducedShape<SymInt, SymShape>;

/// Where a buffer is reached only through views, their offsets count from the first of
/// them (the buffer's anchor). So a loop over the rows of a matrix has the same numbers each time.
struct Program {
  Program() = default;
  Program(const Skeleton& skeleton, std::vector<SymInt> all_numbers);

  std::vector<Instruction> instructions;
  std::vector<int64_t> attribute_words;
  std::vector<SymInt> number_words;
  std::vector<UserFunctionRef> functions;
  std::vector<const Routine*> routines;
  TimeTiling time_tiling;
  /// The graph as it is, whatever the passes make of the instructions.
  std::vector<Wiring> traced;

  InstructionId size() const { return static_cast<InstructionId>(instructions.size()); }
  const Instruction& operator[](InstructionId id) const { return instructions[id]; }

  /// The two parts of a node's parameters: see attribute_count().
  Words attributes(InstructionId id) const {
    const Instruction& instruction = instructions[id];
    return Words(attribute_words).subspan(instruction.first_attribute, instruction.attribute_count);
  }
  std::span<const SymInt> numbers(InstructionId id) const {
    const Instruction& instruction = instructions[id];
    return std::span(number_words).subspan(instruction.first_number, instruction.number_count);
  }

  // The same, for the kinds that have them.
  SymLayout layout(InstructionId id) const;
  BasicExtension<SymInt> extension(InstructionId id) const;
  IterationDomain reduced_shape(InstructionId id) const;
  Invocation invocation(InstructionId id) const { return unpack_invocation(attributes(id)); }

  /// Makes `id` a call that gives the same values.
  void redefine_as_call(InstructionId id, const Invocation& call,
                        std::span<const InstructionId> inputs);
};

}  // namespace ingot::graph
