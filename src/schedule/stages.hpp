// Decides which instructions are computed once, in a stage of their own, and which are inlined
// into each of their consumers.
//
//   %1 = exp %0               stage %2: reads %0       (a long reduction)
//   %2 = sum %1         =>    stage %3: reads %0 %2    (asked for)
//   %3 = divide %1 %2         %1 is inlined into both
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/target.hpp"
#include "graph/program.hpp"
#include "schedule/kernel_size.hpp"

namespace ingot::schedule {

using graph::InstructionId;

/// Why an instruction is not inlined.
enum class Reason : uint8_t {
  none,
  buffer,
  requested,
  assigned,
  demanded_again,
  write,
  written_to,
  read_before_write,
  overlaps_write,
  long_reduction,
  wide_rows,
  reinterpreted,
  call,
  read_by_call,
  costly_to_repeat,
  kernel_too_large,
  frees_temporaries,
};

/// Completes "it is stored because ...".
std::string_view explanation(Reason reason);

/// An instruction that a stage computes in passing.
struct InlinedValue {
  InstructionId id;
  /// Equal paths index it alike.
  int path;
  /// What it adds to the kernel, with the room for its inputs.
  KernelSize size;
};

struct Stage {
  InstructionId result;
  /// The stored instructions that it reads, in rising order.
  std::vector<InstructionId> sources;
  KernelSize kernel_size;
  std::vector<InlinedValue> inlined;
};

struct Staging {
  /// Each comes after its sources, and a write after the other readers of what it overwrites.
  std::vector<Stage> stages;
  // For each instruction:
  std::vector<Reason> reasons;
  /// Whether it is a buffer or a stage's result.
  std::vector<bool> is_stored;
  /// Whether its result must outlast the plan, even if no later kernel reads it.
  std::vector<bool> is_retained;
  /// Whether a write starts from it.
  std::vector<bool> is_overwritten;
};

/// `forced` has, for each instruction, the reason to store it that an earlier choice has shown.
Staging choose_stages(const graph::Program& program, const std::vector<Reason>& forced,
                      const Target& target);

}  // namespace ingot::schedule
