#include "graph/trace.hpp"

#include <algorithm>

namespace ingot::graph {
namespace {

constexpr uint8_t widest_access = 16;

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

}  // namespace

void Trace::capture(std::span<const NodeRef> roots, const Target& target) {
  entries_.clear();
  program_.words.clear();
  const uint64_t visit = new_visit();
  for (const NodeRef& root : roots) collect(*root, visit);

  program_.instructions.resize(entries_.size());
  for (InstructionId id = 0; id < program_.size(); ++id) encode(id, target);
  for (const NodeRef& root : roots) program_.instructions[root->visit_index].is_root = true;
}

int64_t Trace::anchor_bytes(InstructionId id) const {
  const Entry& base = entries_[entries_[id].base];
  return base.anchor * info(entries_[id].node->dtype).bytes;
}

/// Numbers the nodes in post-order.
void Trace::collect(Node& root, uint64_t visit) {
  if (root.visit != visit) stack_.push_back(&root);
  while (!stack_.empty()) {
    Node& node = *stack_.back();
    int index = 0;
    while (index < node.input_count && node.input(index)->visit == visit) ++index;
    if (index < node.input_count) {
      stack_.push_back(node.input(index));
      continue;
    }
    stack_.pop_back();
    node.visit = visit;
    node.visit_index = static_cast<InstructionId>(entries_.size());
    entries_.push_back({.node = &node, .base = node.visit_index});
    note_uses(node.visit_index);
  }
}

void Trace::note_uses(InstructionId id) {
  const Node& node = *entries_[id].node;
  for (int index = 0; index < node.input_count; ++index) {
    Entry& source = entries_[node.input(index)->visit_index];
    ++source.uses_within;
    Entry& base = entries_[source.base];
    if (index > 0 || !has_layout(node) || base.node->is_pending()) {
      base.is_used_whole = true;
      base.anchor = 0;
    } else {
      base.is_sliced |= leaves_room(node.parameters.words(), *base.node);
      if (!base.has_anchor && !base.is_used_whole) base.anchor = node.parameters.words()[0];
      base.has_anchor = true;
    }
  }
  if (node.kind == Kind::update || node.kind == Kind::scatter) {
    entries_[id].base = entries_[node.input(0)->visit_index].base;
  }
}

void Trace::encode(InstructionId id, const Target& target) {
  const Entry& entry = entries_[id];
  const Node& node = *entry.node;
  const Entry& base = entries_[entry.base];
  const Words words = node.parameters.words();
  Instruction& instruction = program_.instructions[id];
  instruction = {
      .kind = node.kind,
      .code = node.code,
      .dtype = node.dtype,
      .input_count = node.input_count,
      .is_root = false,
      .is_shared = node.references > 0 || node.use_count > entry.uses_within,
      .is_fast_math = node.is_fast_math,
      .was_assigned = node.was_assigned && node.is_pending(),
      .was_demanded = node.was_demanded && node.is_pending(),
      .alignment = base.node->is_pending() ? widest_access : alignment(base, target),
      .word_count = static_cast<uint16_t>(words.size()),
      .first_word = static_cast<int32_t>(program_.words.size()),
      .size = node.size,
      .input_ids = {},
  };
  for (int index = 0; index < node.input_count; ++index) {
    instruction.input_ids[index] = node.input(index)->visit_index;
  }
  if (words.empty()) return;
  program_.words.insert(program_.words.end(), words.begin(), words.end());
  if (has_layout(node)) {
    program_.words[instruction.first_word] -=
        entries_[entries_[instruction.input_ids[0]].base].anchor;
  }
}

uint8_t Trace::alignment(const Entry& base, const Target& target) {
  const Node& node = *base.node;
  const int element_bytes = info(node.dtype).bytes;
  // So that a slice at a new offset compiles nothing, it claims no more alignment than an element
  // has. Only large arrays of narrow elements lose enough speed by that to repay a second kernel.
  const bool repays = element_bytes < 4 && node.size >= target.specialized_points;
  const bool may_move = base.is_sliced && !base.is_used_whole && !repays;
  const auto bits = reinterpret_cast<uintptr_t>(node.allocation->address()) |
                    static_cast<uintptr_t>(base.anchor * element_bytes) | widest_access;
  const bool is_wide = !may_move && bits % widest_access == 0;
  return static_cast<uint8_t>(is_wide ? widest_access : element_bytes);
}

}  // namespace ingot::graph
