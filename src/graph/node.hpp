// Nodes of the immutable graph. Everything here needs the graph's Lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/allocation.hpp"
#include "core/convert.hpp"
#include "core/dtype.hpp"
#include "graph/counted.hpp"
#include "graph/kinds.hpp"
#include "graph/parameters.hpp"
#include "graph/pooled.hpp"
#include "graph/taint.hpp"
#include "graph/user_function.hpp"

namespace ingot::graph {

/// So much is never too much to store, whatever it is computed from.
inline constexpr int64_t always_affordable_bytes = int64_t{64} << 20;

struct Node;
inline void lose_last_reference(Node* node);

/// Held by storages and by code that is using a node.
using NodeRef = Counted<Node>;

struct Composition;
using CompositionRef = std::shared_ptr<const Composition>;

/// What compaction has found out about a stored mask, which need not be counted again.
struct MaskCounts {
  /// The count up to the end of each tile.
  NodeRef running;
  int64_t total;
};

/// An edge. It is also a link in its source's list of uses, by which a write finds pending readers.
struct Use {
  Node* source;
  Node* user;
  Use* next;
  Use** link_to_this;
};

/// A node lives while it has references or uses. It changes once: when it gets its result, becomes
/// a buffer and lets go of its inputs.
struct Node : Pooled<Node> {
  Node(Kind node_kind, uint8_t node_code, Dtype node_dtype, int64_t node_size)
      : kind(node_kind), code(node_code), dtype(node_dtype), size(node_size) {}
  Node(Node&&) = delete;

  Kind kind;
  /// The Op, Boundary, Gather, Reducer, Combine or Routine, as the kind says.
  uint8_t code;
  Dtype dtype;
  uint8_t input_count = 0;
  bool is_fast_math = false;
  /// It was assigned over a whole array, so it is state and no temporary.
  bool was_assigned = false;
  /// An evaluation computed it in passing and left it pending.
  bool was_demanded = false;
  /// A variable was rebound to it, from an array of its size.
  bool was_rebound = false;
  /// A buffer that other code uses too: see shared_buffers.hpp.
  bool is_external = false;
  /// A second buffer over the bytes of an external one, so a write to it must be in place.
  bool is_alias = false;
  /// It is the value of `a(i)`, which must not keep all of `a` in memory: see mark_as_element().
  bool is_element = false;
  /// It is among Orphans::read_by_elements.
  bool is_read_by_elements = false;
  /// Some thread is computing it, outside its turn. A buffer that only such nodes read may have
  /// lost its allocation to them.
  bool is_running = false;
  Constant constant;
  int64_t size;

  int32_t references = 0;
  int32_t use_count = 0;
  Use* first_use = nullptr;

  /// About how many nodes were recorded along its longest pending chain, since the last look for
  /// cuts.
  int32_t backlog = 0;
  /// Its place among the orphans, or -1.
  int32_t orphan_index = -1;
  /// It counts the nodes of all threads.
  uint64_t serial;
  /// It counts those of one thread, from a start far from any other's.
  uint64_t thread_serial;
  /// Of the largest buffer that it reads, at any distance.
  int64_t largest_source_bytes = 0;

  /// The traversal that last reached it, and the number that it got there.
  uint64_t visit = 0;
  int32_t visit_index = 0;
  /// If not 0, a turn starts here of a loop with this period, whose earlier turns have run.
  int32_t resumed_period = 0;
  /// The use by which a depth-first walk came to it, so that the walk needs no stack.
  const Use* way_back;

  std::unique_ptr<Allocation> allocation;
  /// Of a buffer.
  TaintRef taint;
  /// Whoever changes a buffer's elements in place must drop it.
  std::unique_ptr<MaskCounts> mask_counts;
  /// Of a pending stand-in, the node whose value it has: see make_stand_in().
  NodeRef original;
  /// Of Op::user and Reducer::user, whose parameters hold its number.
  UserFunctionRef function;
  /// Of Kind::composite.
  CompositionRef composition;
  /// The first of `input_count`. They are in the node itself, unless there are more than three.
  Use* inputs = usual_inputs.data();
  std::array<Use, 3> usual_inputs;
  std::unique_ptr<std::array<Use, most_inputs>> many_inputs;
  Parameters parameters;

  bool is_pending() const { return kind != Kind::buffer; }
  /// Destructors call it, so it avoids info(), which may throw.
  int64_t bytes() const { return size * dtype_table[static_cast<size_t>(dtype)].bytes; }
  Node* input(int index) const { return inputs[index].source; }
  std::span<const Use> input_uses() const { return {inputs, input_count}; }
  /// Lets go of a taint that has turned out clear.
  bool is_tainted() {
    if (taint && taint->is_clear()) taint.reset();
    return taint != nullptr;
  }
};

// A long loop has many pending, and each evaluation walks them.
static_assert(sizeof(Node) <= 6 * 64);

/// Of a node with no references: frees it, or notes that it is an orphan.
void let_go(Node& node);

inline void lose_last_reference(Node* node) {
  if (node->use_count == 0 || !node->is_pending()) let_go(*node);
}

NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size,
                  std::span<const NodeRef> inputs);
/// The same for none, one or two inputs, which is faster.
NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size);
NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size, Node& input);
NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size, Node& first, Node& second);

/// A node like `model`, which is pending, over other inputs.
NodeRef make_twin(const Node& model, std::span<const NodeRef> inputs);

/// Makes a composite `node` another operation that has the same value.
void redefine(Node& node, Kind kind, uint8_t code, std::span<const NodeRef> inputs);

/// Leaves room among the serial numbers for nodes that may be made later.
void reserve_serials(int count);

void mark_as_element(Node& node);

/// Makes `node` a buffer, and frees whatever only it was keeping.
void give_result(Node& node, std::unique_ptr<Allocation> result);

/// Makes every reader of `source` read `copy` instead, which is one of them and has its value.
void move_uses(Node& source, Node& copy);

/// Makes `node` read the originals of the stand-ins among its inputs.
void skip_stand_ins(Node& node);

/// Brings `backlog` up to date after nodes beneath got their results.
void refresh_backlog(Node& node);

/// Tells the nodes that the thread which made it has recorded.
class ThisThread {
 public:
  ThisThread();
  bool recorded(const Node& node) const { return node.thread_serial >> serial_bits == number_; }

  /// Those of a `thread_serial` that count nodes. The rest number the thread.
  static constexpr int serial_bits = 40;

 private:
  uint64_t number_;
};

/// What this thread records meanwhile leaves no mark on where its other work is cut. It needs no
/// Lock.
class OffTheRecord {
 public:
  OffTheRecord();
  OffTheRecord(OffTheRecord&&) = delete;
  ~OffTheRecord();

 private:
  uint64_t thread_serial_;
  bool has_rebound_;
};

/// A number that no node has as its `visit`.
uint64_t new_visit();

/// Buffers that no array shows any more, and that only pending nodes keep alive.
struct Orphans {
  std::vector<Node*> nodes;
  int64_t bytes = 0;
  /// Those that named elements alone may keep, since take_orphan_of_elements() last gave them.
  std::vector<Node*> read_by_elements;
};
const Orphans& orphans();

/// Null if there are no more.
Node* take_orphan_of_elements();

/// Whether this thread has rebound a variable to a pending node since its last evaluation.
inline constinit thread_local bool has_rebound = false;

/// Set when it may be that named elements alone keep an array's memory. It needs no Lock.
inline constinit std::atomic<bool> elements_keep_memory = false;

}  // namespace ingot::graph
