#include "autodiff/playback.hpp"

#include "core/fail.hpp"
#include "graph/lock.hpp"
#include "record/derivative.hpp"
#include "record/taped_arrays.hpp"

namespace ingot::autodiff {
namespace {

using graph::NodeRef;
using record::Slot;
using record::TapeEntry;

NodeRef rebuilt(const TapeEntry& entry, std::span<const NodeRef> inputs) {
  const bool is_stand_in = entry.node.kind == graph::Kind::view && entry.node.code != 0;
  const NodeRef node =
      is_stand_in ? graph::make_stand_in(inputs[0], static_cast<graph::StandIn>(entry.node.code))
                  : entry.node.build(inputs);
  record::GradientTape::identify(*node, entry.serial);
  return record::without_stand_in(node);
}

}  // namespace

Playback::Playback(record::GradientTape& tape, TapeUse use) : tape_(tape) {
  const graph::Lock lock;
  values_ = use == TapeUse::last ? std::move(tape.values()) : tape.values();
}

Playback::~Playback() {
  const graph::Lock lock;
  values_.clear();
  spent_.clear();
}

void Playback::rewind_to(Slot end) {
  const graph::Lock lock;
  for (; std::ssize(values_) > end; values_.pop_back()) {
    for (NodeRef* held : {&values_.back().node, &values_.back().base}) {
      if (*held && !(*held)->is_pending()) spent_.push_back(std::move(*held));
    }
  }
  while (!spent_.empty() && (spent_.front()->use_count == 0 || spent_.front()->references > 1)) {
    spent_.pop_front();
  }
}

Array Playback::array(Slot slot, const graph::Layout& layout, Device device) {
  const graph::Lock lock;
  return record::Elements{node(slot), layout, device}.array();
}

NodeRef Playback::node(Slot slot) {
  ensure(slot != record::no_slot && tape_[slot].keeper != TapeEntry::not_kept,
         "a derivative reads only what was kept for it");
  if (!values_[slot].node) replay(tape_[slot].keeper);
  return record::without_stand_in(values_[slot].node);
}

void Playback::replay(record::CheckpointId checkpoint) {
  const Slot first = tape_.checkpoint(checkpoint).first;
  const auto end = static_cast<Slot>(values_.size());
  const auto is_made_here = [&](Slot slot) {
    return slot >= first && tape_[slot].keeper >= checkpoint && !values_[slot].node;
  };
  std::vector<bool> is_needed(end - first);
  for (Slot slot = end - 1; slot >= first; --slot) {
    const TapeEntry& entry = tape_[slot];
    if (entry.keeper == checkpoint) is_needed[slot - first] = true;
    if (!is_needed[slot - first] || !is_made_here(slot)) continue;
    for (const Slot input : std::span(entry.inputs).first(entry.input_count)) {
      if (input >= first) is_needed[input - first] = true;
    }
  }

  std::vector<NodeRef> made(end - first);
  for (Slot slot = first; slot < end; ++slot) {
    if (!is_needed[slot - first] || !is_made_here(slot)) continue;
    const TapeEntry& entry = tape_[slot];
    std::array<NodeRef, graph::most_inputs> inputs;
    for (int index = 0; index < entry.input_count; ++index) {
      const Slot input = entry.inputs[index];
      inputs[index] = input >= first && made[input - first] ? made[input - first] : node(input);
    }
    made[slot - first] = rebuilt(entry, std::span(inputs).first(entry.input_count));
    if (entry.keeper == checkpoint) values_[slot] = record::KeptValue(made[slot - first]);
  }
}

}  // namespace ingot::autodiff
