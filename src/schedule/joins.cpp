#include "schedule/joins.hpp"

#include <algorithm>
#include <numeric>

#include "schedule/boxes.hpp"
#include "schedule/slicer.hpp"
#include "schedule/write_chains.hpp"

namespace ingot::schedule {
namespace {

using graph::Instruction;
using graph::Kind;

constexpr InstructionId no_join = -1;

SymInt joined_extent(const graph::Program& program, InstructionId join) {
  const auto extents = program.numbers(join).subspan(1);
  return std::accumulate(extents.begin(), extents.end(), SymInt());
}

/// `extents` add up to the join's.
std::vector<Box> parts_of(const graph::Program& program, InstructionId join, const auto& extents) {
  const SymInt inner = program.numbers(join).front();
  const SymInt line = inner * joined_extent(program, join);
  const SymInt lines = program[join].size / line;
  std::vector<Box> parts;
  SymInt start = 0;
  for (const SymInt extent : extents) {
    parts.push_back({{lines, line}, {0, start}, {lines, start + inner * extent}});
    start = parts.back().ends[1];
  }
  return parts;
}

struct JoinPart {
  InstructionId id;
  SymInt extent;
};

std::vector<JoinPart> direct_parts(const graph::Program& program, InstructionId join) {
  std::vector<JoinPart> parts;
  for (const InstructionId input : program[join].inputs()) {
    parts.push_back({input, program.numbers(join)[parts.size() + 1]});
  }
  return parts;
}

/// The same, with the parts of each that is itself a join along that axis in its place.
std::vector<JoinPart> nested_parts(const graph::Program& program, InstructionId join) {
  std::vector<JoinPart> parts;
  for (const JoinPart& part : direct_parts(program, join)) {
    const bool is_nested = program[part.id].kind == Kind::join &&
                           program.numbers(part.id).front() == program.numbers(join).front() &&
                           joined_extent(program, part.id) == part.extent;
    std::ranges::copy(is_nested ? direct_parts(program, part.id) : std::vector{part},
                      std::back_inserter(parts));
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
      if (joins_[id] != no_join) split_if_it_pays(id);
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
    for (const Box& part :
         parts_of(program_, slice.source, program_.numbers(slice.source).subspan(1))) {
      const InstructionId input = program_[slice.source].input_ids[index++];
      if (const auto layout = part.find(slice.layout)) return Slice{input, *layout};
    }
    return std::nullopt;
  }

  /// Whole, each element would compute every part, and keep one.
  void split_if_it_pays(InstructionId id) {
    std::vector<JoinPart> parts = nested_parts(program_, joins_[id]);
    const auto computes = [&](const JoinPart& part) {
      return program_[part.id].kind == Kind::map || program_[part.id].kind == Kind::reduce;
    };
    if (std::ranges::none_of(parts, computes)) return;
    const auto are_even = [&] {
      return std::ranges::count(parts, parts[0].extent, &JoinPart::extent) == std::ssize(parts);
    };
    if (parts.size() > most_even_writes || !are_even()) parts = direct_parts(program_, joins_[id]);
    if (!are_even()) return;
    InstructionId whole = editor_.empty_like(id);
    for (const Box& part :
         parts_of(program_, joins_[id], std::vector(parts.size(), parts[0].extent))) {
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
