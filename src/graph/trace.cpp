#include "graph/trace.hpp"

#include <algorithm>

#include "graph/composition.hpp"

namespace ingot::graph {
namespace {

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

/// Marks the zeros that `node` reads, if a routine before it looks for them.
void note_zeros(const Node& node, const Wiring& traced, Skeleton& skeleton) {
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
  nodes_.clear();
  unplaced_.clear();
  taints_.clear();
  skeleton_.attributes.clear();
  skeleton_.functions.clear();
  skeleton_.routines.clear();
  skeleton_.time_tiling.is_asked_for = false;
  skeleton_.time_tiling.dead_writes.clear();
  const uint64_t visit = new_visit();
  size_t words = 0;
  for (const NodeRef& root : roots) words += collect(*root, visit);
  is_blocked_ = std::ranges::any_of(nodes_, &Node::is_running);
  if (is_blocked_) return skeleton_.instructions.clear();
  entries_.resize(nodes_.size());
  skeleton_.instructions.resize(nodes_.size());
  numbers_.resize(nodes_.size() + words);
  serialise();
  for (const InstructionId id : unplaced_) place(id, target);
  for (const NodeRef& root : roots) skeleton_.instructions[root->visit_index].is_root = true;
}

int64_t Trace::anchor_bytes(InstructionId id) const {
  return entries_[id].anchor * info(nodes_[id]->dtype).bytes;
}

Node& Trace::own_node(InstructionId id) {
  if (nodes_[id]->kind != Kind::composite) return *nodes_[id];
  const std::vector<NodeRef> steps = expand(*nodes_[id]);
  InstructionId place = id + entries_[id].steps_to_result + 1 - static_cast<int>(steps.size());
  for (const NodeRef& step : steps) {
    entries_[place].steps_to_result = 0;
    nodes_[place++] = step.get();
  }
  return *nodes_[id];
}

const Constant& Trace::constant(InstructionId id) const {
  const Node& node = *nodes_[id];
  if (node.kind != Kind::composite) return node.constant;
  return node.composition->constants.rbegin()[entries_[id].steps_to_result];
}

/// Lists the nodes in post-order, a composite once for each step, and counts the words of their
/// parameters.
size_t Trace::collect(Node& root, uint64_t visit) {
  if (root.visit == visit) return 0;
  size_t words = 0;
  Node* node = &root;
  node->way_back = nullptr;
  for (const Use* use = root.inputs;; ++use) {
    while (use != node->inputs + node->input_count) {
      if (use->source->visit == visit) {
        ++use;
        continue;
      }
      node = use->source;
      node->way_back = use;
      use = node->inputs;
    }
    use = node->way_back;
    node->visit = visit;
    if (node->kind == Kind::composite) {
      words += node->composition->numbers.size();
      nodes_.insert(nodes_.end(), node->composition->step_count(), node);
    } else {
      words += node->parameters.words().size();
      nodes_.push_back(node);
    }
    if (use == nullptr) return words;
    node = use->user;
  }
}

/// It writes through plain pointers, since a store of a byte makes the compiler reload any member.
void Trace::serialise() {
  Entry* const entries = entries_.data();
  Wiring* const instructions = skeleton_.instructions.data();
  int64_t* const numbers = numbers_.data();
  int32_t next_number = 0;
  for (InstructionId id = 0, count = skeleton_.size(); id < count; ++id) {
    Node& node = *nodes_[id];
    if (node.kind == Kind::composite) {
      splice(node, id, next_number);
      next_number += static_cast<int32_t>(node.composition->numbers.size());
      id = node.visit_index;
      continue;
    }
    node.visit_index = id;
    const bool is_pending = node.is_pending();
    const int input_count = node.input_count;
    numbers[next_number++] = node.size;
    Wiring& instruction = instructions[id];
    instruction = {.kind = node.kind,
                   .code = node.code,
                   .dtype = node.dtype,
                   .input_count = node.input_count,
                   .is_fast_math = node.is_fast_math,
                   .was_assigned = node.was_assigned,
                   .was_demanded = node.was_demanded,
                   .escapes = true,
                   .alignment = widest_access,
                   .first_number = next_number};
    Entry& entry = entries[id];
    entry = {.outside_owners = node.references + node.use_count, .base = is_pending ? -1 : id};
    if (!is_pending) {
      note_buffer(id);
      continue;
    }
    bool reads_stored = false;
    for (int index = 0; index < input_count; ++index) {
      const InstructionId input = node.input(index)->visit_index;
      Entry& source = entries[input];
      instruction.input_ids[index] = input;
      if (--source.outside_owners == 0) instructions[input].escapes = false;
      reads_stored |= source.base >= 0;
    }
    if (node.is_fast_math) note_zeros(node, instruction, skeleton_);
    Words words = node.parameters.words();
    if (!words.empty()) {
      const size_t attributes = attribute_count(node.kind, words);
      if (attributes > 0) note_attributes(id, words.first(attributes));
      words = words.subspan(attributes);
      instruction.number_count = static_cast<int32_t>(words.size());
      for (const int64_t word : words) numbers[next_number++] = word;
    }
    if (reads_stored) note_stored_uses(id);
  }
  numbers_.resize(next_number);
}

/// Writes the steps of `composite` from `first` on, as if each were a node.
void Trace::splice(Node& composite, InstructionId first, int32_t first_number) {
  const Composition& composition = *composite.composition;
  Entry* const entries = entries_.data();
  Wiring* const instructions = skeleton_.instructions.data();
  const int argument_count = composition.argument_count;
  const InstructionId last = composite.visit_index = first + composition.step_count() - 1;
  const auto first_attribute = static_cast<int32_t>(skeleton_.attributes.size());
  std::ranges::copy(composition.steps(), instructions + first);
  std::ranges::copy(composition.numbers, numbers_.begin() + first_number);
  skeleton_.attributes.insert(skeleton_.attributes.end(), composition.attributes.begin(),
                              composition.attributes.end());

  std::array<InstructionId, most_inputs> arguments{};
  for (int index = 0; index < argument_count; ++index) {
    const InstructionId argument = arguments[index] = composite.input(index)->visit_index;
    if (--entries[argument].outside_owners == 0) instructions[argument].escapes = false;
  }
  const InstructionId shift = first - argument_count;
  for (InstructionId id = first; id <= last; ++id) {
    Wiring& step = instructions[id];
    entries[id] = {.outside_owners = 0, .base = -1, .steps_to_result = last - id};
    step.first_number += first_number;
    if (step.attribute_count > 0) step.first_attribute += first_attribute;
    // Without a branch, this is a few vector instructions.
    for (int index = 0, count = step.input_count; index < most_inputs; ++index)
      step.input_ids[index] += shift & -static_cast<int>(index < count);
  }
  for (const int index : composition.first_steps) {
    Wiring& step = instructions[first + index];
    for (InstructionId& input : std::span(step.input_ids).first(step.input_count)) {
      if (input < first) input = arguments[input - shift];
    }
    note_stored_uses(first + index);
  }

  entries[last].outside_owners = composite.references + composite.use_count;
  instructions[last].escapes = true;
  instructions[last].was_assigned = composite.was_assigned;
  instructions[last].was_demanded = composite.was_demanded;
}

/// Whether it reaches its first input through a layout, whose offset an anchor can absorb.
inline bool Trace::has_layout(InstructionId id) const {
  const Wiring& instruction = skeleton_[id];
  return (instruction.kind == Kind::view || instruction.kind == Kind::update) &&
         instruction.dtype == skeleton_[instruction.input_ids[0]].dtype;
}

void Trace::note_buffer(InstructionId id) {
  Node& node = *nodes_[id];
  skeleton_.instructions[id].was_assigned = false;
  skeleton_.instructions[id].was_demanded = false;
  if (node.is_external) ++entries_[id].outside_owners;
  if (node.is_tainted()) taints_.emplace_back(id, node.taint);
  unplaced_.push_back(id);
}

void Trace::note_attributes(InstructionId id, Words attributes) {
  const Node& node = *nodes_[id];
  Wiring& instruction = skeleton_.instructions[id];
  instruction.attribute_count = static_cast<uint16_t>(attributes.size());
  instruction.first_attribute = static_cast<int32_t>(skeleton_.attributes.size());
  for (const int64_t word : attributes) skeleton_.attributes.push_back(word);
  if (node.function) skeleton_.functions.push_back(node.function);
  if (node.kind == Kind::call) note_routine(node, skeleton_);
}

inline void Trace::note_stored_uses(InstructionId user) {
  const Wiring& instruction = skeleton_[user];
  for (int index = 0; index < instruction.input_count; ++index) {
    const InstructionId id = entries_[instruction.input_ids[index]].base;
    if (id < 0) continue;
    const bool is_through_layout = index == 0 && has_layout(user);
    const bool is_written = index == 0 && instruction.is_write();
    if (is_written) entries_[user].base = id;
    if (is_written || is_through_layout) unplaced_.push_back(user);
    Entry& base = entries_[id];
    if (!is_through_layout) {
      base.is_used_whole = true;
      base.anchor = 0;
      continue;
    }
    const Words layout(&numbers_[instruction.first_number], instruction.number_count);
    base.is_sliced = base.is_sliced || leaves_room(layout, *nodes_[id]);
    if (!base.has_anchor && !base.is_used_whole) base.anchor = layout[0];
    // The scheduler needs to know where in its array a write lies.
    if (instruction.kind == Kind::update) base.anchor = 0;
    base.has_anchor = true;
  }
}

/// Fills in what depends on a buffer's anchor, which is known only after all its uses.
inline void Trace::place(InstructionId id, const Target& target) {
  const Entry& entry = entries_[id];
  Wiring& instruction = skeleton_.instructions[id];
  if (entry.base >= 0) instruction.alignment = alignment(entry.base, target);
  if (has_layout(id)) {
    numbers_[instruction.first_number] -= entries_[entries_[instruction.input_ids[0]].base].anchor;
  }
}

uint8_t Trace::alignment(InstructionId id, const Target& target) const {
  const Entry& base = entries_[id];
  const Node& node = *nodes_[id];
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
