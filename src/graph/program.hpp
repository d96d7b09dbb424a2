// A piece of the graph as plain data: the scheduler's input, and the key to its plan.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "graph/node.hpp"
#include "graph/operation.hpp"
#include "graph/routine.hpp"

namespace ingot::graph {

/// An instruction's index in its Program.
using InstructionId = int32_t;

/// A node without its addresses and scalar values. It has no padding, so it hashes as bytes.
struct Instruction {
  Kind kind;
  uint8_t code;
  Dtype dtype;
  uint8_t input_count;
  /// It was asked for.
  bool is_root;
  /// An array, or a node outside this program, refers to it.
  bool escapes;
  bool is_fast_math;
  bool was_assigned;
  bool was_demanded;
  /// Of its address in bytes, up to 16, once it is stored.
  uint8_t alignment;
  uint16_t word_count;
  int32_t first_word;
  int64_t size;
  /// Earlier instructions.
  std::array<InstructionId, most_inputs> input_ids;

  std::span<const InstructionId> inputs() const { return {input_ids.data(), input_count}; }
  int64_t bytes() const { return size * info(dtype).bytes; }
  bool is_write() const { return kind == Kind::update || kind == Kind::scatter; }
  /// Of a scalar where a routine looks for zeros. No other scalar's value is known to a plan.
  bool is_known_zero() const { return kind == Kind::scalar && code != 0; }
  bool is(Op op) const { return kind == Kind::map && code == static_cast<uint8_t>(op); }
  bool is(Reducer reducer) const {
    return kind == Kind::reduce && code == static_cast<uint8_t>(reducer);
  }
};
static_assert(std::has_unique_object_representations_v<Instruction>);

/// Where a buffer is reached only through views and updates, their offsets count from the first of
/// them (the buffer's anchor). So a loop over the rows of a matrix is one program, run many times.
struct Program {
  std::vector<Instruction> instructions;
  std::vector<int64_t> words;
  /// Those whose numbers are among the words.
  std::vector<UserFunctionRef> functions;
  /// Those that it calls, in the order of their first calls.
  std::vector<const Routine*> routines = {};

  InstructionId size() const { return static_cast<InstructionId>(instructions.size()); }
  const Instruction& operator[](InstructionId id) const { return instructions[id]; }
  Words parameters(InstructionId id) const {
    return Words(words).subspan(instructions[id].first_word, instructions[id].word_count);
  }

  Invocation invocation(InstructionId id) const { return unpack_invocation(parameters(id)); }

  uint64_t hash() const;
  bool operator==(const Program& other) const;
};

}  // namespace ingot::graph
