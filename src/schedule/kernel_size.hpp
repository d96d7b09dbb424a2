// Measures what instructions put into a kernel, which has room for only so much.
#pragma once

#include "graph/program.hpp"
#include "schedule/compile_cost.hpp"

namespace ingot::schedule {

struct KernelSize {
  /// Arguments, and nested axes at a higher price.
  int width = 0;
  int operations = 0;
  int compile_cost = 0;

  bool fits() const {
    return width <= 200 && operations <= 1000 && compile_cost <= most_compile_cost;
  }
  KernelSize operator+(const KernelSize& other) const {
    return {width + other.width, operations + other.operations, compile_cost + other.compile_cost};
  }
  KernelSize operator-(const KernelSize& other) const {
    return {width - other.width, operations - other.operations, compile_cost - other.compile_cost};
  }
  KernelSize& operator+=(const KernelSize& other) { return *this = *this + other; }
};

/// What reading one stored array takes.
inline constexpr KernelSize one_argument{1, 0};

inline bool is_index_map(const graph::Instruction& instruction) {
  return instruction.kind == graph::Kind::view || instruction.kind == graph::Kind::extend ||
         instruction.kind == graph::Kind::join;
}

/// Whether it is an index map that is unlikely to simplify beneath `index_depth` others.
bool is_deep_index_map(const graph::Instruction& instruction, int index_depth);

/// Of one instruction without its inputs, inlined beneath `index_depth` index maps.
KernelSize own_size(const graph::Program& program, graph::InstructionId id, int index_depth,
                    const Target& target);

}  // namespace ingot::schedule
