#include "schedule/joins.hpp"

#include <algorithm>
#include <numeric>

#include "schedule/boxes.hpp"
#include "schedule/slicer.hpp"

namespace ingot::schedule {
namespace {

using graph::Instruction;
using graph::Kind;

constexpr InstructionId no_join = -1;

std::vector<Box> parts_of(const graph::Program& program, InstructionId join) {
  const SymInt inner = program.numbers(join).front();
  const auto extents = program.numbers(join).subspan(1);
  const SymInt line = inner * std::accumulate(extents.begin(), extents.end(), SymInt());
  const SymInt lines = program[join].size / line;
  std::vector<Box> parts;
  SymInt start = 0;
  for (const SymInt extent : extents) {
    parts.push_back({{lines, line}, {0, start}, {lines, start + inner * extent}});
    start = parts.back().ends[1];
  }
  return parts;
}

class JoinFolder {
 public:
  explicit JoinFolder(graph::Program& program)
      : program_(program),
        editor_(program),
        slice_(
            editor_, [this](InstructionId id) { return join_beneath(id) != no_join; },
            [this](const Slice& slice) { return slice_of_part(slice); }) {}

  void run() && {
    std::vector<InstructionId> replacements;
    for (InstructionId id = 0; id < editor_.old_size(); ++id) {
      for (int index = 0; index < program_[id].input_count; ++index) {
        editor_.set_input(id, index, replacements[program_[id].input_ids[index]]);
      }
      replacements.push_back(
          is_slice_of_part(id) ? slice_({program_[id].input_ids[0], program_.layout(id)}) : id);
      joins_.push_back(find_join(id));
      if (!is_stored_whole(id)) continue;
      if (joins_[id] != no_join && repays_splitting(joins_[id])) split(id);
      joins_[id] = no_join;
    }
    editor_.finish();
  }

 private:
  bool is_stored_whole(InstructionId id) const {
    return program_[id].is_root || (program_[id].escapes && program_[id].was_assigned);
  }

  InstructionId join_beneath(InstructionId id) const {
    return id < std::ssize(joins_) ? joins_[id] : no_join;
  }

  InstructionId find_join(InstructionId id) const {
    const Instruction& instruction = program_[id];
    if (instruction.kind == Kind::join) return id;
    // A value that is demanded again is to be stored, and so must stay in the program.
    if (instruction.kind != Kind::map || (instruction.was_demanded && !instruction.is_root)) {
      return no_join;
    }
    for (const InstructionId input : instruction.inputs()) {
      if (join_beneath(input) != no_join) return join_beneath(input);
    }
    return no_join;
  }

  bool is_slice_of_part(InstructionId id) const {
    const Instruction& view = program_[id];
    if (view.kind != Kind::view || is_stored_whole(id)) return false;
    const InstructionId join = join_beneath(view.input_ids[0]);
    return join != no_join && view.size < program_[join].size &&
           slice_of_part({join, program_.layout(id)});
  }

  std::optional<Slice> slice_of_part(const Slice& slice) const {
    if (join_beneath(slice.source) != slice.source) return std::nullopt;
    int index = 0;
    for (const Box& part : parts_of(program_, slice.source)) {
      const InstructionId input = program_[slice.source].input_ids[index++];
      if (const auto layout = part.find(slice.layout)) return Slice{input, *layout};
    }
    return std::nullopt;
  }

  /// Whole, each element would compute every part, and keep one.
  bool repays_splitting(InstructionId join) const {
    const auto parts = program_[join].inputs();
    const auto is_like_first = [&](auto id) {
      return program_[id].size == program_[parts[0]].size;
    };
    const auto computes = [&](auto id) {
      return program_[id].kind == Kind::map || program_[id].kind == Kind::reduce;
    };
    return std::ranges::any_of(parts, computes) && std::ranges::all_of(parts, is_like_first);
  }

  void split(InstructionId id) {
    InstructionId whole = editor_.empty_like(id);
    for (const Box& part : parts_of(program_, joins_[id])) {
      whole = editor_.update(whole, slice_({id, part.layout()}), part.layout());
    }
    editor_.redefine(id, whole);
  }

  const graph::Program& program_;
  Editor editor_;
  Slicer slice_;
  /// For each old instruction so far, a join that it is, or is a map of.
  std::vector<InstructionId> joins_;
};

}  // namespace

void fold_joins(graph::Program& program) {
  if (std::ranges::count(program.instructions, Kind::join, &Instruction::kind) == 0) return;
  JoinFolder(program).run();
}

}  // namespace ingot::schedule
