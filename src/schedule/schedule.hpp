// The scheduler: from a program and a target to the steps that compute it. It touches no device.
#pragma once

#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "core/target.hpp"
#include "graph/damage.hpp"
#include "schedule/cpu_mapping.hpp"
#include "schedule/gpu_mapping.hpp"
#include "schedule/groups.hpp"
#include "schedule/kernel.hpp"
#include "schedule/parts.hpp"
#include "schedule/stages.hpp"
#include "schedule/stencil/tiles.hpp"

namespace ingot::schedule {

struct Output {
  enum class Memory : uint8_t {
    fresh,
    reused,  ///< The buffer of `origin`, an input or an earlier output that nothing else needs.
    copied,  ///< A copy of the buffer of `origin`.
    none,    ///< A write between the turns of a stencil, of which only the data errors are kept.
  };

  /// An input or a flag of the step, and what a bad position there does to the output.
  struct ErrorSource {
    int number;
    graph::Damage fate;
  };

  InstructionId instruction;
  Reason reason;
  SymInt bytes;
  Memory memory = Memory::fresh;
  InstructionId origin = -1;
  /// Of a write, the array before it, and of an update what it overwrites there.
  InstructionId old = -1;
  std::optional<graph::SymLayout> overwritten = {};
  Dtype dtype = uint8;
  /// Where its data errors may come from, besides that.
  std::vector<ErrorSource> error_inputs = {};
  std::vector<ErrorSource> error_flags = {};
};

/// Empty until the last pass, and where there is no kernel.
using Mapping = std::variant<std::monostate, CpuMapping, GpuMapping>;

struct Step {
  /// A step has a kernel or a stencil, or is the call that is its one output, or only allocates.
  std::optional<Kernel> kernel;
  /// If there are any, the kernel runs for each of them, in one launch.
  std::vector<Part> parts;
  std::optional<TiledStencil> stencil;
  Mapping mapping;
  bool is_call = false;
  std::vector<InstructionId> inputs;
  std::vector<Output> outputs;
  /// The buffers that nothing reads or keeps after this step.
  std::vector<InstructionId> releases;
  /// For each of the kernel's error flags, the damage that it stands for.
  std::vector<graph::Damage> flags;
  /// Why it is no part of an earlier step, which `other` numbers.
  FusionOutcome fusion;
};

struct Schedule {
  std::vector<Step> steps;
  /// The traced_id of each node that stays pending and may be demanded again, in rising order.
  std::vector<InstructionId> left_pending;
  /// As the passes rewrote it.
  graph::Program program = {};
};

/// It is given each pass's name, and its result as text.
using PassObserver = std::function<void(std::string_view pass, const std::string& result)>;

/// Runs every pass, in the order that its body lists them.
Schedule make_schedule(graph::Program traced, const Target& target,
                       const PassObserver& observer = {});

}  // namespace ingot::schedule
