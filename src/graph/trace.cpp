#include "graph/trace.hpp"

#include <algorithm>

namespace ingot::graph {
namespace {

/// Whether `node` reaches its first input through a layout, whose offset an anchor can absorb.
bool has_layout(const Node& node) {
  return (node.kind == Kind::view || node.kind == Kind::update) &&
         node.dtype == node.input(0)->dtype;
}

/// Whether a layout covers less than all of `source`, so that it could lie at another offset.
bool leaves_room(Words layout, const Node& source) {
  int64_t span = 1;
  for (size_t word = 1; word < layout.size(); word += 2) {
    span += (layout[word] - 1) * std::abs(layout[word + 1]);
  }
  return span < source.size;
}

void note_routine(const Node& call, Skeleton& skeleton) {
  const Routine* routine = unpack_invocation(call.parameters.words()).routine;
  if (std::ranges::count(skeleton.routines, routine) == 0) skeleton.routines.push_back(routine);
}

/// Marks the zeros that `node`, the last instruction, reads, if a routine before it looks for them.
void note_zeros(const Node& node, Skeleton& skeleton) {
  const Wiring& traced = skeleton.instructions.back();
  for (const Routine* routine : skeleton.routines) {
    if (routine->looks_for_zeros == nullptr || !routine->looks_for_zeros(traced)) continue;
    for (int index = 0; index < node.input_count; ++index) {
      const Node& input = *node.input(index);
      if (input.kind == Kind::scalar && input.constant.bytes == Constant().bytes) {
        skeleton.instructions[traced.input_ids[index]].code = 1;
      }
    }
  }
}

}  // namespace

void Trace::capture(std::span<const NodeRef> roots, const Target& target) {
  entries_.clear();
  unplaced_.clear();
  taints_.clear();
  skeleton_.instructions.clear();
  skeleton_.attributes.clear();
  numbers_.clear();
  skeleton_.functions.clear();
  skeleton_.routines.clear();
  const uint64_t visit = new_visit();
  for (const NodeRef& root : roots) collect(*root, visit);
  for (const InstructionId id : unplaced_) place(id, target);
  for (const NodeRef& root : roots) skeleton_.instructions[root->visit_index].is_root = true;
}

int64_t Trace::anchor_bytes(InstructionId id) const {
  return entries_[id].anchor * info(entries_[id].node->dtype).bytes;
}

/// Numbers the nodes in post-order.
void Trace::collect(Node& root, uint64_t visit) {
  if (root.visit == visit) return;
  stack_.clear();
  Node* node = &root;
  for (const Use* use = root.inputs;; ++use) {
    while (use != node->inputs + node->input_count) {
      if (use->source->visit == visit) {
        ++use;
        continue;
      }
      stack_.push_back(use);
      node = use->source;
      use = node->inputs;
    }
    node->visit = visit;
    append(*node);
    if (node == &root) return;
    use = stack_.back();
    stack_.pop_back();
    node = use->user;
  }
}

[[gnu::always_inline]] inline void Trace::append(Node& node) {
  const auto id = static_cast<InstructionId>(entries_.size());
  const bool is_pending = node.is_pending();
  node.visit_index = id;
  Entry& entry = entries_.emplace_back();
  entry.node = &node;
  entry.outside_owners = node.references + node.use_count + static_cast<int>(node.is_external);
  entry.base = id;
  entry.is_stored = !is_pending;

  Wiring& instruction = skeleton_.instructions.emplace_back();
  instruction.kind = node.kind;
  instruction.code = node.code;
  instruction.dtype = node.dtype;
  instruction.input_count = node.input_count;
  instruction.escapes = true;
  instruction.alignment = widest_access;
  numbers_.push_back(node.size);
  instruction.first_number = static_cast<int32_t>(numbers_.size());
  if (!is_pending) {
    if (node.is_tainted()) [[unlikely]] {
      taints_.emplace_back(id, node.taint);
    }
    return unplaced_.push_back(id);
  }
  instruction.is_fast_math = node.is_fast_math;
  instruction.was_assigned = node.was_assigned;
  instruction.was_demanded = node.was_demanded;

  Entry* const entries = entries_.data();
  Wiring* const instructions = skeleton_.instructions.data();
  for (int index = 0, count = node.input_count; index < count; ++index) {
    const InstructionId input = node.input(index)->visit_index;
    Entry& source = entries[input];
    instruction.input_ids[index] = input;
    instructions[input].escapes = --source.outside_owners > 0;
    if (source.is_stored) note_stored_use(node, index, entries[source.base]);
  }
  if (node.is_fast_math) note_zeros(node, skeleton_);
  const Words words = node.parameters.words();
  if (words.empty() && !instruction.is_write()) return;

  const size_t attributes = attribute_count(node.kind, words.size());
  instruction.attribute_count = static_cast<uint16_t>(attributes);
  instruction.first_attribute = static_cast<int32_t>(skeleton_.attributes.size());
  instruction.number_count = static_cast<int32_t>(words.size() - attributes);
  for (const int64_t word : words.first(attributes)) skeleton_.attributes.push_back(word);
  for (const int64_t word : words.subspan(attributes)) numbers_.push_back(word);
  if (node.function) skeleton_.functions.push_back(node.function);
  if (node.kind == Kind::call) note_routine(node, skeleton_);
  if (node.input_count == 0) return;
  const Entry& first = entries[instruction.input_ids[0]];
  if (instruction.is_write()) {
    entry.base = first.base;
    entry.is_stored = first.is_stored;
  }
  if (entry.is_stored || (first.is_stored && has_layout(node))) unplaced_.push_back(id);
}

inline void Trace::note_stored_use(const Node& user, int index, Entry& base) {
  if (index > 0 || !has_layout(user)) {
    base.is_used_whole = true;
    base.anchor = 0;
    return;
  }
  base.is_sliced |= leaves_room(user.parameters.words(), *base.node);
  if (!base.has_anchor && !base.is_used_whole) base.anchor = user.parameters.words()[0];
  // The scheduler needs to know where in its array a write lies.
  if (user.kind == Kind::update) base.anchor = 0;
  base.has_anchor = true;
}

/// Fills in what depends on a buffer's anchor, which is known only after all its uses.
inline void Trace::place(InstructionId id, const Target& target) {
  const Entry& entry = entries_[id];
  Wiring& instruction = skeleton_.instructions[id];
  if (entry.is_stored) instruction.alignment = alignment(entries_[entry.base], target);
  if (has_layout(*entry.node)) {
    numbers_[instruction.first_number] -= entries_[entries_[instruction.input_ids[0]].base].anchor;
  }
}

uint8_t Trace::alignment(const Entry& base, const Target& target) {
  const Node& node = *base.node;
  const int element_bytes = info(node.dtype).bytes;
  // So that a slice at a new offset compiles nothing, it claims no more alignment than an element
  // has. Only large arrays of narrow elements lose enough speed by that to repay a second kernel.
  const bool repays = element_bytes < 4 && node.size >= target.large_points;
  const bool may_move = base.is_sliced && !base.is_used_whole && !repays;
  const auto bits = reinterpret_cast<uintptr_t>(node.allocation->address()) |
                    static_cast<uintptr_t>(base.anchor * element_bytes) | widest_access;
  const bool is_wide = !may_move && bits % widest_access == 0;
  return static_cast<uint8_t>(is_wide ? widest_access : element_bytes);
}

}  // namespace ingot::graph
