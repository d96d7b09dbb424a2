#include "schedule/shared_launches.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace ingot::schedule {
namespace {

/// For each map of only maps, buffers and scalars, a number that it shares with those that apply
/// the same operations. It is -1 for any other instruction but those sources.
std::vector<int> number_formulas(const graph::Program& program) {
  std::vector<int> formulas(program.size(), -1);
  std::map<std::vector<int>, int> known;
  for (InstructionId id = 0; id < program.size(); ++id) {
    const graph::Instruction& value = program[id];
    using enum graph::Kind;
    if (value.kind != map && value.kind != buffer && value.kind != scalar) continue;
    // A step with error flags shares no launch.
    const DataError error =
        graph::error_raised_by(value.kind, value.code, value.dtype, program.attributes(id));
    if (error != DataError::none) continue;
    std::vector<int> formula{static_cast<int>(value.kind), static_cast<int>(value.dtype),
                             value.kind == map ? value.code : 0};
    for (const InstructionId input : value.inputs()) formula.push_back(formulas[input]);
    if (std::ranges::count(formula, -1) > 0) continue;
    formulas[id] = known.try_emplace(std::move(formula), known.size()).first->second;
  }
  return formulas;
}

/// Whether each point reads and writes its own element of every buffer that has more than one.
bool has_flat_kernel(const Step& step) {
  const auto is_write = [](const Output& output) { return output.old >= 0; };
  if (!step.kernel || !step.flags.empty() || std::ranges::any_of(step.outputs, is_write)) {
    return false;
  }
  const Kernel& kernel = *step.kernel;
  if (kernel.reduced != 0 || kernel.axis_count() > 1) return false;
  const auto is_own = [&](int operand, const Affine& index) {
    return index == kernel.point_index &&
           kernel.operands[operand].size == kernel.points(kernel.domain());
  };
  const auto is_flat_value = [&](const Value& value) {
    if (value.kind == Value::Kind::scalar || value.kind == Value::Kind::apply) return true;
    return value.kind == Value::Kind::load &&
           (is_own(value.slot, value.index) || kernel.operands[value.slot].size == 1);
  };
  const auto is_flat_store = [&](const Store& store) {
    return store.is_plain() && is_own(store.operand, store.index);
  };
  return std::ranges::all_of(kernel.values, is_flat_value) &&
         std::ranges::all_of(kernel.stores, is_flat_store) && !kernel.needs_wide_indices();
}

/// Whether two flat kernels differ only in their points and arguments.
bool have_one_form(const Kernel& first, const Kernel& second) {
  // With one point, to read its own element is to broadcast it.
  const bool has_one_point = first.axis_count() == 0 || second.axis_count() == 0;
  const auto values_agree = [&](const Value& a, const Value& b) {
    return std::tie(a.kind, a.dtype, a.code, a.is_fast_math, a.inputs, a.slot) ==
               std::tie(b.kind, b.dtype, b.code, b.is_fast_math, b.inputs, b.slot) &&
           (has_one_point || a.axes == b.axes);
  };
  const auto stores_agree = [](const Store& a, const Store& b) {
    return a.operand == b.operand && a.value == b.value;
  };
  const auto operands_agree = [](const Operand& a, const Operand& b) {
    return a.dtype == b.dtype && a.alignment == b.alignment;
  };
  return std::ranges::equal(first.values, second.values, values_agree) &&
         std::ranges::equal(first.stores, second.stores, stores_agree) &&
         std::ranges::equal(first.operands, second.operands, operands_agree);
}

/// Whether `later` needs nothing that `earlier` writes or frees, and overwrites nothing it reads.
bool can_run_together(const Step& earlier, const Step& later) {
  const auto is_written = [&](InstructionId id) {
    return std::ranges::count(earlier.outputs, id, &Output::instruction) > 0;
  };
  const auto is_harmless = [&](const Output& output) {
    if (output.memory != Output::Memory::reused) return earlier.releases.empty();
    return std::ranges::count(earlier.inputs, output.origin) == 0 && !is_written(output.origin);
  };
  return std::ranges::none_of(later.inputs, is_written) &&
         std::ranges::all_of(later.outputs, is_harmless);
}

Part part_of(const Step& step) {
  const Kernel& kernel = *step.kernel;
  Part part{kernel.points(kernel.domain()), {}, {}};
  for (const Operand& operand : kernel.operands) {
    const auto output = std::ranges::find(step.outputs, operand.instruction, &Output::instruction);
    const bool is_reused = output != step.outputs.end() && output->memory == Output::Memory::reused;
    part.buffers.push_back(is_reused ? output->origin : operand.instruction);
  }
  for (const ScalarOperand& scalar : kernel.scalars) part.scalars.push_back(scalar.instruction);
  return part;
}

bool repeat_buffers_alike(const Part& first, const Part& second) {
  for (int operand = 0; operand < std::ssize(first.buffers); ++operand) {
    if (first.first_with_buffer_of(operand) != second.first_with_buffer_of(operand)) return false;
  }
  return true;
}

/// Moves `next` into `shared`, if they can have one launch.
bool try_to_share(Step& shared, Step& next) {
  if (!has_flat_kernel(shared) || !has_flat_kernel(next) ||
      !have_one_form(*shared.kernel, *next.kernel) || !can_run_together(shared, next)) {
    return false;
  }
  std::vector<Part> parts = shared.parts.empty() ? std::vector{part_of(shared)} : shared.parts;
  parts.push_back(part_of(next));
  if (!repeat_buffers_alike(parts.front(), parts.back()) ||
      std::ssize(parts) > most_parts(*shared.kernel, parts)) {
    return false;
  }
  // The kernel's indices must have the range of the largest part.
  if (parts.back().points > shared.kernel->points(shared.kernel->domain())) {
    shared.kernel = std::move(next.kernel);
  }
  shared.parts = std::move(parts);
  for (const InstructionId input : next.inputs) {
    if (std::ranges::count(shared.inputs, input) == 0) shared.inputs.push_back(input);
  }
  std::ranges::move(next.outputs, std::back_inserter(shared.outputs));
  std::ranges::copy(next.releases, std::back_inserter(shared.releases));
  return true;
}

}  // namespace

std::vector<std::vector<const Stage*>> find_repeated_formulas(const graph::Program& program,
                                                              const Staging& staging,
                                                              const Target& target) {
  constexpr size_t most_to_merge = 4;
  if (!target.is_gpu() || staging.stages.size() < 2) return {};
  const std::vector<int> formulas = number_formulas(program);
  std::map<int, std::vector<const Stage*>> by_formula;
  for (const Stage& stage : staging.stages) {
    if (formulas[stage.result] >= 0) by_formula[formulas[stage.result]].push_back(&stage);
  }
  std::vector<std::vector<const Stage*>> repeated;
  for (auto& entry : by_formula) {
    std::vector<const Stage*>& stages = entry.second;
    const auto has_other_size = [&](const Stage* stage) {
      return program[stage->result].size != program[stages.front()->result].size;
    };
    if (stages.size() > most_to_merge || std::ranges::any_of(stages, has_other_size)) {
      repeated.push_back(std::move(stages));
    }
  }
  return repeated;
}

void share_launches(std::vector<Step>& steps, const Target& target) {
  if (!target.is_gpu()) return;
  std::vector<Step> launches;
  std::vector<int> places;
  for (Step& step : steps) {
    if (launches.empty() || !try_to_share(launches.back(), step)) {
      if (step.fusion.other) step.fusion.other = places[*step.fusion.other];
      launches.push_back(std::move(step));
    }
    places.push_back(static_cast<int>(launches.size()) - 1);
  }
  steps = std::move(launches);
}

GpuMapping map_for_parts(const Kernel& kernel, const Target& target) {
  Target all_medium = target;
  all_medium.medium_points = 0;
  all_medium.large_points = std::numeric_limits<int64_t>::max() / 64;
  return map_to_gpu(kernel, all_medium);
}

}  // namespace ingot::schedule
