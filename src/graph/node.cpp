#include "graph/node.hpp"

#include <algorithm>

#include "graph/lock.hpp"

namespace ingot::graph {
namespace {

Orphans& mutable_orphans() {
  static auto* const instance = new Orphans;
  return *instance;
}

void add_orphan(Node& node) {
  if (node.orphan_index >= 0) return;
  Orphans& all = mutable_orphans();
  node.orphan_index = static_cast<int32_t>(all.nodes.size());
  all.nodes.push_back(&node);
  all.bytes += node.bytes();
}

void remove_orphan(Node& node) {
  Orphans& all = mutable_orphans();
  all.nodes.back()->orphan_index = node.orphan_index;
  all.nodes[node.orphan_index] = all.nodes.back();
  all.nodes.pop_back();
  all.bytes -= node.bytes();
}

void link(Use& use, Node& source, Node& user) {
  use = {&source, &user, source.first_use, &source.first_use};
  if (use.next != nullptr) use.next->link_to_this = &use.next;
  source.first_use = &use;
  ++source.use_count;
}

/// Unlinks the inputs of `node`, and pushes each edge whose source thereby dies onto `dying`.
void unlink_inputs(Node& node, std::vector<Node*>& dying) {
  for (const Use& use : std::span(node.inputs).first(node.input_count)) {
    *use.link_to_this = use.next;
    if (use.next != nullptr) use.next->link_to_this = use.link_to_this;
    if (--use.source->use_count == 0 && use.source->references == 0) dying.push_back(use.source);
  }
  node.input_count = 0;
}

void destroy(Node* node) {
  if (node->orphan_index >= 0) remove_orphan(*node);
  if (node->allocation) free_after_unlock(std::move(node->allocation));
  delete node;
}

/// With a work list, since a chain may be longer than the stack is deep.
void drop_inputs(Node& node) {
  static auto* const dying = new std::vector<Node*>;
  unlink_inputs(node, *dying);
  while (!dying->empty()) {
    Node* dead = dying->back();
    dying->pop_back();
    unlink_inputs(*dead, *dying);
    destroy(dead);
  }
}

}  // namespace

void NodeRef::lose_last_reference(Node* node) {
  if (node->use_count == 0) {
    drop_inputs(*node);
    destroy(node);
  } else if (!node->is_pending()) {
    add_orphan(*node);
  }
}

NodeRef make_node(Kind kind, uint8_t code, Dtype dtype, int64_t size,
                  std::span<const NodeRef> inputs) {
  NodeRef node(new Node(kind, code, dtype, size));
  for (const NodeRef& input : inputs) {
    link(node->inputs[node->input_count++], *input, *node);
    node->largest_source_bytes = std::max(node->largest_source_bytes, input->largest_source_bytes);
    if (input->depth >= node->depth) {
      node->depth = input->depth + 1;
      node->history = input->history;
    }
  }
  node->history = node->history << 8U | static_cast<uint8_t>(code * 13 + static_cast<int>(kind));
  return node;
}

void give_result(Node& node, std::unique_ptr<Allocation> result) {
  node.kind = Kind::buffer;
  node.code = 0;
  node.is_fast_math = false;
  node.parameters.clear();
  node.allocation = std::move(result);
  node.depth = 0;
  node.history = 0;
  node.largest_source_bytes = node.bytes();
  if (node.references == 0) add_orphan(node);
  drop_inputs(node);
}

void refresh_depth(Node& node) {
  node.depth = 0;
  for (int index = 0; index < node.input_count; ++index) {
    node.depth = std::max(node.depth, node.input(index)->depth + 1);
  }
}

uint64_t new_visit() {
  static uint64_t last_visit = 0;
  return ++last_visit;
}

const Orphans& orphans() { return mutable_orphans(); }

}  // namespace ingot::graph
