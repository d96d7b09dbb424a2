// Serialises the pending graph beneath some nodes. This is the hot path of every evaluation.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/target.hpp"
#include "graph/program.hpp"

namespace ingot::graph {

/// Reused from one evaluation to the next, so that it seldom allocates. Needs the graph's Lock.
class Trace {
 public:
  void capture(std::span<const NodeRef> roots, const Target& target);

  /// Until the next capture().
  void set_time_tiling(TimeTiling tiling) { skeleton_.time_tiling = std::move(tiling); }

  /// Whether it came upon a node that is running. It is then empty.
  bool is_blocked() const { return is_blocked_; }
  bool contains(const Node& node) const { return std::ranges::count(nodes_, &node) > 0; }
  const Skeleton& skeleton() const { return skeleton_; }
  /// For each instruction, its size and then the rest of its numbers.
  const std::vector<int64_t>& numbers() const { return numbers_; }
  /// With all its numbers constant.
  Program program() const { return {skeleton_, {numbers_.begin(), numbers_.end()}}; }
  /// For any step of a composite, it is that composite.
  Node& node(InstructionId id) const { return *nodes_[id]; }
  /// Expands a composite, so that the instruction has a node of its own.
  Node& own_node(InstructionId id);
  /// Whether it has the value of node(), as all do but the inner steps of a composite.
  bool is_whole_node(InstructionId id) const { return entries_[id].steps_to_result == 0; }
  int64_t size(InstructionId id) const { return numbers_[skeleton_[id].first_number - 1]; }
  /// Of a scalar.
  const Constant& constant(InstructionId id) const;
  /// Whether a node outside the program reads it.
  bool is_read_elsewhere(InstructionId id) const {
    return entries_[id].outside_owners > nodes_[id]->references;
  }
  /// The buffers that have a taint, as they had it when they were traced.
  const auto& taints() const { return taints_; }
  /// Bytes from the start of a buffer to where the program's offsets count from.
  int64_t anchor_bytes(InstructionId id) const;

 private:
  struct Entry {
    /// Its references, and its uses by nodes that are not in the program so far. Other code
    /// owns an external buffer too, so no result takes it over.
    int32_t outside_owners;
    /// The buffer that it is, or that it updates through any number of writes; else -1.
    InstructionId base;
    /// The steps of its composite that follow it.
    int32_t steps_to_result = 0;
    // Of a buffer alone:
    bool is_used_whole = false;
    bool has_anchor = false;
    bool is_sliced = false;
    int64_t anchor = 0;
  };

  size_t collect(Node& root, uint64_t visit);
  void serialise();
  void splice(Node& composite, InstructionId first, int32_t first_number);
  bool has_layout(InstructionId id) const;
  void note_buffer(InstructionId id);
  void note_attributes(InstructionId id, Words attributes);
  void note_stored_uses(InstructionId user);
  void place(InstructionId id, const Target& target);
  uint8_t alignment(InstructionId id, const Target& target) const;

  bool is_blocked_ = false;
  Skeleton skeleton_;
  std::vector<int64_t> numbers_;
  std::vector<Node*> nodes_;
  std::vector<Entry> entries_;
  std::vector<std::pair<InstructionId, TaintRef>> taints_;
  /// The instructions whose base is a buffer, and the views of those.
  std::vector<InstructionId> unplaced_;
};

}  // namespace ingot::graph
