#include "schedule/write_chains.hpp"

#include <algorithm>
#include <set>

#include "schedule/boxes.hpp"
#include "schedule/cells.hpp"
#include "schedule/editor.hpp"

namespace ingot::schedule {
namespace {

using graph::Instruction;
using graph::Kind;
using Run = std::span<const InstructionId>;

constexpr InstructionId nothing = -1;
constexpr InstructionId several = -2;

SymInt written_count(const graph::Program& program, InstructionId write) {
  return element_count(program.layout(write).shape);
}

class ChainRewriter {
 public:
  explicit ChainRewriter(graph::Program& program)
      : program_(program),
        editor_(program),
        reads_(program.size()),
        views_(program.size()),
        next_(program.size(), nothing),
        heads_(program.size(), nothing) {}

  void run() && {
    find_chains();
    for (InstructionId head = 0; head < editor_.old_size(); ++head) {
      if (heads_[head] != head) continue;
      std::vector<InstructionId> chain;
      for (InstructionId id = head; id != nothing; id = next_[id]) chain.push_back(id);
      for (Run rest = chain; !rest.empty();) rest = rest.subspan(rewrite_first_run(rest));
    }
    editor_.finish();
  }

 private:
  InstructionId old_of(InstructionId write) const { return program_[write].input_ids[0]; }

  bool is_plain_update(InstructionId id) const {
    return program_[id].kind == Kind::update && program_[old_of(id)].dtype == program_[id].dtype;
  }

  void find_chains() {
    for (InstructionId id = 0; id < program_.size(); ++id) {
      for (const InstructionId input : program_[id].inputs()) ++reads_[input];
      if (program_[id].kind == Kind::view) views_[program_[id].input_ids[0]].push_back(id);
      if (!is_plain_update(id)) continue;
      const InstructionId old = old_of(id);
      const bool continues = heads_[old] != nothing && next_[old] == nothing;
      heads_[id] = continues ? heads_[old] : id;
      if (continues) next_[old] = id;
    }
    fed_chains_ = chains_fed_through({Kind::map, Kind::view});
    loosely_fed_chains_ = chains_fed_through({Kind::map, Kind::view, Kind::extend, Kind::join});
  }

  /// For each instruction, the head of the one chain that it goes into, through those kinds alone.
  std::vector<InstructionId> chains_fed_through(std::initializer_list<Kind> kinds) const {
    std::vector<InstructionId> fed_chains(program_.size(), nothing);
    for (InstructionId id = program_.size() - 1; id >= 0; --id) {
      const Instruction& reader = program_[id];
      if (reader.escapes || reader.is_root) fed_chains[id] = several;
      const bool passes_on = std::ranges::count(kinds, reader.kind) > 0;
      const InstructionId chain = heads_[id] != nothing ? heads_[id]
                                  : passes_on           ? fed_chains[id]
                                                        : several;
      for (const InstructionId input : reader.inputs()) {
        InstructionId& fed = fed_chains[input];
        fed = fed == nothing || fed == chain ? chain : several;
      }
    }
    return fed_chains;
  }

  /// Whether nothing sees the array after this write but the later writes of its chain.
  bool is_private(InstructionId write) const { return fed_chains_[write] == heads_[write]; }

  /// Returns how many writes it has dealt with.
  size_t rewrite_first_run(Run writes) {
    if (const size_t count = covering_count(writes); count > 0) {
      start_afresh(writes.first(count));
      return count;
    }
    constexpr size_t longest_run = 12;
    const bool swaps = needs_second_buffer(writes[0]);
    if (!swaps && !is_thin_write(program_, writes[0])) return 1;
    size_t count = 1;
    while (count < std::min(writes.size(), longest_run) && is_private(writes[count - 1]) &&
           is_thin_write(program_, writes[count])) {
      ++count;
    }
    if (write_as_cells(editor_, writes.first(count), swaps) || !swaps) return count;
    if (count > 1) write_as_cells(editor_, writes.first(1), swaps);
    return 1;
  }

  void start_afresh(Run covering) {
    const InstructionId old_id = old_of(covering[0]);
    for (const InstructionId write : covering.first(covering.size() - 1)) {
      for (const InstructionId view : views_[write]) editor_.set_input(view, 0, old_id);
      reads_[old_id] += static_cast<int>(views_[write].size());
    }
    const Instruction& old = program_[old_id];
    // Memory that nothing else needs is best written over.
    const bool is_spare =
        !old.escapes && reads_[old_id] == 1 && (old.kind == Kind::buffer || old.is_write());
    if (!is_spare && old.kind != Kind::empty) {
      editor_.set_input(covering[0], 0, editor_.empty_like(covering[0]));
    }
  }

  /// Whether all that is read after the last of `writes` is what the array held before the first.
  bool is_only_old_read(Run writes) const {
    const InstructionId last = writes.back();
    // Any other reader must see the errors of those writes.
    if (loosely_fed_chains_[last] != heads_[last]) return false;
    if (reads_[last] != std::ssize(views_[last]) + 1) return false;
    return std::ranges::none_of(views_[last], [&](InstructionId view) {
      return std::ranges::any_of(writes, [&](InstructionId write) {
        return may_meet(program_.layout(view), program_.layout(write));
      });
    });
  }

  /// How many writes from the first cover the array between them, unread. It is 0 if none do, or if
  /// they read the old elements and do better in place.
  size_t covering_count(Run writes) const {
    constexpr size_t most_parts = 4 * most_writes_in_a_kernel;
    SymInt left = program_[writes[0]].size;
    size_t count = 0;
    bool reads_old = false;
    while (left > 0) {
      if (count == std::min(writes.size(), most_parts)) return 0;
      const InstructionId last = count > 0 ? writes[count - 1] : nothing;
      if (count > 0 && (reads_[last] > 1 || program_[last].escapes)) {
        if (!is_only_old_read(writes.first(count))) return 0;
        reads_old = true;
      }
      left -= written_count(program_, writes[count++]);
    }
    const auto is_shifted = [&](InstructionId write) { return reads_own_neighbours(write); };
    if (reads_old && std::ranges::none_of(writes.first(count), is_shifted)) return 0;
    for (size_t later = 1; later < count; ++later) {
      for (const InstructionId earlier : writes.first(later)) {
        if (may_meet(program_.layout(earlier), program_.layout(writes[later]))) return 0;
      }
    }
    return count > 1 ? count : 0;
  }

  /// Whether a write to most of its array would otherwise store its values, or copy the array.
  bool needs_second_buffer(InstructionId write) const {
    const SymInt count = written_count(program_, write);
    return 8 * count >= 5 * program_[write].size && count != program_[write].size &&
           reads_own_neighbours(write);
  }

  /// Whether a write reads elements that it changes, at other points than their own.
  bool reads_own_neighbours(InstructionId write) const {
    const InstructionId old = old_of(write);
    const graph::SymLayout written = program_.layout(write);
    std::set<std::pair<InstructionId, bool>> seen;
    // Each with whether it is read at other points than the write's own.
    std::vector<std::pair<InstructionId, bool>> stack{{program_[write].input_ids[1], false}};
    while (!stack.empty()) {
      const auto [id, has_moved] = stack.back();
      stack.pop_back();
      const Instruction& value = program_[id];
      if (value.is_root || !seen.emplace(id, has_moved).second) continue;
      if (value.kind == Kind::view && value.input_ids[0] == old) {
        const bool is_own = std::ranges::equal(program_.numbers(id), program_.numbers(write));
        if (is_own ? has_moved : may_meet(program_.layout(id), written)) return true;
      } else if (value.kind == Kind::map || value.kind == Kind::view ||
                 value.kind == Kind::extend || value.kind == Kind::join) {
        for (const InstructionId input : value.inputs()) {
          if (input == old) return true;
          stack.emplace_back(input, has_moved || value.kind != Kind::map);
        }
      }
    }
    return false;
  }

  const graph::Program& program_;
  Editor editor_;
  // For each old instruction:
  std::vector<int> reads_;
  std::vector<std::vector<InstructionId>> views_;
  /// Of an update, the next and the first of its chain.
  std::vector<InstructionId> next_;
  std::vector<InstructionId> heads_;
  /// See chains_fed_through(). Cells can be cut from maps and views alone.
  std::vector<InstructionId> fed_chains_;
  std::vector<InstructionId> loosely_fed_chains_;
};

}  // namespace

bool is_thin_write(const graph::Program& program, InstructionId id) {
  constexpr int64_t few_elements = 64;
  if (program[id].kind != Kind::update) return false;
  const SymInt count = written_count(program, id);
  return count <= few_elements || 16 * count <= program[id].size;
}

void rewrite_write_chains(graph::Program& program) { ChainRewriter(program).run(); }

}  // namespace ingot::schedule
