// The pending nodes that are connected with some others, in the order that they were recorded.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/node.hpp"

namespace ingot::evaluation {

/// Storing an expansion, such as all pairwise differences, could take more memory than there is.
bool is_affordable(const graph::Node& node);

/// It is valid while the graph's Lock is held, and until the next walk of the graph.
class Timeline {
 public:
  /// All that `seeds` read, and the readers of those that this thread recorded, at any distance.
  explicit Timeline(std::span<const graph::NodeRef> seeds);

  int size() const { return static_cast<int>(nodes_.size()); }
  graph::Node& operator[](int position) const { return *nodes_[position]; }
  /// -1 if it is stored.
  int position_of(const graph::Node& node) const {
    return node.visit == visit_ ? node.visit_index : -1;
  }

  /// They are equal at the same point of each turn of a loop, whatever the extents and scalars.
  std::span<const uint32_t> signatures() const { return signatures_; }
  /// For each position up to size(), how many nodes precede it, with all the steps of composites.
  std::span<const int> node_counts() const { return node_counts_; }
  int nodes_between(int begin, int end) const { return node_counts_[end] - node_counts_[begin]; }
  /// The position of its last reader: its own if it has none, and size() if one is not here.
  int last_use(int position) const { return last_uses_[position]; }

 private:
  /// Gives the highest serial number.
  uint64_t collect(std::span<const graph::NodeRef> seeds);
  void sort(uint64_t newest);

  uint64_t visit_ = graph::new_visit();
  std::vector<graph::Node*> nodes_;
  std::vector<uint32_t> signatures_;
  std::vector<int> node_counts_;
  std::vector<int> last_uses_;
};

}  // namespace ingot::evaluation
