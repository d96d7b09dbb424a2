#include "schedule/lower.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "core/fail.hpp"
#include "graph/damage.hpp"
#include "schedule/kernel_builder.hpp"

namespace ingot::schedule {
namespace {

using graph::Instruction;
using graph::Kind;
using graph::Op;

/// Stands for the size of an array that stored positions point into, where that is not known.
constexpr int64_t any_size = int64_t{1} << 60;

/// One element of an instruction.
using Element = std::pair<InstructionId, Affine>;

struct Lowered {
  ValueId value;
  /// The checks that the value hangs on. They stay apart so that a position remains affine.
  ValueId checked = no_value;
};

struct Position {
  Affine index;
  ValueId checked;
};

/// Which of its values an update takes at each point, and where it puts that.
struct Placement {
  Affine element;
  Store store;
};

class Lowering {
 public:
  Lowering(const graph::Program& program, const std::vector<bool>& is_stored,
           const KernelRequest& request)
      : program_(program), is_stored_(is_stored), request_(request), builder_(request.domain) {}

  Kernel run() && {
    for (const InstructionId output : request_.outputs) add_store(output);
    return std::move(builder_.kernel());
  }

 private:
  using Attempt = std::optional<Lowered>;

  void add_store(InstructionId id) {
    const Instruction& instruction = program_[id];
    const Kernel& kernel = builder_.kernel();
    Store store{.index = kernel.point_index, .axes = kernel.domain()};
    if (instruction.kind == Kind::update) {
      const Placement& placement = placement_of(id);
      store = placement.store;
      store.value = sealed(resolve(input_element(id, 1, placement.element)));
    } else if (instruction.kind == Kind::scatter) {
      store.value = sealed(resolve(input_element(id, 1, kernel.point_index)));
      const auto combine = static_cast<graph::Combine>(instruction.code);
      const bool skips = combine == graph::Combine::assign_or_skip;
      const Position target =
          as_position(resolve(input_element(id, 2, kernel.point_index)), instruction.size);
      store.index = target.index;
      store.condition = target.checked;
      store.combine = skips ? graph::Combine::assign : combine;
    } else {
      if (is_by_column(id)) {
        store = {.index = kernel.column_index, .axes = kernel.reduced};
      } else if (instruction.size != kernel.points(kernel.domain())) {
        store = {.index = kernel.row_index, .axes = kernel.kept()};
      }
      store.value = sealed(resolve({id, store.index}));
    }
    builder_.store(operand(id, instruction.dtype, true), std::move(store));
  }

  /// An update has an element for each point or for each row. Else it is shorter than the domain,
  /// and the points past its end do nothing.
  const Placement& placement_of(InstructionId id) {
    const auto [entry, is_new] = placements_.try_emplace(id);
    auto& [element, store] = entry->second;
    if (!is_new) return entry->second;
    const Kernel& kernel = builder_.kernel();
    const graph::SymLayout layout = program_.layout(id);
    const SymInt count = element_count(layout.shape);
    element = kernel.point_index;
    store.axes = kernel.domain();
    if (kernel.reduced != 0 && count == kernel.points(kernel.kept())) {
      element = kernel.row_index;
      store.axes = kernel.kept();
    } else if (count != kernel.points(kernel.domain())) {
      const ValueId point = builder_.index_value(element);
      store.condition = builder_.check(Test::is_position, point, count, DataError::none);
      element = count == 1 ? Affine{} : builder_.checked_index(point, store.condition, count);
    }
    store.index = through(layout, element);
    return entry->second;
  }

  /// Store-to-load forwarding, for an update that this kernel makes.
  Attempt written(InstructionId id, const Affine& index) {
    const auto& [element, store] = placement_of(id);
    if (index == store.index) return need(id, 1, element);
    const bool is_old = program_[program_[id].input_ids[0]].dtype == program_[id].dtype &&
                        !builder_.indices().may_meet(index, store.index);
    // A kernel with this load in it is only a trial, and is turned down.
    return is_old ? need(id, 0, index)
                  : Lowered{builder_.load(operand(id, program_[id].dtype), index)};
  }

  /// Lowers with a stack of its own: an attempt that lacks an input pushes it and is made again.
  Lowered resolve(const Element& root) {
    wanted_.push_back(root);
    while (!wanted_.empty()) {
      const Element element = wanted_.back();
      if (lowered_.contains(element)) {
        wanted_.pop_back();
      } else if (const Attempt result = attempt(element.first, element.second)) {
        lowered_.emplace(element, *result);
      }
    }
    return lowered_.at(root);
  }

  Element input_element(InstructionId id, int input, const Affine& index) const {
    const InstructionId source = program_[id].input_ids[input];
    return {source, program_[source].size == 1 ? Affine{} : index};
  }

  Attempt need(InstructionId id, int input, const Affine& index) {
    Element element = input_element(id, input, index);
    if (const auto found = lowered_.find(element); found != lowered_.end()) return found->second;
    wanted_.push_back(std::move(element));
    return std::nullopt;
  }

  Attempt attempt(InstructionId id, const Affine& index) {
    const Instruction& instruction = program_[id];
    if (is_loaded(id)) return Lowered{builder_.load(operand(id, instruction.dtype), index)};
    switch (instruction.kind) {
      case Kind::scalar: return Lowered{builder_.scalar(id, instruction.dtype)};
      case Kind::iota: return Lowered{builder_.index_value(index)};
      case Kind::map: return map(id, index);
      case Kind::view: return need(id, 0, through(program_.layout(id), index));
      case Kind::extend: return extend(id, index);
      case Kind::join: return join(id, index);
      case Kind::update: return written(id, index);
      case Kind::bitcast: return bitcast(id, index);
      case Kind::offset: return offset(id, index);
      case Kind::gather: return gather(id, index);
      default: ensure(instruction.kind == Kind::reduce, "buffers and scatters are loaded");
    }
    return reduce(id, index);
  }

  Attempt map(InstructionId id, const Affine& index) {
    const Instruction& instruction = program_[id];
    Inputs inputs;
    for (int input = 0; input < instruction.input_count; ++input) {
      const Attempt operand = need(id, input, index);
      if (!operand) return std::nullopt;
      inputs[input] = sealed(*operand);
    }
    const auto op = static_cast<Op>(instruction.code);
    if (op == Op::user) return Lowered{user_value(id, inputs)};
    Lowered result{builder_.apply(op, instruction.dtype, inputs, instruction.is_fast_math)};
    const DataError error = graph::error_raised_by(instruction.kind, instruction.code,
                                                   instruction.dtype, program_.attributes(id));
    if (error != DataError::none) {
      const bool is_power = error == DataError::negative_integer_power;
      result.checked = raising_check(id, is_power ? Test::is_nonnegative : Test::is_nonzero,
                                     inputs[1], 0, error);
    }
    return result;
  }

  ValueId raising_check(InstructionId id, Test test, ValueId input, SymInt extent,
                        DataError error) {
    const ValueId check = builder_.check(test, input, extent, error);
    builder_.kernel().raising_checks.emplace_back(id, check);
    return check;
  }

  Attempt extend(InstructionId id, const Affine& index) {
    const auto extension = program_.extension(id);
    IndexAlgebra& indices = builder_.indices();
    const Affine line = indices.quotient(index, extension.inner);
    const Affine along =
        indices.confine(indices.remainder(line, extension.extent) + extension.shift,
                        extension.source_extent, static_cast<graph::Boundary>(program_[id].code));
    const Affine source_line =
        indices.quotient(line, extension.extent) * extension.source_extent + along;
    return need(id, 0, source_line * extension.inner + indices.remainder(index, extension.inner));
  }

  /// Reads each part that the index may lie in, at the nearest place, and chooses among them.
  Attempt join(InstructionId id, const Affine& index) {
    const SymInt inner = program_.numbers(id).front();
    const auto extents = program_.numbers(id).subspan(1);
    IndexAlgebra& indices = builder_.indices();
    SymInt end = std::accumulate(extents.begin(), extents.end(), SymInt());
    const Affine line = indices.quotient(index, inner);
    const Affine along = indices.remainder(line, end);
    const Affine outer = indices.quotient(line, end);
    const Range range = indices.range(along);
    ValueId chosen = no_value;
    for (auto part = static_cast<int>(extents.size()) - 1; part >= 0; end -= extents[part--]) {
      const SymInt start = end - extents[part];
      if (range.high < start || range.low >= end) continue;
      const Affine own = outer * extents[part] +
                         indices.confine(along + -start, extents[part], graph::Boundary::clamp);
      const Attempt value = need(id, part, own * inner + indices.remainder(index, inner));
      if (!value) return std::nullopt;
      if (chosen == no_value) {
        chosen = sealed(*value);
        continue;
      }
      const ValueId is_inside = builder_.apply(
          Op::less, bool_, {builder_.index_value(along), builder_.index_value({end, {}})});
      chosen = builder_.apply(Op::where, program_[id].dtype, {is_inside, sealed(*value), chosen});
    }
    return Lowered{chosen};
  }

  Attempt bitcast(InstructionId id, const Affine& index) {
    const Dtype to = program_[id].dtype;
    const InstructionId source = program_[id].input_ids[0];
    if (is_loaded(source) || program_[source].is_write() || reinterprets_memory(program_, id)) {
      return Lowered{builder_.load(operand(source, to), index)};
    }

    const bool is_same_size = info(program_[source].dtype).bytes == info(to).bytes;
    IndexAlgebra& indices = builder_.indices();
    Attempt result = need(id, 0, is_same_size ? index : indices.quotient(index, 2));
    if (!result) return std::nullopt;
    const auto unary = [&](Op op, Dtype dtype, ValueId input) {
      return builder_.apply(op, dtype, {input, no_value, no_value});
    };
    const ValueId whole = result->value;
    if (is_same_size) {
      result->value = unary(Op::bitcast, to, whole);
    } else if (const Affine part = indices.remainder(index, 2); part.terms.empty()) {
      result->value = unary(part.constant == 0 ? Op::real : Op::imag, to, whole);
    } else {
      const ValueId is_imaginary = unary(Op::cast, bool_, builder_.index_value(part));
      result->value = builder_.apply(
          Op::where, to, {is_imaginary, unary(Op::imag, to, whole), unary(Op::real, to, whole)});
    }
    return result;
  }

  Attempt offset(InstructionId id, const Affine& index) {
    const Attempt base = need(id, 0, index);
    const Attempt step = base ? need(id, 1, index) : std::nullopt;
    if (!base || !step) return std::nullopt;
    const SymInt extent = program_.numbers(id)[0];
    const SymInt stride = program_.numbers(id)[1];
    const DataError error = graph::unpack_index_error(program_.attributes(id));
    const Position start = as_position(*base, any_size);
    const ValueId given = step->value;
    const ValueId checked = raising_check(id, Test::is_index, given, extent, error);
    const Affine along = builder_.checked_index(given, checked, extent);
    return Lowered{builder_.index_value(start.index + along * stride),
                   builder_.both(builder_.both(start.checked, step->checked), checked)};
  }

  Attempt gather(InstructionId id, const Affine& index) {
    const Attempt where = need(id, 1, index);
    if (!where) return std::nullopt;
    const Position position = as_position(*where, program_[program_[id].input_ids[0]].size);
    Attempt result = need(id, 0, position.index);
    if (!result) return std::nullopt;
    result->checked = builder_.both(position.checked, result->checked);
    return result;
  }

  Attempt reduce(InstructionId id, const Affine& index) {
    const Instruction& instruction = program_[id];
    const graph::IterationDomain shape = program_.reduced_shape(id);
    AxisSet over = is_by_column(id) ? builder_.kernel().kept() : builder_.kernel().reduced;
    Affine input_index = builder_.kernel().point_index;
    if (!is_member(id) || shape.reduced == 0) {
      over = 0;
      input_index = nested_index(id, shape, index, over);
    }
    const Attempt input = need(id, 0, input_index);
    if (!input) return std::nullopt;
    if (instruction.is(graph::Reducer::user)) {
      return Lowered{user_value(id, {sealed(*input)}, over)};
    }
    return Lowered{builder_.reduce(static_cast<graph::Reducer>(instruction.code), instruction.dtype,
                                   sealed(*input), over, instruction.is_fast_math)};
  }

  /// The input of a short reduction's element `row`, along nested axes that are added to `over`.
  Affine nested_index(InstructionId id, const graph::IterationDomain& shape, const Affine& row,
                      AxisSet& over) {
    const graph::SymLayout dense = graph::SymLayout::row_major(shape.shape);
    graph::SymLayout kept;
    Affine index;
    int last_axis = -1;
    for (int axis = 0; axis < rank(shape.shape); ++axis) {
      if (!has_axis(shape.reduced, axis)) {
        kept.add_axis(shape.shape[axis], dense.strides[axis]);
        continue;
      }
      // Naming each axis after the one before keeps them in rising order, which is summation order.
      last_axis = builder_.nested_axis(shape.shape[axis], nesting_height(id), last_axis);
      over |= only(last_axis);
      index = index + builder_.axis_index(last_axis) * dense.strides[axis];
    }
    return index + through(kept, row);
  }

  /// One more than the greatest height of the short reductions that are inlined into `root`.
  int nesting_height(InstructionId root) {
    std::vector<InstructionId> stack{root};
    while (!stack.empty()) {
      const InstructionId id = stack.back();
      int height = 0;
      for (const InstructionId input : program_[id].inputs()) {
        if (is_loaded(input)) continue;
        const auto known = heights_.find(input);
        if (known == heights_.end()) stack.push_back(input);
        if (known != heights_.end()) height = std::max(height, known->second);
      }
      if (stack.back() != id) continue;
      heights_[id] = height + (program_[id].kind == Kind::reduce ? 1 : 0);
      stack.pop_back();
    }
    return heights_[root];
  }

  Affine through(const graph::SymLayout& layout, const Affine& index) {
    return builder_.indices().through(layout, index);
  }

  /// Positions that index arithmetic made are in range. Those that come from memory are checked,
  /// and so are offsets from them, since a bad one counts as 0 and a stride may be negative.
  /// This check raises nothing: the kernel that found the bad index has tainted them already.
  Position as_position(const Lowered& lowered, SymInt size) {
    const Value& value = builder_[lowered.value];
    if (value.kind == Value::Kind::index &&
        builder_.indices().range(value.index).high < any_size - 1) {
      return {value.index, lowered.checked};
    }
    const ValueId checked = builder_.check(Test::is_position, lowered.value, size, DataError::none);
    return {builder_.checked_index(lowered.value, checked, size),
            builder_.both(lowered.checked, checked)};
  }

  ValueId sealed(const Lowered& lowered) { return builder_.guard(lowered.value, lowered.checked); }

  /// A user's text checks its own divisions.
  ValueId user_value(InstructionId id, const Inputs& inputs, AxisSet over = 0) {
    const Instruction& instruction = program_[id];
    const graph::Words parameters = program_.attributes(id);
    const DataError error =
        graph::error_raised_by(instruction.kind, instruction.code, instruction.dtype, parameters);
    const ValueId value =
        builder_.apply_user(graph::unpack_user_function(parameters), inputs, over, error);
    if (error != DataError::none) builder_.kernel().raising_checks.emplace_back(id, value);
    return value;
  }

  bool is_member(InstructionId id) const {
    return std::find(request_.members.begin(), request_.members.end(), id) !=
           request_.members.end();
  }

  bool is_by_column(InstructionId id) const {
    return std::ranges::count(request_.by_column, id) > 0;
  }

  bool is_loaded(InstructionId id) const {
    const Kind kind = program_[id].kind;
    return is_stored_[id] && kind != Kind::scalar && kind != Kind::iota && !is_member(id);
  }

  Operand operand(InstructionId id, Dtype dtype, bool is_written = false) const {
    const Instruction& instruction = program_[id];
    return {id, dtype, instruction.bytes() / info(dtype).bytes, instruction.alignment, is_written};
  }

  const graph::Program& program_;
  const std::vector<bool>& is_stored_;
  const KernelRequest& request_;
  KernelBuilder builder_;
  std::vector<Element> wanted_;
  std::map<Element, Lowered> lowered_;
  std::map<InstructionId, int> heights_;
  std::map<InstructionId, Placement> placements_;
};

graph::IterationDomain split(const graph::IterationDomain& domain,
                             const IndexAlgebra::Split& where) {
  graph::IterationDomain result;
  const auto add_axis = [&](SymInt extent, int source) {
    if (has_axis(domain.reduced, source)) result.reduced |= 1U << rank(result.shape);
    result.shape.push_back(extent);
  };
  for (int axis = 0; axis < rank(domain.shape); ++axis) {
    if (axis == where.axis) add_axis(domain.shape[axis] / where.inner_extent, axis);
    add_axis(axis == where.axis ? where.inner_extent : domain.shape[axis], axis);
  }
  return result;
}

}  // namespace

Kernel lower(const graph::Program& program, const std::vector<bool>& is_stored,
             const KernelRequest& request) {
  KernelRequest refined = request;
  while (true) {
    Kernel kernel = Lowering(program, is_stored, refined).run();
    const auto& splits = kernel.indices.helpful_splits();
    const auto helpful = std::find_if(splits.begin(), splits.end(), [&](const auto& candidate) {
      return candidate.axis < kernel.domain_rank;
    });
    if (helpful == splits.end() || kernel.domain_rank == Shape::max_dimensions) return kernel;
    refined.domain = split(refined.domain, *helpful);
  }
}

bool reinterprets_memory(const graph::Program& program, InstructionId id) {
  if (program[id].kind != Kind::bitcast) return false;
  const Dtype from = program[program[id].input_ids[0]].dtype;
  const Dtype to = program[id].dtype;
  return info(from).bytes != info(to).bytes && real_dtype(from) != to;
}

graph::IterationDomain domain_of(const graph::Program& program, InstructionId id) {
  const Instruction& instruction = program[id];
  SymInt points = instruction.size;
  if (instruction.kind == Kind::reduce) {
    return program.reduced_shape(id);
  }
  if (instruction.kind == Kind::update) {
    points = element_count(program.layout(id).shape);
  } else if (instruction.kind == Kind::scatter) {
    points = program[instruction.input_ids[2]].size;
  }
  return graph::IterationDomain::collapse({points}, 0);
}

}  // namespace ingot::schedule
