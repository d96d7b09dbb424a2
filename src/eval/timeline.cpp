#include "eval/timeline.hpp"

#include <algorithm>
#include <utility>

#include "graph/composition.hpp"

namespace ingot::evaluation {
namespace {

using graph::Node;

uint32_t signature_of(const Node& node) {
  const uint64_t fields = static_cast<uint64_t>(node.kind) | uint64_t{node.code} << 8U |
                          static_cast<uint64_t>(node.dtype) << 16U |
                          node.parameters.words().size() << 24U;
  return static_cast<uint32_t>((fields + 1) * 0x9e3779b97f4a7c15 >> 32U);
}

}  // namespace

bool is_affordable(const Node& node) {
  return node.bytes() <= std::max(graph::always_affordable_bytes, 2 * node.largest_source_bytes);
}

Timeline::Timeline(std::span<const graph::NodeRef> seeds) {
  sort(collect(seeds));
  const int count = size();
  const uint64_t visit = visit_;
  signatures_.resize(count);
  node_counts_.resize(count + 1);
  last_uses_.resize(count);
  std::vector<int> uses_elsewhere(count);
  for (int position = 0; position < count; ++position) {
    Node& node = *nodes_[position];
    node.visit_index = position;
    signatures_[position] = signature_of(node);
    node_counts_[position + 1] = node_counts_[position] + graph::node_count(node);
    last_uses_[position] = position;
    uses_elsewhere[position] = node.use_count;
    int64_t largest_source_bytes = node.largest_source_bytes;
    for (const graph::Use& use : node.input_uses()) {
      const Node& input = *use.source;
      // Some of its sources may have been stored since it was recorded.
      largest_source_bytes = std::max(largest_source_bytes, input.largest_source_bytes);
      if (input.visit != visit || input.serial > node.serial) continue;
      const int place = input.visit_index;
      last_uses_[place] = position;
      --uses_elsewhere[place];
    }
    node.largest_source_bytes = largest_source_bytes;
  }
  for (int position = 0; position < count; ++position) {
    if (uses_elsewhere[position] > 0) last_uses_[position] = count;
  }
}

uint64_t Timeline::collect(std::span<const graph::NodeRef> seeds) {
  const uint64_t visit = visit_;
  const graph::ThisThread this_thread;
  const auto reach = [&](Node* node) {
    node->visit = visit;
    nodes_.push_back(node);
  };
  for (const graph::NodeRef& seed : seeds) {
    if (seed->visit != visit && seed->is_pending()) reach(seed.get());
  }
  uint64_t newest = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (size_t next = 0; next < nodes_.size(); ++next) {
    const Node& node = *nodes_[next];
    newest = std::max(newest, node.serial);
    // Sources such as ones() stay pending through every cut, and may gain a reader on every step.
    if (node.input_count == 0) continue;
    for (const graph::Use& use : node.input_uses()) {
      if (use.source->visit != visit && use.source->is_pending()) reach(use.source);
    }
    if (node.was_demanded) continue;
    for (const graph::Use* use = node.first_use; use != nullptr; use = use->next) {
      if (use->user->visit != visit && this_thread.recorded(*use->user)) reach(use->user);
    }
  }
  return newest;
}

/// Nearly all the serial numbers are close together, and those are sorted in linear time.
void Timeline::sort(uint64_t newest) {
  const uint64_t ages = 2 * nodes_.size();
  std::vector<Node*> by_age(ages);
  auto next = nodes_.begin();
  for (Node* node : nodes_) {
    const uint64_t age = newest - node->serial;
    (age < ages ? by_age[age] : *next++) = node;
  }
  std::ranges::sort(nodes_.begin(), next, {}, &Node::serial);
  std::copy_if(by_age.rbegin(), by_age.rend(), next, [](const Node* node) { return node; });
}

}  // namespace ingot::evaluation
