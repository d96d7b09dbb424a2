#include "record/gradient_tape.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/observer.hpp"
#include "record/dependence.hpp"

namespace ingot::record {
namespace {

using graph::Node;

/// Never destroyed, since global arrays outlive static destructors.
std::vector<std::shared_ptr<GradientTape>>& open_tapes() {
  static auto* const all = new std::vector<std::shared_ptr<GradientTape>>;
  return *all;
}

}  // namespace

KeptValue::KeptValue(graph::NodeRef value) : node(std::move(value)) {
  if (node->kind == graph::Kind::view && 2 * node->size > node->input(0)->size) {
    base = graph::NodeRef(node->input(0));
  }
}

GradientTape::~GradientTape() {
  // The rules go later, since they may run a user's destructors.
  const graph::Lock lock;
  values_.clear();
  entries_.clear();
}

const std::vector<std::shared_ptr<GradientTape>>& GradientTape::all_open() { return open_tapes(); }

std::shared_ptr<GradientTape> GradientTape::open() {
  // Entries are large, and moving them as the tape grows would be much of a short one's cost.
  constexpr size_t usual_entries = 128;
  open_tapes().emplace_back(std::make_shared<GradientTape>())->entries_.reserve(usual_entries);
  graph::observer = show_to_all;
  return open_tapes().back();
}

void GradientTape::close() {
  graph::show_new_nodes();
  std::erase_if(open_tapes(), [this](const auto& tape) { return tape.get() == this; });
  if (open_tapes().empty()) graph::observer = nullptr;
  slots_ = {};
}

void GradientTape::identify(const Node& node, uint64_t serial) {
  for (const auto& tape : open_tapes()) {
    const auto found = tape->slots_.find(serial);
    if (found == tape->slots_.end()) continue;
    // A constant that the tape did not see made may have been overwritten in place before then.
    const TapeEntry& entry = tape->entries_[found->second];
    if (!entry.is_active() && entry.input_count == 0) continue;
    tape->slots_.emplace(node.serial, found->second);
  }
}

Slot GradientTape::find(const Node& node) const {
  const auto found = slots_.find(node.serial);
  return found == slots_.end() ? no_slot : found->second;
}

bool GradientTape::is_active(const Node& node) const {
  const Slot slot = find(node);
  return slot != no_slot && entries_[slot].is_active();
}

Slot GradientTape::add(const Node& node, Role role, int32_t reference) {
  return push({.node = graph::Blueprint(node),
               .serial = node.serial,
               .role = role,
               .reference = reference});
}

Slot GradientTape::recast(const Node& stand_in, Role role, int32_t reference) {
  graph::show_new_nodes();
  const Slot slot = find(stand_in);
  if (slot == no_slot) return add(stand_in, role, reference);
  entries_[slot].role = role;
  entries_[slot].reference = reference;
  return slot;
}

void GradientTape::begin_checkpoints() {
  // The body of a function with a rule keeps nothing anyway.
  for (Place& here = place(); here.waiting_checkpoints > 0 && !here.body;
       --here.waiting_checkpoints) {
    checkpoints_.push_back({here.checkpoint, size()});
    here.checkpoint = static_cast<CheckpointId>(checkpoints_.size()) - 1;
  }
}

void GradientTape::leave_checkpoint() {
  Place& here = place();
  if (here.waiting_checkpoints > 0) {
    --here.waiting_checkpoints;
  } else {
    here.checkpoint = checkpoints_[here.checkpoint].parent;
  }
}

int32_t GradientTape::add_name(std::string name) {
  if (names_.empty() || names_.back() != name) names_.push_back(std::move(name));
  return static_cast<int32_t>(names_.size()) - 1;
}

void GradientTape::show_to_all(Node& node) {
  // Keeping the target of a write to shared memory would send that write to a copy.
  if (node.input_count == 0 || node.input(0)->is_alias) return;
  for (const auto& tape : open_tapes()) tape->note(node);
  graph::skip_stand_ins(node);
}

void GradientTape::note(Node& node) {
  std::array<Slot, graph::most_inputs> inputs{};
  unsigned active = 0;
  for (int index = 0; index < node.input_count; ++index) {
    inputs[index] = find(*node.input(index));
    if (inputs[index] != no_slot && entries_[inputs[index]].is_active()) active |= 1U << index;
  }
  if (active == 0 && checkpoints_.size() == 1) return;
  if (active != 0) begin_checkpoints();
  const auto [checkpoint, waiting, body] = place();
  const Dependence dependence = dependence_of(node, active);
  if (dependence.inputs == 0 && checkpoint == no_checkpoint) return;
  if (find(node) != no_slot) return;  // It is a replay.

  TapeEntry entry{.node = graph::Blueprint(node),
                  .serial = node.serial,
                  .input_count = node.input_count,
                  .inputs = inputs,
                  .checkpoint = checkpoint};
  if (dependence.inputs != 0) {
    entry.role = body || dependence.is_opaque ? Role::opaque : Role::operation;
  }
  if (entry.role == Role::opaque) entry.reference = body ? *body : cause_of(node, entry, active);

  const bool is_read = entry.role == Role::operation;
  for (int index = 0; index < node.input_count; ++index) {
    Node& input = *node.input(index);
    const Slot slot = inputs[index];
    const bool is_from_outside =
        slot == no_slot || input.is_external ||
        common_checkpoint(entries_[slot].checkpoint, checkpoint) != checkpoint;
    // A count may have come from these, so they must not be computed again in another order.
    const bool decides_shape = node.kind == graph::Kind::call && !is_inexact(input.dtype);
    if (checkpoint != no_checkpoint && decides_shape) {
      entry.inputs[index] = keep_for(input, no_checkpoint);
    } else if ((checkpoint != no_checkpoint && is_from_outside) ||
               (is_read && dependence.reads_input(index))) {
      entry.inputs[index] = keep_for(input, checkpoint);
    }
  }
  push(std::move(entry));
  if (is_read && dependence.reads_result) keep_for(node, checkpoint);
}

/// Work on the bits of a float takes the blame from whatever made them.
int32_t GradientTape::cause_of(const Node& node, const TapeEntry& entry, unsigned active) {
  if (std::optional<std::string> name = name_of_opaque(node)) return add_name(*std::move(name));
  for (int index = 0; index < node.input_count; ++index) {
    if ((active >> index & 1U) == 0 || is_inexact(node.input(index)->dtype)) continue;
    return entries_[entry.inputs[index]].reference;
  }
  return add_name("bitcast");
}

Slot GradientTape::push(TapeEntry entry) {
  const Slot slot = size();
  values_.resize(slot + 1);
  slots_[entries_.emplace_back(std::move(entry)).serial] = slot;
  return slot;
}

Slot GradientTape::keep_for(Node& node, CheckpointId reader) {
  if (node.is_external) {
    // It changes in place, so each reader gets a snapshot.
    const graph::NodeRef snapshot = graph::make_copy(graph::NodeRef(&node));
    if (is_active(node)) {
      identify(*snapshot, node.serial);
    } else {
      add(*snapshot);
    }
    return keep_for(*snapshot, no_checkpoint);
  }
  Slot slot = find(node);
  if (slot == no_slot) slot = add(node);
  TapeEntry& entry = entries_[slot];
  entry.keeper = std::min(entry.keeper, common_checkpoint(entry.checkpoint, reader));
  if (entry.keeper == no_checkpoint && !values_[slot].node) {
    values_[slot] = KeptValue(graph::NodeRef(&node));
  }
  return slot;
}

CheckpointId GradientTape::common_checkpoint(CheckpointId first, CheckpointId second) const {
  while (first != second) {
    CheckpointId& inner = first > second ? first : second;
    inner = checkpoints_[inner].parent;
  }
  return first;
}

}  // namespace ingot::record
