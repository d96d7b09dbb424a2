#include "interpreter/translate.hpp"

#include <algorithm>
#include <optional>

#include "codegen/spelling.hpp"
#include "codegen/value_order.hpp"
#include "interpreter/registers.hpp"

namespace ingot::interpreter {
namespace {

using codegen::Binding;
using graph::Combine;
using schedule::Affine;
using schedule::AxisSet;
using schedule::contains;
using schedule::no_value;
using schedule::only;
using schedule::Store;
using schedule::Term;
using schedule::Value;
using schedule::ValueId;
using schedule::Variable;

/// Its loops are those of codegen/cpu/cpu_writer.cpp, with a block for each run of strips.
class Translator final : codegen::ValueOrder {
 public:
  Translator(const schedule::Kernel& source, const schedule::CpuMapping& mapping,
             codegen::Launchable& launch, Bytecode& code)
      : ValueOrder(source),
        mapping_(mapping),
        code_(code),
        registers_(code, launch),
        counters_(kernel.axis_count()),
        bounds_(kernel.axis_count()),
        values_(kernel.values.size()),
        spreads_(kernel.values.size()),
        is_spread_(kernel.values.size()) {}

  void run() && {
    find_spread_values();
    share_out_tasks();
    for (ValueId id = 0; id < kernel.value_count(); ++id) {
      if (kernel.values[id].kind == Value::Kind::scalar) write_value(id);
    }
    write_loops(mapping_.kept_order, uses_of(kernel.stores), [&] {
      if (kernel.reduced != 0) hoist(uses_of(kernel.stores));
      const std::vector<Store> by_point = stores_over(kernel.domain());
      if (kernel.has_later_pass && !by_point.empty()) {
        write_loops(mapping_.reduced_order, uses_of(by_point), [&] { write_body({}, by_point); });
      }
      write_body({}, stores_over(kernel.kept()));
    });
    choose_block();
  }

 private:
  using Kind = Instruction::Kind;

  /// An index at the first lane, and how it moves on from there.
  struct Position {
    IndexSum first;
    SymInt step = 0;
    /// The variables that have a value for each lane.
    std::vector<Term> irregular;
  };

  Register emit(Instruction instruction) {
    return code_.instructions.emplace_back(std::move(instruction)).out;
  }

  Register fresh(bool is_block, Dtype dtype) {
    return is_block ? registers_.block(info(dtype).bytes) : registers_.uniform();
  }

  Register apply(Loop loop, bool is_block, Dtype dtype, Register a, Register b = 0,
                 Register c = 0) {
    return emit({.kind = Kind::apply,
                 .has_lanes = is_block,
                 .out = fresh(is_block, dtype),
                 .a = a,
                 .b = b,
                 .c = c,
                 .loop = loop});
  }

  Register spread(Register uniform, Dtype dtype) {
    return apply(moves_of(dtype).fill, true, dtype, uniform);
  }

  Register operand(ValueId id, bool as_block) const {
    if (id == no_value) return 0;
    return as_block && !mapping_.has_lanes(kernel.values[id].axes) ? spreads_[id] : values_[id];
  }

  /// A uniform value that blocks are computed from is spread over one, once, where it is computed.
  void find_spread_values() {
    const auto note = [&](ValueId id) {
      if (id != no_value) is_spread_[id] = !mapping_.has_lanes(kernel.values[id].axes);
    };
    for (const Value& value : kernel.values) {
      if (mapping_.has_lanes(value.axes | value.over)) std::ranges::for_each(value.inputs, note);
    }
    for (const Store& store : kernel.stores) {
      if (mapping_.has_lanes(store.axes))
        std::ranges::for_each(std::array{store.value, store.condition}, note);
    }
  }

  void share_out_tasks() {
    for (int axis = 0; axis < kernel.axis_count(); ++axis) {
      counters_[axis] = registers_.uniform();
      bounds_[axis] = {registers_.number(0), registers_.number(kernel.extents[axis])};
    }
    std::vector<int> axes(mapping_.kept_order.rbegin(), mapping_.kept_order.rend());
    std::vector<SymInt> lengths = mapping_.task_extents;
    if (mapping_.split_axis >= 0) {
      // Splits merge one strip of rows, so each point of the held axes becomes a subtask.
      const auto is_held = [&](int axis) { return contains(mapping_.held_axes, axis); };
      const auto rest = std::stable_partition(axes.begin(), axes.end(), is_held);
      for (auto axis = axes.begin(); axis != rest; ++axis) lengths[*axis] = 1;
      code_.subtasks = kernel.points(kernel.kept() & mapping_.held_axes).specialized();
      code_.split_place = rest - axes.begin();
      axes.insert(rest, mapping_.split_axis);
    }
    for (const int axis : axes) {
      const Register extent = bounds_[axis][1];
      bounds_[axis] = {registers_.uniform(), registers_.uniform()};
      code_.task_axes.push_back(
          {extent, registers_.number(lengths[axis]), bounds_[axis][0], bounds_[axis][1]});
    }
    code_.lane_extent =
        registers_.number(mapping_.lane_axis < 0 ? 1 : kernel.extents[mapping_.lane_axis]);
  }

  void choose_block() {
    const int lane = mapping_.lane_axis;
    const bool is_reduced = mapping_.has_lanes(kernel.reduced);
    const std::vector<int>& order = is_reduced ? mapping_.reduced_order : mapping_.kept_order;
    const bool is_innermost = lane < 0 || order.back() == lane;
    // Each lane of a transposed load has a cache line of its own, which the inner loop uses up.
    int64_t most = kernel.reduced == 0 && !is_innermost ? 256 : 1024;
    // The order of a sum goes by strips, so a block is several only if they come one after another.
    if (is_reduced && !is_innermost) most = mapping_.strip;
    const int64_t fewest = kernel.reduced != 0 ? mapping_.strip : mapping_.cpu.simd_lanes;
    registers_.allocate(fewest, lane < 0 ? fewest : most, mapping_.cpu.l1_bytes);
    code_.constants.emplace_back(block_step_, code_.block);
  }

  void write_loops(std::span<const int> axes, const std::vector<ValueId>& needed,
                   const std::function<void()>& body) {
    if (axes.empty()) return body();
    hoist(needed);
    const int axis = axes.front();
    const bool is_lanes = axis == mapping_.lane_axis;
    const auto head = static_cast<int32_t>(code_.instructions.size());
    emit({.kind = Kind::loop,
          .has_lanes = is_lanes,
          .out = counters_[axis],
          .a = bounds_[axis][0],
          .b = bounds_[axis][1],
          .c = is_lanes ? block_step_ : registers_.number(1)});
    const Scope scope(*this, only(axis));
    write_loops(axes.subspan(1), needed, body);
    emit({.kind = Kind::repeat, .detail = head});
  }

  std::vector<ValueId> uses(const Value& value) const override {
    std::vector<ValueId> used = kernel.uses(value);
    if (const std::optional<Term> term = mapping_.confined_term(kernel, value)) {
      const ValueId variable = kernel.definitions[term->variable];
      std::erase(used, variable);
      std::ranges::copy(kernel.uses(kernel.values[variable]), std::back_inserter(used));
    }
    return used;
  }

  std::vector<ValueId> prepare(const std::vector<ValueId>& targets) {
    compute_reductions(targets);
    return missing(targets, [](const Value&) { return true; });
  }

  void compute(const std::vector<ValueId>& targets) override {
    for (const ValueId id : prepare(targets)) write_value(id);
  }

  /// The innermost part of a loop. It stores nothing before it has computed everything, so it may
  /// read memory where that lies, and a sole store's value may be computed right into its place.
  void write_body(
      std::vector<ValueId> targets, const std::vector<Store>& stores,
      const std::function<void()>& accumulate = [] {}) {
    const bool only_stores = targets.empty() && stores.size() == 1;
    const std::vector<ValueId> stored = uses_of(stores);
    targets.insert(targets.end(), stored.begin(), stored.end());
    const std::vector<ValueId> values = prepare(targets);
    const Scope scope(*this, 0);
    const bool is_direct = only_stores && !values.empty() && stores[0].is_plain() &&
                           stores[0].value == values.back() &&
                           kernel.values[values.back()].kind == Value::Kind::apply &&
                           mapping_.has_lanes(kernel.values[values.back()].axes) &&
                           step_along(kernel, stores[0].index, mapping_.lane_axis) == 1;
    for (const ValueId id : values) {
      if (is_direct && id == values.back()) {
        const Register out = fresh(true, kernel.values[id].dtype);
        emit(access(Kind::point, stores[0].operand, position_of(stores[0].index), out));
        define(id, applied(kernel.values[id], out));
      } else {
        write_value(id, /*may_borrow=*/stores.size() < 2 || std::ranges::count(stored, id) == 0);
      }
    }
    accumulate();
    if (!is_direct) std::ranges::for_each(stores, [&](const Store& store) { write_store(store); });
  }

  void define(ValueId id, Register result) {
    values_[id] = result;
    if (is_spread_[id]) spreads_[id] = spread(result, kernel.values[id].dtype);
    is_ready[id] = true;
  }

  /// A load that `may_borrow` need not be copied.
  void write_value(ValueId id, bool may_borrow = false) {
    const Value& value = kernel.values[id];
    const bool is_block = mapping_.has_lanes(value.axes);
    const Register first = operand(value.inputs[0], is_block);
    const Register second = operand(value.inputs[1], is_block);
    const auto input_dtype = [&] { return kernel.values[value.inputs[0]].dtype; };
    switch (value.kind) {
      case Value::Kind::scalar:
        return define(
            id, registers_.argument(Binding::Kind::scalar, kernel.scalars[value.slot].instruction,
                                    info(value.dtype).bytes));
      case Value::Kind::load: return define(id, loaded(value, may_borrow));
      case Value::Kind::index: return define(id, indices(position_of(value.index), is_block));
      case Value::Kind::variable: {
        const Variable& variable = kernel.indices[value.slot];
        const Register given = indices(position_of(variable.operand), is_block);
        return define(id, apply(variable_loop(variable.kind), is_block, int64, given, 0,
                                registers_.number(variable.bound)));
      }
      case Value::Kind::check: return define(id, checked(value, first));
      case Value::Kind::position:
        return define(id, apply(position_loop(input_dtype()), is_block, int64, first, second,
                                registers_.number(value.extent)));
      case Value::Kind::guard: {
        const Loop loop = value.dtype == int64 ? guard_loop() : cast_loop(value.dtype, value.dtype);
        return define(id, apply(loop, is_block, value.dtype, first, second));
      }
      default: return define(id, applied(value, fresh(is_block, value.dtype)));
    }
  }

  Register applied(const Value& value, Register out) {
    const bool is_block = mapping_.has_lanes(value.axes);
    return emit({.kind = Kind::apply,
                 .has_lanes = is_block,
                 .out = out,
                 .a = operand(value.inputs[0], is_block),
                 .b = operand(value.inputs[1], is_block),
                 .c = operand(value.inputs[2], is_block),
                 .loop = operation_loop(kernel, value)});
  }

  Register checked(const Value& check, Register input) {
    const bool is_block = mapping_.has_lanes(check.axes);
    const Loop loop =
        check_loop(static_cast<schedule::Test>(check.code), kernel.values[check.inputs[0]].dtype);
    const Register passes = apply(loop, is_block, bool_, input, 0, registers_.number(check.extent));
    if (check.error != DataError::none) {
      emit({.kind = Kind::raise,
            .has_lanes = is_block,
            .element_bytes = sizeof(DataError),
            .a = passes,
            .buffer = registers_.argument(Binding::Kind::error_flags),
            .detail = static_cast<int32_t>(check.error),
            .sum = {{registers_.number(check.flag), registers_.number(1)}}});
    }
    return passes;
  }

  Position position_of(const Affine& index) {
    Position position;
    if (!index.constant.is_same_as(0)) {
      position.first.push_back({registers_.number(index.constant), registers_.number(1)});
    }
    for (const Term& term : index.terms) {
      const Variable& variable = kernel.indices[term.variable];
      const bool is_axis = variable.kind == Variable::Kind::axis;
      if (!is_axis && mapping_.has_lanes(variable.axes)) {
        position.irregular.push_back(term);
        continue;
      }
      if (mapping_.has_lanes(variable.axes)) position.step = term.coefficient;
      position.first.push_back(
          {is_axis ? counters_[variable.source] : values_[kernel.definitions[term.variable]],
           registers_.number(term.coefficient)});
    }
    return position;
  }

  Register indices(const Position& position, bool is_block) {
    const bool is_one_variable = position.first.empty() && position.irregular.size() == 1 &&
                                 position.irregular[0].coefficient.is_same_as(1);
    if (is_one_variable) return values_[kernel.definitions[position.irregular[0].variable]];
    Register result = emit({.kind = Kind::sum, .out = registers_.uniform(), .sum = position.first});
    if (!is_block) return result;
    result = apply(ramp_loop(), true, int64, result, registers_.number(position.step));
    for (const auto& [variable, coefficient] : position.irregular) {
      result = apply(add_scaled_loop(), true, int64, result, values_[kernel.definitions[variable]],
                     registers_.number(coefficient));
    }
    return result;
  }

  Instruction access(Kind kind, int slot, Position position, Register out = 0) {
    const schedule::Operand& buffer = kernel.operands[slot];
    return {.kind = kind,
            .element_bytes = info(buffer.dtype).bytes,
            .out = out,
            .buffer = registers_.argument(Binding::Kind::buffer, buffer.instruction),
            .moves = &moves_of(buffer.dtype),
            .sum = std::move(position.first)};
  }

  Register loaded(const Value& load, bool may_borrow) {
    const bool is_block = mapping_.has_lanes(load.axes);
    const Position position = position_of(load.index);
    Instruction it = access(Kind::load, load.slot, position, fresh(is_block, load.dtype));
    it.has_lanes = is_block;
    if (const std::optional<Term> term = mapping_.confined_term(kernel, load)) {
      const Variable& variable = kernel.indices[term->variable];
      it.kind = Kind::confine;
      it.a = indices(position_of(variable.operand), false);
      it.b = registers_.number(variable.bound);
      it.detail = variable.kind == Variable::Kind::clamp ? 1 : 0;
      const Register run = emit(std::move(it));
      return may_borrow ? run : apply(cast_loop(load.dtype, load.dtype), true, load.dtype, run);
    }
    if (!position.irregular.empty()) {
      it.sum.clear();
      it.b = indices(position, true);
      it.loop = it.moves->gather;
    } else if (may_borrow && is_block && position.step == 1) {
      it.kind = Kind::point;
    } else {
      it.b = registers_.number(position.step);
      it.loop = it.moves->load;
    }
    return emit(std::move(it));
  }

  void write_store(const Store& store) {
    const bool is_block = mapping_.has_lanes(store.axes);
    const Position position = position_of(store.index);
    Instruction it = access(Kind::store, store.operand, position);
    it.has_lanes = is_block;
    it.a = operand(store.value, is_block);
    if (store.is_plain() && position.irregular.empty()) {
      it.b = registers_.number(position.step);
      it.loop = it.moves->store;
      emit(std::move(it));
      return;
    }
    it.sum.clear();
    it.b = indices(position, is_block);
    const Register always = registers_.number(1);
    it.c = store.condition != no_value ? operand(store.condition, is_block)
           : is_block                  ? spread(always, bool_)
                                       : always;
    const Dtype stored = kernel.operands[store.operand].dtype;
    const Dtype shown = store.combine == Combine::add_as_bool ? bool_ : stored;
    const Dtype term = kernel.values[store.value].dtype;
    if (store.adds() && (shown != stored || term != stored)) {
      it.kind = Kind::mix;
      it.detail = static_cast<int32_t>(code_.adders.size());
      code_.adders.push_back({info(term).bytes,
                              {cast_loop(stored, shown), cast_loop(shown, term)},
                              addition_loop(term),
                              {cast_loop(term, shown), cast_loop(shown, stored)}});
    }
    const bool combines = store.adds() || store.combine == Combine::maximum;
    it.loop = combines ? combining_loop(store.combine, stored) : it.moves->scatter;
    emit(std::move(it));
  }

  /// What the accumulator computes in. Compiled code lets it widen narrow integers itself.
  Dtype element_dtype(const Value& reduction) const {
    if (reduction.is_pair()) return real_dtype(reduction.dtype);
    const bool finds_place =
        info(reduction.reducer()).result == graph::ReducerInfo::Result::position;
    return finds_place ? kernel.values[reduction.inputs[0]].dtype : reduction.dtype;
  }

  /// Gives the register of its ReductionRun.
  Register start(const Value& value) {
    const Dtype element = element_dtype(value);
    const bool has_second = value.inputs[1] != no_value;
    const Reduction reduction{
        .accumulator = accumulator_of(value.reducer(), element,
                                      has_second && value.reducer() == graph::Reducer::sum,
                                      kernel.values[value.inputs[0]].dtype != element),
        .element_bytes = info(element).bytes,
        .second_bytes = has_second ? info(kernel.values[value.inputs[1]].dtype).bytes : 0,
        .strip = mapping_.shares_row(value) ? mapping_.strip : 0,
        .is_batched = mapping_.is_batched(kernel, value),
        .is_chunked = mapping_.is_chunked(kernel, value)};
    const int header =
        static_cast<int>(sizeof(ReductionRun)) + reduction.strip * reduction.bytes_per_lane();
    const Register run =
        registers_.block(reduction.strip > 0 ? 1 : reduction.bytes_per_lane(), header);
    emit({.kind = Kind::start,
          .has_lanes = mapping_.has_lanes(value.axes),
          .a = run,
          .detail = static_cast<int32_t>(code_.reductions.size())});
    code_.reductions.push_back(reduction);
    return run;
  }

  void accumulate(const Value& value, Register run) {
    const bool is_block = mapping_.has_lanes(value.axes | value.over);
    const Dtype given = kernel.values[value.inputs[0]].dtype;
    const Dtype element = element_dtype(value);
    Register elements = operand(value.inputs[0], is_block);
    if (given != element) elements = apply(cast_loop(given, element), is_block, element, elements);
    emit({.kind = Kind::add,
          .has_lanes = is_block,
          .a = run,
          .b = elements,
          .c = operand(value.inputs[1], is_block)});
  }

  void write_reductions(std::span<const ValueId> reductions) override {
    const Value& first = kernel.values[reductions.front()];
    const std::vector<Store> stores = stores_beside(first);
    std::vector<ValueId> needed = inputs_of(reductions);
    std::ranges::copy(uses_of(stores), std::back_inserter(needed));
    std::vector<Register> runs;
    const auto for_each_run = [&](Kind kind) {
      for (int32_t index = 0; index < std::ssize(runs); ++index) {
        emit({.kind = kind, .a = runs[index], .detail = index});
      }
    };

    hoist(needed);
    for (const ValueId id : reductions) runs.push_back(start(kernel.values[id]));
    write_loops(is_along_rows(first) ? mapping_.reduced_order : schedule::axes_of(first.over),
                needed, [&] {
                  write_body(inputs_of(reductions), stores, [&] {
                    for (size_t index = 0; index < runs.size(); ++index) {
                      accumulate(kernel.values[reductions[index]], runs[index]);
                    }
                  });
                });
    for_each_run(Kind::end);
    if (is_along_rows(first) && mapping_.split_axis >= 0) {
      code_.partials = registers_.argument(Binding::Kind::partials);
      code_.counters = registers_.argument(Binding::Kind::counters);
      code_.split_reductions = std::ssize(runs);
      code_.slot_bytes =
          (mapping_.has_lanes(kernel.kept()) ? mapping_.strip : 1) * codegen::most_state_bytes;
      for_each_run(Kind::publish);
      emit({.kind = Kind::leave});
      for_each_run(Kind::collect);
    }
    for (size_t index = 0; index < runs.size(); ++index) {
      const Value& value = kernel.values[reductions[index]];
      const Register result = fresh(mapping_.has_lanes(value.axes), value.dtype);
      define(reductions[index], emit({.kind = Kind::finish, .out = result, .a = runs[index]}));
    }
  }

  const schedule::CpuMapping& mapping_;
  Bytecode& code_;
  Registers registers_;
  Register block_step_ = registers_.uniform();
  // For each axis:
  std::vector<Register> counters_;
  std::vector<std::array<Register, 2>> bounds_;
  // For each value, while it is ready:
  std::vector<Register> values_;
  std::vector<Register> spreads_;
  std::vector<bool> is_spread_;
};

}  // namespace

void add_baseline(const schedule::Kernel& kernel, const schedule::CpuMapping& mapping,
                  codegen::Launchable& launch) {
  if (!kernel.user_functions().empty()) return;
  auto code = std::make_shared<Bytecode>();
  Translator(kernel, mapping, launch, *code).run();
  launch.source.baseline = std::move(code);
}

}  // namespace ingot::interpreter
