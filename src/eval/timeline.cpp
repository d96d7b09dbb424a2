#include "eval/timeline.hpp"

#include <algorithm>
#include <utility>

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
  collect(seeds);
  sort();
  signatures_.resize(nodes_.size());
  last_uses_.resize(nodes_.size());
  std::vector<int> uses_elsewhere(nodes_.size());
  for (int position = 0; position < size(); ++position) {
    Node& node = *nodes_[position];
    node.visit_index = position;
    signatures_[position] = signature_of(node);
    last_uses_[position] = position;
    uses_elsewhere[position] = node.use_count;
    for (int index = 0; index < node.input_count; ++index) {
      const Node& input = *node.input(index);
      // Some of its sources may have been stored since it was recorded.
      node.largest_source_bytes = std::max(node.largest_source_bytes, input.largest_source_bytes);
      if (input.visit != visit_ || input.serial > node.serial) continue;
      last_uses_[input.visit_index] = position;
      --uses_elsewhere[input.visit_index];
    }
  }
  for (int position = 0; position < size(); ++position) {
    if (uses_elsewhere[position] > 0) last_uses_[position] = size();
  }
}

void Timeline::collect(std::span<const graph::NodeRef> seeds) {
  const auto reach = [&](Node* node) {
    if (node->is_pending() && std::exchange(node->visit, visit_) != visit_) nodes_.push_back(node);
  };
  for (const graph::NodeRef& seed : seeds) reach(seed.get());
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (size_t next = 0; next < nodes_.size(); ++next) {
    const Node& node = *nodes_[next];
    for (int index = 0; index < node.input_count; ++index) reach(node.input(index));
    // Sources such as ones() stay pending through every cut, and may gain a reader on every step.
    if (node.was_demanded || node.input_count == 0) continue;
    for (const graph::Use* use = node.first_use; use != nullptr; use = use->next) {
      if (graph::is_of_this_thread(*use->user)) reach(use->user);
    }
  }
}

/// Nearly all the serial numbers are close together, and those are sorted in linear time.
void Timeline::sort() {
  if (nodes_.empty()) return;
  const uint64_t newest = (*std::ranges::max_element(nodes_, {}, &Node::serial))->serial;
  std::vector<Node*> by_age(4 * nodes_.size());
  std::erase_if(nodes_, [&](Node* node) {
    const bool is_recent = newest - node->serial < by_age.size();
    if (is_recent) by_age[newest - node->serial] = node;
    return is_recent;
  });
  std::ranges::sort(nodes_, {}, &Node::serial);
  std::copy_if(by_age.rbegin(), by_age.rend(), std::back_inserter(nodes_),
               [](const Node* node) { return node != nullptr; });
}

}  // namespace ingot::evaluation
