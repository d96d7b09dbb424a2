#include "codegen/cpu/strip_writer.hpp"

#include <algorithm>
#include <utility>

namespace ingot::codegen {
namespace {

using schedule::contains;
using schedule::only;
using schedule::Term;
using schedule::Variable;

bool is_cast(const Value& value) {
  return value.kind == Value::Kind::apply && value.op() == graph::Op::cast;
}

std::string loaded(const Value& value, const std::string& place) {
  return value.dtype == bool_ ? fmt::format("load_bool({})", place) : place;
}

}  // namespace

StripWriter::StripWriter(const Kernel& source, const schedule::CpuMapping& cpu_mapping)
    : BodyWriter(source, Arguments(source, 8, !source.needs_wide_indices(),
                                   cpu_mapping.is_large() || cpu_mapping.held_axes != 0)),
      mapping(cpu_mapping) {
  for (const int axis : schedule::axes_of(mapping.held_axes)) {
    const auto extent = static_cast<int>(kernel.extents[axis].specialized());
    lane_axes.push_back({axis, extent, std::to_string(extent)});
  }
  if (mapping.lane_axis >= 0) lane_axes.push_back({mapping.lane_axis, mapping.strip, "lanes"});
  open_axes = mapping.held_axes;
}

std::vector<std::string> StripWriter::headers() const {
  std::vector<std::string> names{"cpu_lanes", "cpu_memory"};
  const auto holds_half = [](const Value& value) { return is_half(value.dtype); };
  if (std::ranges::any_of(kernel.values, holds_half)) names.emplace_back("cpu_half");
  if (std::ranges::any_of(kernel.values, schedule::is_vector_math)) names.emplace_back("cpu_math");
  const auto is_complex_math = [](const Value& value) {
    return schedule::is_vector_math(value) && is_complex(value.dtype);
  };
  if (std::ranges::any_of(kernel.values, is_complex_math)) names.emplace_back("cpu_complex_math");
  return names;
}

std::vector<BodyWriter::Sink> StripWriter::sinks_of(const std::vector<Store>& stores) {
  std::vector<Sink> sinks;
  sinks.reserve(stores.size());
  for (const Store& store : stores) {
    sinks.push_back({store.axes, kernel.uses(store), [this, store] { return statement(store); }});
  }
  return sinks;
}

std::string StripWriter::statement(const Store& store) {
  const std::string target = element(store.operand, store.index, site_of(store));
  std::string value = operand(store.value);
  if (store.adds()) {
    value = fmt::format("added<{}>({}, {})", shown_type(kernel, store), target, value);
  }
  if (store.combine == graph::Combine::maximum) {
    value = fmt::format("op::maximum({}, {})", target, value);
  }
  const bool is_conditional = store.condition != schedule::no_value;
  return fmt::format("{}{} = {};", is_conditional ? "if (" + operand(store.condition) + ") " : "",
                     target, value);
}

std::vector<ValueId> StripWriter::values_in_pass(const std::vector<ValueId>& needed) const {
  std::vector<ValueId> found;
  std::vector<bool> is_needed(kernel.values.size());
  for (const ValueId id : needed) is_needed[id] = true;
  for (ValueId id = kernel.value_count() - 1; id >= 0; --id) {
    const Value& value = kernel.values[id];
    if (!is_needed[id] || (value.over & ~mapping.held_axes) != 0) continue;
    found.push_back(id);
    for (const ValueId used : kernel.uses(value)) is_needed[used] = true;
  }
  return found;
}

void StripWriter::write_row_buffer() {
  if (mapping.buffered_row == 0) return;
  std::vector<int> passes(kernel.values.size());
  const auto count_pass = [&](const std::vector<ValueId>& needed) {
    for (const ValueId id : values_in_pass(needed)) ++passes[id];
  };
  count_pass(uses_of(stores_over(kernel.domain())));
  for (const Value& value : kernel.values) {
    if (value.kind == Value::Kind::reduce && is_along_rows(value)) count_pass(kernel.uses(value));
  }
  for (ValueId id = kernel.value_count() - 1; id >= 0; --id) {
    const Value& value = kernel.values[id];
    if (passes[id] < 2 || value.axes != kernel.domain() || !is_strip_call(value)) continue;
    buffered_ = id;
    code.line("alignas(cache_line_bytes) {} {}[{}];", value_type(value), part(id, "buffer"),
              mapping.buffered_row);
    return;
  }
}

void StripWriter::write_tiles() {
  for (ValueId id = 0; id < kernel.value_count(); ++id) {
    const Value& load = kernel.values[id];
    const int axis = mapping.tile_axis(kernel, load);
    if (axis < 0) continue;
    const std::string rows =
        contains(kernel.kept(), axis)
            ? fmt::format("end{0} - begin{0}", axis)
            : arguments.number_or_literal("extent", axis, kernel.extents[axis]);
    const SymInt stride = step_along(kernel, load.index, mapping.lane_axis).value_or(0);
    compute(kernel.uses(load));
    code.line("const Tile<{}, {}, {}> {}({}, {}, {}, lanes);", value_type(load),
              mapping.tile_rows(kernel, axis), mapping.strip, part(id, "tile"),
              address(id, only(mapping.lane_axis) | only(axis)),
              arguments.number("stride", id, stride), rows);
  }
}

void StripWriter::write_prefetch(int slot, const Affine& index, int site, SymInt ahead) {
  code.line("prefetch({}, {} + {}, lanes * {});", arguments.buffer(slot),
            index_text(index, site, true, only(mapping.lane_axis) | mapping.held_axes),
            arguments.number("ahead", site, ahead),
            lane_count(kernel.indices.axes(index) & mapping.held_axes));
}

bool StripWriter::is_strip_call(const Value& value) const {
  if (!is_cast(value)) return schedule::is_vector_math(value);
  const Dtype from = kernel.values[value.inputs[0]].dtype;
  const bool converts =
      (from == float16 && value.dtype == float32) || (from == float32 && value.dtype == float16);
  return converts && mapping.has_lanes(value.axes);
}

bool StripWriter::is_contiguous(const Value& value) const {
  return value.kind == Value::Kind::load && step_along(kernel, value.index, mapping.lane_axis) == 1;
}

const Value* StripWriter::undone_cast(const Value& value) const {
  if (!is_cast(value) || value.dtype != float32) return nullptr;
  const Value& packed = kernel.values[value.inputs[0]];
  const bool is_undone =
      is_cast(packed) && is_half(packed.dtype) && kernel.values[packed.inputs[0]].dtype == float32;
  return is_undone ? &packed : nullptr;
}

std::vector<ValueId> StripWriter::inputs_read(const Value& call) const {
  const Value* packed = undone_cast(call);
  return kernel.uses(packed != nullptr ? *packed : call);
}

bool StripWriter::is_whole_tile(const Value& value) const {
  return is_strip_call(value) || mapping.confined_term(kernel, value);
}

std::vector<ValueId> StripWriter::uses(const Value& value) const {
  if (is_buffer_filled_ && &value == &kernel.values[buffered_]) return {};
  std::vector<ValueId> used = BodyWriter::uses(value);
  const auto look_through = [&](ValueId id) {
    std::erase(used, id);
    std::ranges::copy(kernel.uses(kernel.values[id]), std::back_inserter(used));
  };
  if (const std::optional<Term> term = mapping.confined_term(kernel, value)) {
    look_through(kernel.definitions[term->variable]);
  } else if (is_strip_call(value)) {
    if (undone_cast(value) != nullptr) used = inputs_read(value);
    for (const ValueId input : inputs_read(value)) {
      if (is_contiguous(kernel.values[input])) look_through(input);
    }
  } else if (undone_cast(value) != nullptr) {
    look_through(value.inputs[0]);
  }
  return used;
}

void StripWriter::write_whole_tiles(std::span<const ValueId> values) {
  for (const ValueId id : values) {
    if (const std::optional<Term> term = mapping.confined_term(kernel, kernel.values[id])) {
      write_confined_load(id, *term);
    } else {
      write_strip_call(id);
    }
  }
}

void StripWriter::write_confined_load(ValueId id, const Term& term) {
  const Value& value = kernel.values[id];
  const Variable& variable = kernel.indices[term.variable];
  const Affine row = value.index + Affine::of(term.variable) * -1;
  code.line("{} {}[{}];", value_type(value), part(id, "spare"), mapping.strip);
  code.line("const Index {} = {};", part(id, "start"),
            index_text(variable.operand, kernel.definitions[term.variable], true,
                       only(mapping.lane_axis)));
  const auto [function, bound] =
      derivation(arguments, id, variable, kernel.indices.range(variable.operand).high);
  const bool is_literal = bound == std::to_string(variable.bound.hint());
  code.line("const auto* {} = confined_run({} + {}, {}, lanes, {}, by_{}, {});",
            value_name(kernel, id), arguments.buffer(value.slot), index_text(row, id, true),
            part(id, "start"), part(id, "spare"), function,
            is_literal ? fmt::format("Literal<{}>()", bound) : bound);
}

void StripWriter::write_strip_call(ValueId id) {
  const Value& value = kernel.values[id];
  const AxisSet strip = mapping.has_lanes(value.axes) ? only(mapping.lane_axis) : 0;
  if (id == buffered_) {
    code.line("auto* {} = {} + i{};", value_name(kernel, id), part(id, "buffer"),
              mapping.lane_axis);
    if (std::exchange(is_buffer_filled_, true)) return;
  } else {
    code.line("{};", declarator(id));
  }
  const size_t loops = open_lanes(value.axes & ~strip);
  const auto start_of = [&](ValueId of) {
    const std::string text = operand(of);
    return strip != 0 ? text.substr(0, text.rfind('[')) : "&" + text;
  };
  std::vector<std::string> parts{start_of(id)};
  for (const ValueId input : inputs_read(value)) {
    if (is_contiguous(kernel.values[input])) {
      parts.push_back(address(input, strip));
    } else if (schedule::is_subset(strip, kernel.values[input].axes)) {
      parts.push_back(start_of(input));
    } else {
      parts.push_back(part(id, "spread"));
      code.line("{} {}[{}];", value_type(value), parts.back(), mapping.strip);
      code.line("for (Index l = 0; l < lanes; ++l) {}[l] = {};", parts.back(), operand(input));
    }
  }
  const std::string_view name = is_cast(value) ? "through_f16" : info(value.op()).name;
  if (const ValueId predicate = predicate_of(value);
      predicate != schedule::no_value && strip != 0) {
    code.line("lanes::where<{}>({}, lanes, [](auto... all) {{ lanes::{}(all...); }}, {});",
              mapping.strip, start_of(predicate), name, join(parts));
  } else {
    code.line("lanes::{}({}, {});", name, join(parts), strip != 0 ? "lanes" : "1");
  }
  code.close(loops);
}

std::string StripWriter::applied_expression(const Value& value) {
  if (value.op() == graph::Op::where && mapping.has_lanes(value.axes) &&
      !mapping.has_lanes(kernel.values[value.inputs[0]].axes)) {
    return fmt::format("blend({})", operands(value));
  }
  const Value* packed = undone_cast(value);
  if (packed == nullptr) return BodyWriter::applied_expression(value);
  return fmt::format("half::round_to<{}>({})", value_type(*packed), operands(*packed));
}

std::string StripWriter::lane_of_array(ValueId id) {
  return loaded(kernel.values[id], operand(id));
}

std::string StripWriter::indexed_expression(ValueId id) {
  const Value& value = kernel.values[id];
  if (const int axis = mapping.tile_axis(kernel, value); axis >= 0) {
    return loaded(value, fmt::format("{}[i{} - {}][l{}]", part(id, "tile"), axis,
                                     first_in_task(axis), mapping.lane_axis));
  }
  if (value.kind == Value::Kind::load) return loaded(value, element(value.slot, value.index, id));
  if (value.kind == Value::Kind::index) return index_text(value.index, id, true);
  const Variable& variable = kernel.indices[value.slot];
  return derived_text(arguments, id, variable, index_text(variable.operand, id, true),
                      kernel.indices.range(variable.operand).high);
}

std::string StripWriter::element(int slot, const Affine& index, int site) {
  return fmt::format("{}[{}]", arguments.buffer(slot),
                     index_text(index, site, !covers_operand(kernel, slot, index)));
}

std::string StripWriter::address(ValueId load, AxisSet at_start) {
  const Value& value = kernel.values[load];
  const bool may_differ = !covers_operand(kernel, value.slot, value.index);
  return fmt::format("&{}[{}]", arguments.buffer(value.slot),
                     index_text(value.index, load, may_differ, at_start));
}

std::string StripWriter::first_in_task(int axis) const {
  const bool is_cut =
      contains(kernel.kept() & ~mapping.held_axes, axis) || axis == mapping.split_axis;
  return is_cut ? fmt::format("begin{}", axis) : "0";
}

std::string StripWriter::index_text(const Affine& index, int site, bool may_differ,
                                    AxisSet at_start) {
  const auto position = [&](int axis) {
    if (axis == mapping.lane_axis) {
      return contains(at_start, axis) ? fmt::format("i{}", axis)
                                      : fmt::format("(i{0} + l{0})", axis);
    }
    if (contains(at_start, axis)) return first_in_task(axis);
    return fmt::format("{}{}", contains(mapping.held_axes, axis) ? 'l' : 'i', axis);
  };
  std::vector<ScaledTerm> products;
  for (const auto& [id, coefficient] : index.terms) {
    const Variable& variable = kernel.indices[id];
    const bool is_axis = variable.kind == Variable::Kind::axis;
    products.push_back(
        {is_axis ? position(variable.source) : operand(kernel.definitions[id]), coefficient});
  }
  return sum_text(arguments, site, products, index.constant, may_differ);
}

std::string StripWriter::require(const Value& check, const std::string& condition) {
  return fmt::format("faults{}.require({}, {})", check.flag, condition,
                     static_cast<int>(check.error));
}

std::string StripWriter::lane_loop_head(const LaneAxis& lanes) const {
  const auto head = [&](std::string_view mark, std::string_view first) {
    return fmt::format("{0}for (Index l{1} = {2}; l{1} < {3}; ++l{1})", mark, lanes.axis, first,
                       lanes.count);
  };
  if (lanes.axis != mapping.lane_axis) return head("INGOT_UNROLLED ", "0");
  if (mapping.is_ordered) return head("", first_lane);
  if (!mapping.is_vectorized) return head("INGOT_SCALAR ", first_lane);
  // The scheduler has shown that no lane reads what another writes.
  const bool would_unroll = mapping.peels_last_strip && mapping.strip <= mapping.cpu.simd_lanes;
  return head(would_unroll ? "INGOT_INDEPENDENT INGOT_KEPT_A_LOOP " : "INGOT_INDEPENDENT ",
              first_lane);
}

/// With the held axes unrolled inside the strip, their sums stay in registers.
std::vector<BodyWriter::LaneAxis> StripWriter::lane_loops(AxisSet axes) const {
  std::vector<LaneAxis> loops = lanes_of(axes);
  std::stable_partition(loops.begin(), loops.end(),
                        [&](const LaneAxis& lanes) { return lanes.axis == mapping.lane_axis; });
  return loops;
}

}  // namespace ingot::codegen
