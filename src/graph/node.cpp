#include "graph/node.hpp"

#include <algorithm>

#include "graph/lock.hpp"
#include "graph/observer.hpp"
#include "graph/shared_buffers.hpp"

namespace ingot::graph {
namespace {

/// Never destroyed, since global arrays outlive static destructors.
constinit union NoDestructor {
  ~NoDestructor() {}  // NOLINT(modernize-use-equals-default)
  Orphans orphans{};
} global;

uint64_t threads = 0;
uint64_t last_serial = 0;
int64_t live_elements = 0;
constinit thread_local uint64_t last_thread_serial = 0;

/// Whether one short chain of its readers ends in an element. That rules most orphans out.
bool leads_to_element(const Node& orphan) {
  constexpr int most_steps = 16;
  const Use* use = orphan.first_use;
  for (int step = 0; step < most_steps && use != nullptr; ++step, use = use->user->first_use) {
    if (use->user->references > 0) return use->user->is_element;
  }
  return false;
}

inline void note_if_kept_by_elements(Node& orphan) {
  if (live_elements == 0 || !leads_to_element(orphan)) return;
  if (std::exchange(orphan.is_read_by_elements, true)) return;
  global.orphans.read_by_elements.push_back(&orphan);
  elements_keep_memory.store(true, std::memory_order_relaxed);
}

void add_orphan(Node& node) {
  note_if_kept_by_elements(node);
  if (node.orphan_index >= 0) return;
  Orphans& all = global.orphans;
  node.orphan_index = static_cast<int32_t>(all.nodes.size());
  all.nodes.push_back(&node);
  all.bytes += node.bytes();
}

void remove_orphan(Node& node) {
  Orphans& all = global.orphans;
  all.nodes.back()->orphan_index = node.orphan_index;
  all.nodes[node.orphan_index] = all.nodes.back();
  all.nodes.pop_back();
  all.bytes -= node.bytes();
  if (node.is_read_by_elements) std::erase(all.read_by_elements, &node);
}

void link(Use& use, Node& source, Node& user) {
  use = {&source, &user, source.first_use, &source.first_use};
  if (use.next != nullptr) use.next->link_to_this = &use.next;
  source.first_use = &use;
  ++source.use_count;
}

/// Returns whether the source thereby dies.
bool unlink(const Use& use) {
  *use.link_to_this = use.next;
  if (use.next != nullptr) use.next->link_to_this = use.link_to_this;
  // Tested with &&, the counts become one wide load, which stalls on the narrow store before it.
  return (--use.source->use_count | use.source->references) == 0;
}

[[gnu::always_inline]] inline void destroy(Node* node) {
  if (node->orphan_index >= 0) remove_orphan(*node);
  if (node->is_element) --live_elements;
  if (node->allocation) {
    if (node->is_external) forget_external(*node);
    free_after_unlock(std::move(node->allocation));
  }
  delete node;
}

/// Without recursion, since a chain may be longer than the stack is deep: a dying node keeps its
/// last use as the way back.
void drop_inputs(Node& root) {
  Node* node = &root;
  for (Use* use = root.inputs;;) {
    if (use == node->inputs + node->input_count) {
      if (node == &root) break;
      use = node->first_use;
      destroy(std::exchange(node, use->user));
      ++use;
    } else if (unlink(*use)) {
      node = use->source;
      node->first_use = std::exchange(use, node->inputs);
    } else {
      if (use->source->orphan_index >= 0) note_if_kept_by_elements(*use->source);
      ++use;
    }
  }
  root.input_count = 0;
}

[[gnu::always_inline]] inline Node& new_node(Kind kind, uint8_t code, Dtype dtype, int64_t size) {
  uint64_t thread_serial = ++last_thread_serial;
  if (thread_serial == 1) [[unlikely]] {
    thread_serial = last_thread_serial += ++threads << ThisThread::serial_bits;
  }
  Node& node = *new Node(kind, code, dtype, size);
  node.serial = ++last_serial;
  node.thread_serial = thread_serial;
  if (is_observed()) [[unlikely]]
    show_after_unlock(node);
  return node;
}

[[gnu::always_inline]] inline void add_input(Node& node, Node& source) {
  link(node.inputs[node.input_count++], source, node);
  node.largest_source_bytes = std::max(node.largest_source_bytes, source.largest_source_bytes);
  if (!source.is_pending()) return;
  // A source that was recorded long before is no sign of much pending work.
  constexpr uint64_t widest_gap = 32;
  const uint64_t gap = std::min(node.thread_serial - source.thread_serial, widest_gap);
  node.backlog = std::max(node.backlog, source.backlog + static_cast<int32_t>(gap));
}

void add_inputs(Node& node, std::span<const NodeRef> inputs) {
  if (inputs.size() > node.usual_inputs.size()) {
    node.many_inputs = std::make_unique<std::array<Use, most_inputs>>();
    node.inputs = node.many_inputs->data();
  }
  for (const NodeRef& input : inputs) add_input(node, *input);
}

}  // namespace

void let_go(Node& node) {
  if (node.use_count > 0) return add_orphan(node);
  if (node.input_count > 0) drop_inputs(node);
  destroy(&node);
}

NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size,
                  std::span<const NodeRef> inputs) {
  NodeRef node = make_node(kind, code, dtype, size);
  add_inputs(*node, inputs);
  return node;
}

NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size) {
  return NodeRef(&new_node(kind, code, dtype, size));
}

NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size, Node& input) {
  Node& node = new_node(kind, code, dtype, size);
  add_input(node, input);
  return NodeRef(&node);
}

NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size, Node& first, Node& second) {
  Node& node = new_node(kind, code, dtype, size);
  add_input(node, first);
  add_input(node, second);
  return NodeRef(&node);
}

NodeRef make_twin(const Node& model, std::span<const NodeRef> inputs) {
  NodeRef twin = make_node(model.kind, model.code, model.dtype, model.size, inputs);
  const auto copy = [&](auto... fields) { (((*twin).*fields = model.*fields), ...); };
  copy(&Node::is_fast_math, &Node::was_assigned, &Node::was_rebound, &Node::was_demanded,
       &Node::backlog, &Node::resumed_period, &Node::largest_source_bytes, &Node::function,
       &Node::composition, &Node::constant, &Node::parameters);
  return twin;
}

void redefine(Node& node, Kind kind, uint8_t code, std::span<const NodeRef> inputs) {
  const int32_t backlog = node.backlog;
  node.kind = kind;
  node.code = code;
  node.composition.reset();
  drop_inputs(node);
  add_inputs(node, inputs);
  node.backlog = backlog;
}

void reserve_serials(int count) { last_serial += count; }

void mark_as_element(Node& node) {
  if (!std::exchange(node.is_element, true)) ++live_elements;
}

void give_result(Node& node, std::unique_ptr<Allocation> result) {
  node.kind = Kind::buffer;
  node.code = 0;
  node.is_fast_math = false;
  node.parameters.clear();
  node.function.reset();
  node.composition.reset();
  node.allocation = std::move(result);
  node.backlog = 0;
  node.largest_source_bytes = node.bytes();
  if (node.references == 0) add_orphan(node);
  drop_inputs(node);
  node.original = {};
}

void move_uses(Node& source, Node& copy) {
  for (Use* next = source.first_use; next != nullptr;) {
    Use& use = *std::exchange(next, next->next);
    if (use.user == &copy) continue;
    unlink(use);
    link(use, copy, *use.user);
  }
}

void skip_stand_ins(Node& node) {
  for (Use& use : std::span(node.inputs, node.input_count)) {
    // The reference keeps the stand-in alive until its use is gone.
    const NodeRef source(use.source);
    if (!source->original) continue;
    unlink(use);
    link(use, *source->original, node);
  }
}

void refresh_backlog(Node& node) {
  int32_t backlog = 0;
  for (const Use& use : node.input_uses()) {
    backlog = std::max(backlog, use.source->backlog + 1);
  }
  node.backlog = backlog;
}

ThisThread::ThisThread() : number_(last_thread_serial >> serial_bits) {}

OffTheRecord::OffTheRecord() : thread_serial_(last_thread_serial), has_rebound_(has_rebound) {}

OffTheRecord::~OffTheRecord() {
  last_thread_serial = thread_serial_;
  has_rebound = has_rebound_;
}

uint64_t new_visit() {
  static uint64_t last_visit = 0;
  return ++last_visit;
}

const Orphans& orphans() { return global.orphans; }

Node* take_orphan_of_elements() {
  std::vector<Node*>& waiting = global.orphans.read_by_elements;
  if (waiting.empty()) return nullptr;
  Node* orphan = waiting.back();
  waiting.pop_back();
  orphan->is_read_by_elements = false;
  return orphan;
}

}  // namespace ingot::graph
