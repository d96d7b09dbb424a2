#include "codegen/cpu/cpu_writer.hpp"

#include <algorithm>
#include <optional>

#include "codegen/body_writer.hpp"

namespace ingot::codegen {
namespace {

using schedule::axes_of;
using schedule::contains;
using schedule::only;
using schedule::Term;
using schedule::Variable;

class CpuWriter final : BodyWriter {
 public:
  CpuWriter(const Kernel& source, const schedule::CpuMapping& mapping)
      : BodyWriter(source,
                   Arguments(source, 8, !source.needs_wide_indices(), mapping.is_specialized)),
        mapping_(mapping) {
    for (const int axis : axes_of(mapping.held_axes)) {
      const auto extent = static_cast<int>(kernel.extents[axis]);
      lane_axes.push_back({axis, extent, std::to_string(extent)});
    }
    if (mapping.lane_axis >= 0) lane_axes.push_back({mapping.lane_axis, mapping.strip, "lanes"});
    open_axes = mapping.held_axes;
  }

  Launchable write() && {
    Launchable result;
    result.source.name = kernel_name(kernel);
    code.open("static inline void run_task(const Arguments args, Index task)");
    write_task();
    code.close();
    code.line("");
    code.open(fmt::format("extern \"C\" void {}(const Arguments* args, i64 first, i64 end)",
                          result.source.name));
    code.line("for (Index task = first; task < end; ++task) run_task(*args, task);");
    code.close();

    std::vector<std::string> headers{"cpu_lanes"};
    if (std::ranges::any_of(kernel.values, is_vector_math)) headers.emplace_back("cpu_math");
    result.source.text = preamble(kernel, headers, "i64", arguments) + code.text();
    result.source.description = kernel.text() + mapping_.text() + "\n";
    result.grid.blocks = mapping_.tasks_along(kernel, kernel.domain());
    result.partial_bytes = partial_bytes_;
    std::move(arguments).move_into(result);
    return result;
  }

 private:
  void write_task() {
    if (std::ranges::count(kernel.values, Value::Kind::check, &Value::kind) > 0) {
      code.line("Faults faults({});", arguments.error_flag());
    }
    if (mapping_.split_axis >= 0) {
      code.line("const Index split = take_digit(task, {});", arguments.divisor(-1, splits()));
      code.line("const Index row_task = task;");
      write_bounds(mapping_.split_axis, "split");
    }
    for (auto axis = mapping_.kept_order.rbegin(); axis != mapping_.kept_order.rend(); ++axis) {
      const int64_t tasks = mapping_.tasks_along(kernel, only(*axis));
      write_bounds(*axis, *axis == mapping_.kept_order.front()
                              ? "task"
                              : fmt::format("take_digit(task, {})",
                                            arguments.number("tasks", *axis, tasks)));
    }
    write_loops(mapping_.kept_order, uses_of(kernel.stores), [&] {
      hoist(uses_of(kernel.stores));
      if (kernel.has_later_pass) {
        const std::vector<Store> by_point = stores_over(kernel.domain());
        if (!by_point.empty()) {
          write_loops(mapping_.reduced_order, uses_of(by_point),
                      [&] { compute({}, sinks_of(by_point)); });
        }
      }
      compute({}, sinks_of(stores_over(kernel.kept())));
    });
  }

  int64_t splits() const { return mapping_.tasks_along(kernel, kernel.reduced); }

  void write_bounds(int axis, const std::string& piece) {
    const std::string length = arguments.number("task_length", axis, mapping_.task_extents[axis]);
    code.line("const Index begin{} = {} * {};", axis, piece, length);
    code.line("const Index end{0} = smaller(begin{0} + {1}, {2});", axis, length,
              arguments.number("extent", axis, kernel.extents[axis]));
  }

  /// Nests loops over `axes` around `body`, with all that `needed` allows outside each.
  void write_loops(std::span<const int> axes, const std::vector<ValueId>& needed,
                   const std::function<void()>& body) {
    if (axes.empty()) return body();
    hoist(needed);
    const int axis = axes.front();
    std::string begin = fmt::format("begin{}", axis);
    std::string end = fmt::format("end{}", axis);
    if (!contains(kernel.kept(), axis) && axis != mapping_.split_axis) {
      begin = "0";
      end = arguments.number_or_literal("extent", axis, kernel.extents[axis]);
    }
    const int step = axis == mapping_.lane_axis ? mapping_.strip : 1;
    code.open(
        fmt::format("for (Index i{0} = {1}; i{0} < {2}; i{0} += {3})", axis, begin, end, step));
    if (axis == mapping_.lane_axis) {
      code.line("const Index lanes = smaller<Index>({}, {} - i{});", step, end, axis);
    }
    const Scope scope(*this, only(axis));
    write_loops(axes.subspan(1), needed, body);
    code.close();
  }

  std::vector<Sink> sinks_of(const std::vector<Store>& stores) {
    std::vector<Sink> sinks;
    sinks.reserve(stores.size());
    for (const Store& store : stores) {
      sinks.push_back({store.axes, kernel.uses(store), [this, store] { return statement(store); }});
    }
    return sinks;
  }

  std::string statement(const Store& store) {
    const std::string target = element(store.operand, store.index, -2 - store.operand);
    std::string value = operand(store.value);
    if (store.combine == graph::Combine::add) value = fmt::format("op::add({}, {})", target, value);
    if (store.combine == graph::Combine::maximum) {
      value = fmt::format("op::maximum({}, {})", target, value);
    }
    const bool is_conditional = store.condition != schedule::no_value;
    return fmt::format("{}{} = {};", is_conditional ? "if (" + operand(store.condition) + ") " : "",
                       target, value);
  }

  void write_reductions(std::span<const ValueId> reductions) override {
    const Value& first = kernel.values[reductions.front()];
    const std::vector<Store> stores = stores_beside(first);
    std::vector<ValueId> needed = inputs_of(reductions);
    std::ranges::copy(uses_of(stores), std::back_inserter(needed));
    const std::vector<int> loops =
        is_along_rows(first) ? mapping_.reduced_order : axes_of(first.over & ~mapping_.held_axes);
    if (!loops.empty()) hoist(needed);

    // Where the lanes run along the row, each has an accumulator, and they are merged at the end.
    const bool lanes_share_row =
        mapping_.lane_axis >= 0 && contains(first.over, mapping_.lane_axis);
    const AxisSet state_axes = lanes_share_row ? only(mapping_.lane_axis) : first.axes;
    const auto is_batched = [&](ValueId id) {
      return is_along_rows(first) && !kernel.has_short_rows() && rounds(kernel.values[id]);
    };
    std::vector<Sink> sinks;
    for (const ValueId id : reductions) {
      declare_strip(id, "state", state_axes);
      if (is_batched(id)) declare_strip(id, "batch", state_axes);
      const std::string target = part(id, is_batched(id) ? "batch" : "state");
      sinks.push_back({first.axes | first.over, kernel.uses(kernel.values[id]), [=, this] {
                         return fmt::format("{}.add({}, {});", target, flat_lane(state_axes),
                                            operands(kernel.values[id]));
                       }});
    }
    std::ranges::move(sinks_of(stores), std::back_inserter(sinks));

    std::vector<ValueId> batched;
    std::ranges::copy_if(reductions, std::back_inserter(batched), is_batched);
    const std::string steps = part(reductions.front(), "steps");
    const auto drain = [&] {
      for (const ValueId id : batched)
        code.line("{}.drain({});", part(id, "state"), part(id, "batch"));
    };
    if (!batched.empty()) code.line("Index {} = 0;", steps);
    write_loops(loops, needed, [&] {
      compute({}, sinks);
      if (batched.empty()) return;
      code.open(fmt::format("if (++{} % {} == 0)", steps, batch_steps));
      drain();
      code.close();
    });
    drain();
    finish_reductions(reductions, lanes_share_row);
  }

  void declare_strip(ValueId id, std::string_view role, AxisSet axes) {
    const Value& value = kernel.values[id];
    const std::vector<LaneAxis> lanes = lanes_of(value.axes);
    code.line("Strip<{}, {}> {}{};", accumulator_type(kernel, value), lane_count(axes),
              part(id, role), lanes.size() == 1 ? "(" + lanes.front().count + ")" : "");
  }

  void finish_reductions(std::span<const ValueId> reductions, bool lanes_share_row) {
    const Value& first = kernel.values[reductions.front()];
    const char* total = lanes_share_row ? "row" : "state";
    for (const ValueId id : reductions) {
      if (lanes_share_row) code.line("auto {} = {}.merged();", part(id, total), part(id, "state"));
    }
    if (is_along_rows(first) && mapping_.split_axis >= 0) merge_splits(reductions, total);
    for (const ValueId id : reductions) code.line("{};", declarator(id));
    const size_t loops = open_lanes(first.axes);
    for (const ValueId id : reductions) {
      code.line("{} = {}.finish({});", operand(id), part(id, total), flat_lane(first.axes));
    }
    code.close(loops);
  }

  void merge_splits(std::span<const ValueId> reductions, std::string_view total) {
    constexpr int64_t strip_overhead = 16;
    const int64_t strip_bytes =
        (lane_count(kernel.kept()) * most_state_bytes + 2 * strip_overhead) / strip_overhead *
        strip_overhead;
    const int64_t share = splits() * strip_bytes;
    const auto count = std::ssize(reductions);
    partial_bytes_ = mapping_.tasks_along(kernel, kernel.kept()) * count * share;
    const std::string split_count = arguments.number("splits", -1, splits());
    const auto call = [&](std::string_view method, const std::string& last_argument) {
      for (int index = 0; index < count; ++index) {
        code.line("{}.{}({} + (row_task * {} + {}) * {}, {});", part(reductions[index], total),
                  method, arguments.partials(), count, index, arguments.number("share", -1, share),
                  last_argument);
      }
    };
    call("publish", "split");
    code.line("if (!is_last_task({} + row_task, {})) return;", arguments.counters(), split_count);
    call("collect", split_count);
  }

  static bool is_vector_math(const Value& value) {
    return value.kind == Value::Kind::apply && info(value.op()).is_vector_math &&
           is_floating(value.dtype);
  }

  /// The term of a load that wraps or clamps along the lanes, if nothing else varies along them.
  std::optional<Term> confined_term(const Value& value) const {
    if (value.kind != Value::Kind::load || mapping_.lane_axis < 0 ||
        (value.axes & mapping_.held_axes) != 0) {
      return std::nullopt;
    }
    const auto only_lane_term = [&](const Affine& index) -> std::optional<Term> {
      std::vector<Term> terms = index.terms;
      std::erase_if(terms, [&](const Term& term) {
        return !contains(kernel.indices[term.variable].axes, mapping_.lane_axis);
      });
      if (terms.size() == 1 && terms.front().coefficient == 1) return terms.front();
      return std::nullopt;
    };
    const std::optional<Term> outer = only_lane_term(value.index);
    if (!outer) return std::nullopt;
    const Variable& variable = kernel.indices[outer->variable];
    const std::optional<Term> inner = only_lane_term(variable.operand);
    const bool is_confined =
        (variable.kind == Variable::Kind::remainder || variable.kind == Variable::Kind::clamp) &&
        inner && kernel.indices[inner->variable].kind == Variable::Kind::axis;
    return is_confined ? outer : std::nullopt;
  }

  bool is_bulk(const Value& value) const override {
    return is_vector_math(value) || confined_term(value);
  }

  std::vector<ValueId> uses(const Value& value) const override {
    std::vector<ValueId> used = kernel.uses(value);
    if (const std::optional<Term> term = confined_term(value)) {
      const ValueId confined = kernel.definitions[term->variable];
      std::erase(used, confined);
      std::ranges::copy(kernel.uses(kernel.values[confined]), std::back_inserter(used));
    }
    return used;
  }

  void write_bulk(std::span<const ValueId> values) override {
    for (const ValueId id : values) {
      if (const std::optional<Term> term = confined_term(kernel.values[id])) {
        write_confined_load(id, *term);
      } else {
        write_vector_math(id);
      }
    }
  }

  void write_confined_load(ValueId id, const Term& term) {
    const Value& value = kernel.values[id];
    const Variable& variable = kernel.indices[term.variable];
    const Affine row = value.index + Affine::of(term.variable) * -1;
    code.line("{} {}[{}];", value_type(value), part(id, "spare"), mapping_.strip);
    code.line("const Index {} = {};", part(id, "start"),
              index_text(variable.operand, kernel.definitions[term.variable], true, false));
    code.line(
        "const auto* {} = confined_run({} + {}, {}, lanes, {}, [&](Index i) {{ return {}; }});",
        value_name(kernel, id), arguments.buffer(value.slot), index_text(row, id, true),
        part(id, "start"), part(id, "spare"),
        derived_text(arguments, id, variable, "i", kernel.indices.range(variable.operand).high));
  }

  /// The function takes whole strips, so an input that does not vary along the lanes is spread.
  void write_vector_math(ValueId id) {
    const Value& value = kernel.values[id];
    const AxisSet strip = mapping_.lane_axis < 0 ? 0 : value.axes & only(mapping_.lane_axis);
    code.line("{};", declarator(id));
    const size_t loops = open_lanes(value.axes & ~strip);
    const auto start_of = [&](ValueId of) {
      const std::string text = operand(of);
      return strip != 0 ? text.substr(0, text.rfind('[')) : "&" + text;
    };
    std::vector<std::string> parts{start_of(id)};
    for (const ValueId input : kernel.uses(value)) {
      if (schedule::is_subset(strip, kernel.values[input].axes)) {
        parts.push_back(start_of(input));
        continue;
      }
      parts.push_back(part(id, "spread"));
      code.line("{} {}[{}];", value_type(value), parts.back(), mapping_.strip);
      code.line("for (Index l = 0; l < lanes; ++l) {}[l] = {};", parts.back(), operand(input));
    }
    code.line("lanes::{}({}, {});", info(value.op()).name, join(parts), strip != 0 ? "lanes" : "1");
    code.close(loops);
  }

  std::string indexed_expression(ValueId id) override {
    const Value& value = kernel.values[id];
    if (value.kind == Value::Kind::load) return element(value.slot, value.index, id);
    if (value.kind == Value::Kind::index) return index_text(value.index, id, true);
    const Variable& variable = kernel.indices[value.slot];
    return derived_text(arguments, id, variable, index_text(variable.operand, id, true),
                        kernel.indices.range(variable.operand).high);
  }

  std::string element(int slot, const Affine& index, int site) {
    return fmt::format("{}[{}]", arguments.buffer(slot),
                       index_text(index, site, !covers_operand(kernel, slot, index)));
  }

  /// At the current lane, or else at the strip's first.
  std::string index_text(const Affine& index, int site, bool may_differ, bool is_in_lane = true) {
    std::vector<Product> products;
    for (const auto& [id, coefficient] : index.terms) {
      const Variable& variable = kernel.indices[id];
      const int axis = variable.source;
      if (variable.kind != Variable::Kind::axis) {
        products.push_back({operand(kernel.definitions[id]), coefficient});
      } else if (axis == mapping_.lane_axis && is_in_lane) {
        products.push_back({fmt::format("(i{0} + l{0})", axis), coefficient});
      } else {
        const char letter = contains(mapping_.held_axes, axis) ? 'l' : 'i';
        products.push_back({fmt::format("{}{}", letter, axis), coefficient});
      }
    }
    return sum_text(arguments, site, products, index.constant, may_differ);
  }

  std::string require(const Value& check, const std::string& condition) override {
    return fmt::format("faults.require({}, {})", condition, static_cast<int>(check.error));
  }

  std::string lane_loop_head(const LaneAxis& lanes) const override {
    // The scheduler has shown that no lane reads what another writes.
    const bool is_independent = lanes.axis == mapping_.lane_axis && !mapping_.is_ordered;
    return fmt::format("{0}for (Index l{1} = 0; l{1} < {2}; ++l{1})",
                       is_independent ? "INGOT_INDEPENDENT " : "", lanes.axis, lanes.count);
  }

  const schedule::CpuMapping& mapping_;
  int64_t partial_bytes_ = 0;
};

}  // namespace

Launchable write_cpu(const Kernel& kernel, const schedule::CpuMapping& mapping) {
  return CpuWriter(kernel, mapping).write();
}

}  // namespace ingot::codegen
