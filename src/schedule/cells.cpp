#include "schedule/cells.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "schedule/boxes.hpp"
#include "schedule/slicer.hpp"
#include "schedule/write_chains.hpp"

namespace ingot::schedule {
namespace {

using graph::Kind;

/// The shape that the strides of the writes suggest, since an instruction has none.
std::optional<SymShape> array_shape(const graph::Program& program,
                                    std::span<const InstructionId> writes) {
  std::set<SymInt, std::greater<>> strides{1};
  for (const InstructionId write : writes) {
    for (const SymInt stride : program.layout(write).strides) strides.insert(stride);
  }
  if (*strides.rbegin() != 1 || strides.size() > SymShape::max_dimensions) return std::nullopt;
  SymShape shape;
  SymInt span = program[writes[0]].size;
  for (const SymInt stride : strides) {
    if (span % stride != 0) return std::nullopt;
    shape.push_back(span / stride);
    span = stride;
  }
  return shape;
}

/// The grid that the edges of `boxes` make, or nothing if it has too many cells.
std::vector<Box> cells_of(std::span<const Box> boxes) {
  const SymShape& array = boxes.front().array;
  std::vector<Box> cells{{array, {}, {}}};
  for (int axis = 0; axis < rank(array); ++axis) {
    std::set<SymInt> edges{0, array[axis]};
    for (const Box& box : boxes) edges.insert({box.starts[axis], box.ends[axis]});
    if (cells.size() * (edges.size() - 1) > 4 * most_writes_in_a_kernel) return {};
    std::vector<Box> finer;
    for (const Box& cell : cells) {
      for (auto end = std::next(edges.begin()); end != edges.end(); ++end) {
        finer.push_back(cell);
        finer.back().starts.push_back(*std::prev(end));
        finer.back().ends.push_back(*end);
      }
    }
    cells = std::move(finer);
  }
  return cells;
}

class CellWriter {
 public:
  CellWriter(Editor& editor, std::span<const InstructionId> writes, std::vector<Box> boxes,
             bool swaps)
      : editor_(editor),
        program_(editor.program()),
        writes_(writes),
        boxes_(std::move(boxes)),
        swaps_(swaps),
        base_(program_[writes[0]].input_ids[0]),
        floor_(swaps ? editor.update(editor.empty_like(base_), program_[writes[0]].input_ids[1],
                                     boxes_[0].layout())
                     : base_),
        latest_(floor_) {}

  bool run() && {
    std::vector<Box> cells = cells_of(boxes_);
    std::erase_if(cells, [&](const Box& cell) {
      const auto meets = [&](const Box& box) { return box.meets(cell); };
      return std::none_of(boxes_.begin() + (swaps_ ? 1 : 0), boxes_.end(), meets) &&
             (!swaps_ || meets(boxes_[0]));
    });
    if (cells.empty() || std::ssize(cells) >= most_writes_in_a_kernel) return false;
    for (const Box& cell : cells) {
      Slicer slice(
          editor_, [this](InstructionId id) { return reads_writes(id); },
          [this](const Slice& wanted) { return forward(wanted); });
      const InstructionId value = slice({writes_.back(), cell.layout()});
      if (reads_writes(value)) return false;
      latest_ = editor_.update_cell(latest_, value, cell.layout());
      written_.push_back(cell);
    }
    editor_.redefine(writes_.back(), latest_);
    return true;
  }

 private:
  /// Whether it depends on one of the writes, short of the cells that replace them.
  bool reads_writes(InstructionId root) {
    for (std::vector<InstructionId> stack{root}; !stack.empty();) {
      const InstructionId id = stack.back();
      bool reads = std::ranges::count(writes_, id) > 0;
      const bool is_earlier = id < writes_[0];
      for (const InstructionId input : program_[id].inputs()) {
        if (is_earlier || reads || id == latest_) break;
        const auto known = reads_writes_.find(input);
        if (known == reads_writes_.end()) stack.push_back(input);
        if (known != reads_writes_.end()) reads = known->second;
      }
      if (stack.back() != id) continue;
      reads_writes_[id] = reads;
      stack.pop_back();
    }
    return reads_writes_[root];
  }

  std::optional<Slice> forward(const Slice& slice) {
    const graph::Instruction source = program_[slice.source];
    if (slice.source == floor_ && floor_ != latest_) {
      // Reading the newest version lets the cells be written in place.
      const auto is_missed = [&](const Box& cell) { return cell.misses(slice.layout); };
      if (std::ranges::all_of(written_, is_missed)) return Slice{latest_, slice.layout};
    }
    if (source.kind == Kind::view &&
        (source.input_ids[0] == floor_ || reads_writes(slice.source))) {
      const auto layout = composed(slice.layout, program_.layout(slice.source));
      if (layout) return Slice{source.input_ids[0], *layout};
    }
    const auto number = std::ranges::find(writes_, slice.source) - writes_.begin();
    if (number == std::ssize(writes_)) return std::nullopt;
    if (boxes_[number].misses(slice.layout)) return Slice{source.input_ids[0], slice.layout};
    std::optional<graph::SymLayout> inside = boxes_[number].find(slice.layout);
    if (!inside) return std::nullopt;
    if (swaps_ && number == 0) return Slice{floor_, slice.layout};
    if (program_[source.input_ids[1]].size == 1) {
      inside = graph::SymLayout{}.broadcast_to(slice.layout.shape);
    }
    return Slice{source.input_ids[1], *inside};
  }

  Editor& editor_;
  const graph::Program& program_;
  std::span<const InstructionId> writes_;
  std::vector<Box> boxes_;
  bool swaps_;
  /// The array before the writes, the one that the first cell is written into, and the newest.
  InstructionId base_;
  InstructionId floor_;
  InstructionId latest_;
  std::vector<Box> written_;
  std::map<InstructionId, bool> reads_writes_;
};

}  // namespace

bool write_as_cells(Editor& editor, std::span<const InstructionId> writes, bool swaps) {
  const graph::Program& program = editor.program();
  const auto meets_a_later = [&](const InstructionId& write) {
    return std::any_of(&write + 1, writes.data() + writes.size(), [&](InstructionId later) {
      return may_meet(program.layout(write), program.layout(later));
    });
  };
  if (!swaps && std::ranges::none_of(writes, meets_a_later)) return false;
  const std::optional<SymShape> shape = array_shape(program, writes);
  if (!shape) return false;
  std::vector<Box> boxes;
  for (const InstructionId write : writes) {
    const std::optional<Box> box = Box::of(program.layout(write), *shape);
    if (!box) return false;
    boxes.push_back(*box);
  }
  return CellWriter(editor, writes, std::move(boxes), swaps).run();
}

}  // namespace ingot::schedule
