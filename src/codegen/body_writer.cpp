#include "codegen/body_writer.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "codegen/user_text.hpp"
#include "schedule/predicates.hpp"

namespace ingot::codegen {
namespace {

/// Orders straight-line work: fewer lanes first, then by how many whole-tile values stand in the
/// way.
struct Slot {
  int lane_axes;
  AxisSet lanes;
  int phase;
  bool is_loop;
  auto operator<=>(const Slot&) const = default;
};

}  // namespace

BodyWriter::BodyWriter(const Kernel& source_kernel, Arguments kernel_arguments)
    : ValueOrder(source_kernel),
      arguments(std::move(kernel_arguments)),
      predicates_(schedule::find_predicates(kernel)),
      is_local_(kernel.values.size()) {}

void BodyWriter::set_user_error_flag() {
  if (!has_checked_divisions(kernel)) return;
  code.line("user::error_flags = u64({});", arguments.error_flag(0));
}

void BodyWriter::compute(const std::vector<ValueId>& targets, const std::vector<Sink>& sinks) {
  std::vector<ValueId> roots = targets;
  for (const Sink& sink : sinks) std::ranges::copy(sink.uses, std::back_inserter(roots));
  compute_reductions(roots);

  std::map<ValueId, Slot> slots;
  std::map<Slot, std::vector<ValueId>> runs;
  std::vector<bool> is_kept(kernel.values.size());
  for (const ValueId id : targets) is_kept[id] = true;
  const auto keep_those_elsewhere = [&](const std::vector<ValueId>& used, const Slot& slot) {
    for (const ValueId id : used) {
      if (slots.contains(id) && slots[id] != slot) is_kept[id] = true;
    }
  };
  const auto slot_for = [&](AxisSet axes, bool is_loop) {
    return Slot{std::popcount(lane_set(axes)), lane_set(axes), 0, is_loop};
  };
  int last_phase = 0;
  for (const ValueId id : missing(roots, [](const Value&) { return true; })) {
    const std::vector<ValueId> used = uses(kernel.values[id]);
    Slot slot = slot_for(kernel.values[id].axes, !is_whole_tile(kernel.values[id]));
    for (const ValueId input : used) {
      const auto source = slots.find(input);
      if (source == slots.end() || source->second.lanes != slot.lanes) continue;
      const bool ends_a_loop = source->second.is_loop && !slot.is_loop;
      slot.phase = std::max(slot.phase, source->second.phase + (ends_a_loop ? 1 : 0));
    }
    keep_those_elsewhere(used, slot);
    slots[id] = slot;
    runs[slot].push_back(id);
    last_phase = std::max(last_phase, slot.phase);
  }

  // Sinks share the last loop of all, so that nothing is stored before everything has been loaded.
  Slot last = slot_for(sinks.empty() ? 0 : sinks.front().axes, true);
  last.phase = last_phase;
  if (!sinks.empty()) runs.try_emplace(last);
  for (const Sink& sink : sinks) keep_those_elsewhere(sink.uses, last);
  for (const auto& [slot, run] : runs) {
    if (slot.is_loop) {
      write_run(slot.lanes, run, slot == last ? sinks : std::vector<Sink>(), is_kept);
    } else {
      write_whole_tiles(run);
      for (const ValueId id : run) is_ready[id] = true;
    }
  }
}

void BodyWriter::write_run(AxisSet lanes, std::span<const ValueId> run,
                           const std::vector<Sink>& sinks, const std::vector<bool>& is_kept) {
  for (const ValueId id : run) {
    is_local_[id] = lanes != 0 && !is_kept[id];
    is_ready[id] = !is_local_[id];
    if (lanes != 0 && is_kept[id]) code.line("{};", declarator(id));
  }
  const size_t loops = open_lanes(lanes);
  for (const ValueId id : run) {
    if (lanes == 0 || is_local_[id]) {
      // Not const: g++ then keeps a struct in memory, and does not vectorise the loop.
      code.line("{} {} = {};", value_type(kernel.values[id]), operand(id), expression(id));
    } else {
      code.line("{} = {};", operand(id), expression(id));
    }
  }
  for (const Sink& sink : sinks) code.line("{}", sink.statement());
  code.close(loops);
  for (const ValueId id : run) is_local_[id] = false;
}

std::string BodyWriter::expression(ValueId id) {
  static constexpr std::array tests{"is_nonzero", "is_nonnegative", "is_index", "is_position"};
  const Value& value = kernel.values[id];
  // A check and the position that it guards have one input, and so one argument for their extent.
  const auto with_extent = [&] {
    if (value.extent == 0) return operands(value);
    return operands(value) + ", " + arguments.number("bound", value.inputs[0], value.extent);
  };
  switch (value.kind) {
    case Value::Kind::apply: return applied_expression(value);
    case Value::Kind::check: {
      const std::string test = fmt::format("{}({})", tests[value.code], with_extent());
      return value.error == DataError::none ? test : require(value, test);
    }
    case Value::Kind::position: return fmt::format("position({})", with_extent());
    case Value::Kind::guard: return fmt::format("guard({})", operands(value));
    default: return indexed_expression(id);
  }
}

std::string BodyWriter::applied_expression(const Value& value) {
  std::string call = fmt::format("{}({})", function_name(value), operands(value));
  const ValueId predicate = predicate_of(value);
  if (predicate == schedule::no_value) return call;
  return fmt::format("{} ? {} : {}{{}}", operand(predicate), call, value_type(value));
}

std::vector<ValueId> BodyWriter::uses(const Value& value) const {
  std::vector<ValueId> used = kernel.uses(value);
  if (predicate_of(value) != schedule::no_value) used.push_back(predicate_of(value));
  return used;
}

size_t BodyWriter::open_lanes(AxisSet axes) {
  const std::vector<LaneAxis> lanes = lane_loops(axes);
  for (const LaneAxis& lane : lanes) code.open(lane_loop_head(lane));
  return lanes.size();
}

std::vector<BodyWriter::LaneAxis> BodyWriter::lanes_of(AxisSet axes) const {
  std::vector<LaneAxis> lanes = lane_axes;
  std::erase_if(lanes, [&](const LaneAxis& lane) { return !schedule::contains(axes, lane.axis); });
  return lanes;
}

AxisSet BodyWriter::lane_set(AxisSet axes) const {
  AxisSet set = 0;
  for (const LaneAxis& lane : lane_axes) set |= schedule::only(lane.axis);
  return set & axes;
}

int BodyWriter::lane_count(AxisSet axes) const {
  int count = 1;
  for (const LaneAxis& lane : lanes_of(axes)) count *= lane.capacity;
  return count;
}

std::string BodyWriter::flat_lane(AxisSet axes) const {
  std::vector<std::string> terms;
  int stride = lane_count(axes);
  for (const LaneAxis& lane : lanes_of(axes)) {
    stride /= lane.capacity;
    terms.push_back(fmt::format("l{}", lane.axis) +
                    (stride > 1 ? fmt::format(" * {}", stride) : ""));
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

std::string BodyWriter::operand(ValueId id) {
  const Value& value = kernel.values[id];
  if (value.kind == Value::Kind::scalar) return arguments.scalar(value.slot);
  std::string text = value_name(kernel, id);
  if (is_local_[id]) return text;
  for (const LaneAxis& lane : lanes_of(value.axes)) text += fmt::format("[l{}]", lane.axis);
  return text;
}

std::string BodyWriter::operands(const Value& value) {
  std::vector<std::string> texts;
  for (const ValueId input : value.inputs) {
    if (input == schedule::no_value) continue;
    const Value& source = kernel.values[input];
    const bool is_in_array = !is_local_[input] && lane_set(source.axes) != 0;
    texts.push_back(is_in_array ? lane_of_array(input) : operand(input));
  }
  return join(texts);
}

std::string BodyWriter::declarator(ValueId id) const {
  std::string text = fmt::format("{} {}", value_type(kernel.values[id]), value_name(kernel, id));
  for (const LaneAxis& lane : lanes_of(kernel.values[id].axes)) {
    text += fmt::format("[{}]", lane.capacity);
  }
  return text;
}

}  // namespace ingot::codegen
