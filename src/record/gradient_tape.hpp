// The record of one function that is being differentiated. Evaluation destroys nodes, so the tape
// has an entry for each that depends on the function's arguments, and keeps the values that their
// derivatives will read. Inside a checkpoint it keeps none, but has an entry for every node, from
// which they can be made again. All here needs the graph's Lock.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "graph/blueprint.hpp"
#include "graph/routine.hpp"
#include "ingot/device.hpp"

namespace ingot::record {

/// The place of an entry on its tape. Its inputs have lower ones.
using Slot = int32_t;
inline constexpr Slot no_slot = -1;

/// A checkpoint's number is above that of the one around it.
using CheckpointId = int32_t;
inline constexpr CheckpointId no_checkpoint = 0;

struct TapeEntry {
  enum class Role : uint8_t {
    constant,   ///< It does not depend on the arguments.
    argument,   ///< Of the function.
    operation,  ///< Its kind and its row give its derivative.
    result,     ///< Of a function, whose rule does.
    opaque,     ///< It depends on the arguments, and has no derivative.
  };
  static constexpr CheckpointId not_kept = INT32_MAX;

  graph::Blueprint node;
  uint64_t serial;
  Role role = Role::constant;
  uint8_t input_count = 0;
  /// A constant input has a slot only if its value is kept, or can be made again.
  std::array<Slot, graph::most_inputs> inputs = {};
  /// Of a result, its function. Of an opaque value, the name of its cause.
  int32_t reference = 0;
  /// The innermost that it was recorded in.
  CheckpointId checkpoint = no_checkpoint;
  /// The one whose replay gives its value to the backward pass. With none, the tape has it.
  CheckpointId keeper = not_kept;

  bool is_active() const { return role != Role::constant; }
};

/// An array, as a layout over the value of an entry.
struct TapedArray {
  Slot slot = no_slot;
  bool is_kept = false;
  Dtype dtype;
  Device device;
  graph::Layout layout;
};

using Rule = std::function<void(Backward& pass)>;

/// A function with a derivative of its own: see derivative.hpp.
struct TapedFunction {
  /// Nothing for an optional input that was left out.
  std::vector<std::optional<TapedArray>> inputs;
  std::vector<TapedArray> results = {};
  std::shared_ptr<const Rule> rule = {};
  bool is_fast_math = false;
};

struct KeptValue {
  KeptValue() = default;
  explicit KeptValue(graph::NodeRef value);

  graph::NodeRef node;
  /// What a large view shows. As an orphan, that would be freed by storing the view.
  graph::NodeRef base;
};

class GradientTape {
 public:
  using Role = TapeEntry::Role;

  struct Checkpoint {
    CheckpointId parent;
    Slot first;
  };

  /// What a thread is recording inside.
  struct Place {
    CheckpointId checkpoint = no_checkpoint;
    /// How many more lie inside that one, with no active node yet. They keep nothing until then.
    int waiting_checkpoints = 0;
    /// In the body of a function with a rule, the name of that. Its steps are opaque.
    std::optional<int32_t> body = {};
  };

  GradientTape() = default;
  GradientTape(GradientTape&&) = delete;
  /// It takes the Lock itself.
  ~GradientTape();

  /// Open tapes see every new node.
  static const std::vector<std::shared_ptr<GradientTape>>& all_open();
  static std::shared_ptr<GradientTape> open();
  void close();

  /// Makes the open tapes take `node` for the one that had `serial`, whose value it has.
  static void identify(const graph::Node& node, uint64_t serial);

  Slot find(const graph::Node& node) const;
  bool is_active(const graph::Node& node) const;
  /// Adds an entry with no inputs, which stands for `node` from now on.
  Slot add(const graph::Node& node, Role role = Role::constant, int32_t reference = 0);
  /// Gives a new stand-in a role of its own.
  Slot recast(const graph::Node& stand_in, Role role, int32_t reference = 0);
  /// Makes the value available to the backward pass, for what this thread is recording.
  Slot keep(graph::Node& node) { return keep_for(node, place().checkpoint); }

  /// Of this thread.
  Place& place() { return places_[std::this_thread::get_id()]; }
  void enter_checkpoint() { ++place().waiting_checkpoints; }
  /// Call it before recording anything active.
  void begin_checkpoints();
  void leave_checkpoint();
  int32_t add_name(std::string name);
  int32_t function_count() const { return static_cast<int32_t>(functions_.size()); }
  void add_function(TapedFunction function) { functions_.push_back(std::move(function)); }

  Slot size() const { return static_cast<Slot>(entries_.size()); }
  // A closed tape does not change, so these then need no Lock.
  const TapeEntry& operator[](Slot slot) const { return entries_[slot]; }
  const Checkpoint& checkpoint(CheckpointId id) const { return checkpoints_[id]; }
  const std::string& name(const TapeEntry& opaque) const { return names_[opaque.reference]; }
  const TapedFunction& function(const TapeEntry& result) const {
    return functions_[result.reference];
  }

  /// One for each slot.
  std::vector<KeptValue>& values() { return values_; }

 private:
  static void show_to_all(graph::Node& node);
  void note(graph::Node& node);
  int32_t cause_of(const graph::Node& node, const TapeEntry& entry, unsigned active);
  Slot push(TapeEntry entry);
  Slot keep_for(graph::Node& node, CheckpointId reader);
  CheckpointId common_checkpoint(CheckpointId first, CheckpointId second) const;

  std::vector<TapeEntry> entries_;
  std::vector<KeptValue> values_;
  /// By the serial of a node.
  std::unordered_map<uint64_t, Slot> slots_;
  std::map<std::thread::id, Place> places_;
  std::vector<Checkpoint> checkpoints_{{no_checkpoint, 0}};
  std::vector<std::string> names_;
  std::vector<TapedFunction> functions_;
};

}  // namespace ingot::record
