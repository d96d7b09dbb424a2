#include "schedule/strip_mining.hpp"

#include <algorithm>
#include <optional>

#include "schedule/editor.hpp"
#include "schedule/kernel.hpp"

namespace ingot::schedule {
namespace {

using graph::Instruction;
using graph::IterationDomain;
using graph::Kind;
using graph::Program;
using graph::SymLayout;

/// What has this many times fewer elements than something else is small beside it.
constexpr int64_t small_ratio = 8;
/// Strips are multiples of this many rows, so that each load of the other operand serves many.
constexpr int64_t grain = 64;

/// An axis of a flat sequence: element i is in row `i / stride % rows`.
struct FlatAxis {
  SymInt rows;
  SymInt stride;
};

/// Which axis of `shape` holds all of `flat`, and the stride of `flat` along that one.
std::optional<std::pair<int, SymInt>> locate(const SymShape& shape, FlatAxis flat) {
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] % (flat.rows * flat.stride) == 0) return std::pair(axis, flat.stride);
    if (flat.stride % shape[axis] != 0) break;
    flat.stride /= shape[axis];
  }
  return std::nullopt;
}

SymShape kept_shape(IterationDomain domain) {
  for (int axis = 0; axis < rank(domain.shape); ++axis) {
    if (has_axis(domain.reduced, axis)) domain.shape[axis] = 1;
  }
  return domain.shape;
}

SymInt stride_of(const SymShape& shape, int axis) {
  return SymLayout::row_major(shape).strides[axis];
}

/// The shape in which the operands of `id` are broadcast, if it is a long reduction of nothing
/// else.
std::optional<SymShape> pairs_beneath(const Program& program, InstructionId id) {
  if (program.reduced_shape(id).row_length() <= longest_short_row) return std::nullopt;
  std::optional<SymShape> shape;
  std::vector<bool> is_beneath(id);
  is_beneath[program[id].input_ids[0]] = true;
  while (--id >= 0) {
    const Instruction& instruction = program[id];
    if (!is_beneath[id] || instruction.size == 1) continue;
    if (instruction.kind == Kind::map) {
      for (const InstructionId input : instruction.inputs()) is_beneath[input] = true;
      continue;
    }
    if (instruction.kind != Kind::view ||
        program[instruction.input_ids[0]].size > instruction.size / small_ratio) {
      return std::nullopt;
    }
    const SymShape own = program.layout(id).shape;
    if (!shape || rank(own) > rank(*shape)) shape = own;
  }
  return shape;
}

/// Follows one axis of a matrix of pairs through all that is computed from the matrix.
class StripMiner {
 public:
  StripMiner(Program& program, InstructionId matrix, FlatAxis axis)
      : program_(program),
        editor_(program),
        matrix_(matrix),
        rows_(axis.rows),
        pairs_(program[matrix].size),
        strides_(program.size()),
        is_sink_(program.size()) {
    strides_[matrix] = axis.stride;
  }

  /// Whether nothing needs the matrix whole.
  bool can_run() {
    for (InstructionId id = matrix_ + 1; id < editor_.old_size(); ++id) {
      if (!follow(id)) return false;
    }
    return computes_nothing_twice();
  }

  void run(SymInt length) {
    std::vector<Range> ranges;
    for (SymInt begin = 0; begin < rows_; begin += ranges.back().length) {
      ranges.push_back({begin, rows_ - begin < 2 * length ? rows_ - begin : length});
    }
    std::vector<std::vector<InstructionId>> strips;
    strips.reserve(ranges.size());
    for (const Range& range : ranges) strips.push_back(make_strip(range));
    for (InstructionId id = matrix_; id < editor_.old_size(); ++id) {
      if (is_sink_[id]) assemble(id, ranges, strips);
    }
    editor_.finish();
  }

 private:
  struct Range {
    SymInt begin;
    SymInt length;
  };

  bool is_large(InstructionId id) const {
    return strides_[id] && program_[id].size > pairs_ / small_ratio;
  }

  /// Finds where the axis lies in `id`. False if that needs something large whole.
  bool follow(InstructionId id) {
    const Instruction& instruction = program_[id];
    const bool reads_large =
        std::ranges::any_of(instruction.inputs(), [&](auto input) { return is_large(input); });
    if (instruction.kind == Kind::map) strides_[id] = stride_in_map(id);
    if (instruction.kind == Kind::view) strides_[id] = stride_in_view(id);
    if (instruction.kind == Kind::reduce && reads_large) return follow_reduction(id);
    return !reads_large || is_large(id);
  }

  std::optional<SymInt> stride_in_map(InstructionId id) const {
    std::optional<SymInt> stride;
    for (const InstructionId input : program_[id].inputs()) {
      if (!strides_[input]) continue;
      if (stride && stride != strides_[input]) return std::nullopt;
      stride = strides_[input];
    }
    return stride;
  }

  /// The view must show every row once, in order. Its other axes may not move between rows.
  std::optional<SymInt> stride_in_view(InstructionId id) const {
    const std::optional<SymInt>& given = strides_[program_[id].input_ids[0]];
    if (!given) return std::nullopt;
    const SymInt period = *given * rows_;
    const SymLayout layout = program_.layout(id);
    std::optional<SymInt> stride;
    SymInt reach = layout.offset;
    for (int axis = 0; axis < rank(layout.shape); ++axis) {
      const SymInt step = layout.strides[axis];
      if (step < 0) return std::nullopt;
      if (step % period == 0) continue;
      const bool has_rows =
          !stride && *given % step == 0 && layout.shape[axis] * step % period == 0;
      if (has_rows) stride = *given / step * stride_of(layout.shape, axis);
      reach += has_rows ? *given - step : (layout.shape[axis] - 1) * step;
    }
    return reach < *given ? stride : std::nullopt;
  }

  /// One across the rows reduces each strip, and then their results.
  bool follow_reduction(InstructionId id) {
    const IterationDomain domain = program_.reduced_shape(id);
    const auto place = locate(domain.shape, {rows_, strides_[program_[id].input_ids[0]].value()});
    if (!place) return false;
    if (has_axis(domain.reduced, place->first)) {
      const graph::ReducerInfo& reducer = info(static_cast<graph::Reducer>(program_[id].code));
      is_sink_[id] = true;
      return program_[id].is(graph::Reducer::sum) ||
             (reducer.selects && reducer.result == graph::ReducerInfo::Result::element);
    }
    strides_[id] = place->second * stride_of(kept_shape(domain), place->first);
    is_sink_[id] = !is_large(id);
    return true;
  }

  /// What the program loses must not be wanted later, since its sums would then have two orders.
  bool computes_nothing_twice() const {
    std::vector<bool> survives(editor_.old_size());
    std::vector<bool> is_read_in_strips(editor_.old_size());
    for (InstructionId id = editor_.old_size() - 1; id >= matrix_; --id) {
      const Instruction& instruction = program_[id];
      if (instruction.escapes) survives[id] = true;
      if (instruction.is_root ? is_large(id) : survives[id] && is_read_in_strips[id]) return false;
      const bool is_stored = is_sink_[id] || instruction.is_always_stored();
      for (const InstructionId input : instruction.inputs()) {
        if (survives[id] && !is_stored) survives[input] = true;
        if (strides_[input] && (is_sink_[id] || is_read_in_strips[id]))
          is_read_in_strips[input] = true;
      }
    }
    return std::ranges::count(is_sink_, true) > 0;
  }

  /// The layout of some rows of a sequence.
  SymLayout rows_of(SymInt size, SymInt stride, const Range& range) const {
    return {range.begin * stride,
            {size / (rows_ * stride), range.length * stride},
            {rows_ * stride, 1}};
  }

  /// For each instruction that has the axis, and each sink, the one that does its work on `range`.
  std::vector<InstructionId> make_strip(const Range& range) {
    std::vector<InstructionId> parts(editor_.old_size(), -1);
    const auto part_of = [&](InstructionId id, SymInt stride) {
      if (strides_[id]) return parts[id];
      const SymInt size = program_[id].size;
      return size == 1 ? id : editor_.view(id, rows_of(size, stride, range));
    };
    for (InstructionId id = matrix_; id < editor_.old_size(); ++id) {
      if (!strides_[id] && !is_sink_[id]) continue;
      const Instruction whole = program_[id];
      const InstructionId first = whole.input_ids[0];
      if (whole.kind == Kind::map) {
        std::vector<InstructionId> inputs;
        for (const auto input : whole.inputs()) inputs.push_back(part_of(input, *strides_[id]));
        parts[id] = editor_.map_like(id, whole.size / rows_ * range.length, inputs);
      } else if (whole.kind == Kind::view) {
        parts[id] = editor_.view(parts[first], layout_in_strip(id, range));
      } else {
        IterationDomain domain = program_.reduced_shape(id);
        const auto [axis, step] =
            id == matrix_ ? locate(kept_shape(domain), {rows_, *strides_[id]}).value()
                          : locate(domain.shape, {rows_, strides_[first].value()}).value();
        const InstructionId input = part_of(first, step * stride_of(domain.shape, axis));
        domain.shape[axis] = domain.shape[axis] / rows_ * range.length;
        parts[id] = editor_.reduce_like(id, input, domain);
        program_.instructions[parts[id]].is_strip = true;
      }
    }
    return parts;
  }

  SymLayout layout_in_strip(InstructionId id, const Range& range) const {
    SymLayout layout = program_.layout(id);
    const SymInt period = strides_[program_[id].input_ids[0]].value() * rows_;
    for (int axis = 0; axis < rank(layout.shape); ++axis) {
      SymInt& step = layout.strides[axis];
      SymInt& scaled = step % period == 0 ? step : layout.shape[axis];
      if (step % period == 0 || layout.shape[axis] * step % period == 0)
        scaled = scaled / rows_ * range.length;
    }
    return layout;
  }

  void assemble(InstructionId sink, const std::vector<Range>& ranges,
                const std::vector<std::vector<InstructionId>>& strips) {
    const SymInt size = program_[sink].size;
    const SymInt count = std::ssize(ranges);
    const std::optional<SymInt> stride = strides_[sink];
    InstructionId whole = editor_.empty_like(sink, stride ? size : count * size);
    for (int strip = 0; strip < count; ++strip) {
      whole = editor_.update(
          whole, strips[strip][sink],
          stride ? rows_of(size, *stride, ranges[strip]) : SymLayout{strip * size, {size}, {1}});
    }
    editor_.redefine(sink, stride ? whole : editor_.reduce_like(sink, whole, {{count, size}, 1}));
  }

  Program& program_;
  Editor editor_;
  InstructionId matrix_;
  SymInt rows_;
  SymInt pairs_;
  // For each instruction:
  /// Of the axis in it, if each of its rows comes from the same row of the matrix.
  std::vector<std::optional<SymInt>> strides_;
  /// Whether it reduces something large to what is small, and so is put together from its strips.
  std::vector<bool> is_sink_;
};

/// Both their number and their size grow as the square root of the matrix's, so that neither
/// planning nor memory matters beside the arithmetic.
int strips_for(SymInt bytes, const Target& target) {
  constexpr int most_strips = 256;
  int count = 2;
  while (count < most_strips && bytes / count / count > target.cached_bytes() / 4) count *= 2;
  return count;
}

bool strip_mine(Program& program, InstructionId id, const Target& target) {
  const Instruction matrix = program[id];
  if (matrix.kind != Kind::reduce || matrix.is_strip || matrix.bytes() <= target.cached_bytes())
    return false;
  const std::optional<SymShape> shape = pairs_beneath(program, id);
  const IterationDomain domain = program.reduced_shape(id);
  for (int axis = 0; shape && axis < rank(*shape); ++axis) {
    const SymInt rows = (*shape)[axis];
    if (rows < 2 * grain) continue;
    const auto place = locate(domain.shape, {rows, stride_of(*shape, axis)});
    if (!place || has_axis(domain.reduced, place->first)) continue;
    StripMiner miner(program, id,
                     {rows, place->second * stride_of(kept_shape(domain), place->first)});
    if (!miner.can_run()) continue;
    miner.run(std::max<SymInt>(rows / strips_for(matrix.bytes(), target) / grain, 1) * grain);
    return true;
  }
  return false;
}

}  // namespace

void strip_mine(Program& program, const Target& target) {
  // A rewrite renumbers the instructions.
  for (InstructionId id = 0; id < program.size();) {
    id = strip_mine(program, id, target) ? 0 : id + 1;
  }
}

}  // namespace ingot::schedule
