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

SymInt stride_of(const SymShape& shape, int axis) {
  return SymLayout::row_major(shape).strides[axis];
}

/// The stride, in a reduction's result, of what `locate` found along a kept axis of its domain.
SymInt stride_in_result(const IterationDomain& domain, const std::pair<int, SymInt>& place) {
  return place.second * stride_of(domain.kept_shape(), place.first);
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

/// Follows one axis of some matrices of pairs through all that is computed from them.
class StripMiner {
 public:
  /// Strips have `length` rows, and the last also has those that are left over.
  StripMiner(Program& program, std::span<const InstructionId> matrices, FlatAxis axis,
             SymInt length)
      : program_(program),
        editor_(program),
        matrices_(matrices),
        rows_(axis.rows),
        matrix_stride_(axis.stride),
        pairs_(program[matrices.front()].size),
        strides_(program.size()),
        is_pairs_(program.size()),
        is_sink_(program.size()),
        needs_all_strips_(program.size()) {
    for (SymInt begin = 0; begin < rows_; begin += ranges_.back().length) {
      ranges_.push_back({begin, rows_ - begin < 2 * length ? rows_ - begin : length});
    }
  }

  /// It changes nothing unless each strip can be dropped before the next begins.
  bool run() && {
    for (InstructionId id = matrices_.front(); id < editor_.old_size(); ++id) {
      if (!follow(id)) return false;
    }
    if (!strips_stand_alone()) return false;
    std::vector<std::vector<InstructionId>> strips;
    strips.reserve(ranges_.size());
    for (const Range& range : ranges_) strips.push_back(make_strip(range));
    for (InstructionId id = 0; id < editor_.old_size(); ++id) {
      if (is_sink_[id]) assemble(id, strips);
    }
    editor_.finish();
    return true;
  }

 private:
  struct Range {
    SymInt begin;
    SymInt length;
  };

  /// Finds where the axis lies in `id`. False if that needs a matrix whole.
  bool follow(InstructionId id) {
    const Instruction& instruction = program_[id];
    const auto reads = [&](const auto& holds) {
      return std::ranges::any_of(instruction.inputs(), [&](auto in) { return bool{holds[in]}; });
    };
    const bool is_downstream = reads(strides_) || reads(needs_all_strips_);
    if (instruction.kind == Kind::map) strides_[id] = stride_in_map(id);
    if (instruction.kind == Kind::view) strides_[id] = stride_in_view(id);
    if (instruction.kind != Kind::reduce) {
      is_pairs_[id] = reads(is_pairs_);
    } else if (!is_downstream && std::ranges::count(matrices_, id) > 0) {
      is_pairs_[id] = true;
      if (locate(program_.reduced_shape(id).kept_shape(), {rows_, matrix_stride_}))
        strides_[id] = matrix_stride_;
    } else if (reads(is_pairs_) ||
               (reads(strides_) && program_[instruction.input_ids[0]].size >= pairs_)) {
      const bool has_strips = follow_reduction(id);
      if (!has_strips && reads(is_pairs_)) return false;
      (instruction.size >= pairs_ ? is_pairs_ : is_sink_)[id] = has_strips;
    }
    needs_all_strips_[id] = is_downstream && !strides_[id];
    return strides_[id] || !is_pairs_[id];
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
      const bool selects_element =
          reducer.selects && reducer.result == graph::ReducerInfo::Result::element;
      return (selects_element || program_[id].is(graph::Reducer::sum)) &&
             program_[id].size <= pairs_ / small_ratio / std::ssize(ranges_);
    }
    strides_[id] = stride_in_result(domain, *place);
    return true;
  }

  /// A strip may not need the others. Nor may it hold what is wanted later, since those sums would
  /// then have two orders.
  bool strips_stand_alone() const {
    std::vector<bool> survives(editor_.old_size());
    std::vector<bool> is_read_by_strip(editor_.old_size());
    for (InstructionId id = editor_.old_size() - 1; id >= matrices_.front(); --id) {
      const Instruction& instruction = program_[id];
      if (instruction.escapes) survives[id] = true;
      const bool is_in_strip = is_read_by_strip[id] && strides_[id];
      if (is_read_by_strip[id] && needs_all_strips_[id]) return false;
      if (instruction.is_root ? is_pairs_[id] : survives[id] && is_in_strip) return false;
      const bool is_stored = is_sink_[id] || instruction.is_always_stored();
      for (const InstructionId input : instruction.inputs()) {
        if (survives[id] && !is_stored) survives[input] = true;
        if (is_sink_[id] || is_in_strip) is_read_by_strip[input] = true;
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
    for (InstructionId id = 0; id < editor_.old_size(); ++id) {
      if (!strides_[id] && !is_sink_[id]) continue;
      const Instruction whole = program_[id];
      const InstructionId first = whole.input_ids[0];
      if (whole.kind == Kind::map) {
        std::vector<InstructionId> inputs;
        for (const auto input : whole.inputs()) inputs.push_back(part_of(input, *strides_[id]));
        parts[id] = editor_.operation_like(id, whole.size / rows_ * range.length, inputs);
      } else if (whole.kind == Kind::view) {
        parts[id] = editor_.view(parts[first], layout_in_strip(id, range));
      } else {
        IterationDomain domain = program_.reduced_shape(id);
        const auto [axis, step] =
            !strides_[first] ? locate(domain.kept_shape(), {rows_, *strides_[id]}).value()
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
      SymInt& extent = layout.shape[axis];
      if (step % period == 0) {
        step = step / rows_ * range.length;
      } else if (extent * step % period == 0) {
        extent = extent / rows_ * range.length;
      }
    }
    return layout;
  }

  void assemble(InstructionId sink, const std::vector<std::vector<InstructionId>>& strips) {
    const SymInt size = program_[sink].size;
    const SymInt count = std::ssize(ranges_);
    const std::optional<SymInt> stride = strides_[sink];
    InstructionId whole = editor_.empty_like(sink, stride ? size : count * size);
    for (int strip = 0; strip < count; ++strip) {
      whole = editor_.update(
          whole, strips[strip][sink],
          stride ? rows_of(size, *stride, ranges_[strip]) : SymLayout{strip * size, {size}, {1}});
    }
    editor_.redefine(sink, stride ? whole
                                  : editor_.reduce_like(
                                        sink, whole, {.shape = {count, size}, .reduced = only(0)}));
  }

  Program& program_;
  Editor editor_;
  std::span<const InstructionId> matrices_;
  SymInt rows_;
  SymInt matrix_stride_;
  SymInt pairs_;
  std::vector<Range> ranges_;
  // For each instruction:
  /// Of the axis in it, if each of its rows comes from the same row of the matrices.
  std::vector<std::optional<SymInt>> strides_;
  /// Whether it is a matrix, or comes from one with no sink between.
  std::vector<bool> is_pairs_;
  /// Whether it is a reduction to fewer elements, and can be put together from its strips.
  std::vector<bool> is_sink_;
  std::vector<bool> needs_all_strips_;
};

/// Both their number and their size grow as the square root of the matrix's, so that neither
/// planning nor memory matters beside the arithmetic.
int least_strips_for(SymInt bytes, const Target& target) {
  constexpr int plenty = 256;
  int count = 2;
  while (count < plenty && bytes / count / count > target.cached_bytes() / 4) count *= 2;
  return count;
}

bool try_each_axis(Program& program, std::span<const InstructionId> matrices,
                   const Target& target) {
  const SymShape shape = pairs_beneath(program, matrices.front()).value();
  const IterationDomain domain = program.reduced_shape(matrices.front());
  const int count = least_strips_for(program[matrices.front()].bytes(), target);
  for (int axis = 0; axis < rank(shape); ++axis) {
    const SymInt rows = shape[axis];
    if (rows < 2 * grain) continue;
    const auto place = locate(domain.shape, {rows, stride_of(shape, axis)});
    if (!place || has_axis(domain.reduced, place->first)) continue;
    const SymInt stride = stride_in_result(domain, *place);
    const SymInt length = std::max<SymInt>(rows / count / grain, 1) * grain;
    if (StripMiner(program, matrices, {rows, stride}, length).run()) return true;
  }
  return false;
}

/// Matrices of one size may be combined, so it first tries them together.
bool strip_mine_once(Program& program, const Target& target) {
  std::vector<InstructionId> matrices;
  for (InstructionId id = 0; id < program.size(); ++id) {
    const Instruction& instruction = program[id];
    if (instruction.kind == Kind::reduce && !instruction.is_strip &&
        instruction.bytes() > target.cached_bytes() && pairs_beneath(program, id)) {
      matrices.push_back(id);
    }
  }
  for (const InstructionId first : matrices) {
    std::vector<InstructionId> alike = matrices;
    std::erase_if(alike,
                  [&](auto id) { return id < first || program[id].size != program[first].size; });
    if (alike.size() > 1 && try_each_axis(program, alike, target)) return true;
    if (try_each_axis(program, {&first, 1}, target)) return true;
  }
  return false;
}

}  // namespace

void strip_mine(Program& program, const Target& target) {
  while (strip_mine_once(program, target)) {
  }
}

}  // namespace ingot::schedule
