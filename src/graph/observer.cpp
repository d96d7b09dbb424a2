#include "graph/observer.hpp"

#include <vector>

#include "graph/lock.hpp"
#include "graph/node.hpp"

namespace ingot::graph {
namespace {

/// Made on first use and never destroyed, since global arrays outlive static destructors.
std::vector<NodeRef>* unseen_nodes = nullptr;

}  // namespace

void show_after_unlock(Node& node) {
  if (unseen_nodes == nullptr) unseen_nodes = new std::vector<NodeRef>;
  unseen_nodes->emplace_back(&node);
  Lock::has_chores = true;
}

void show_new_nodes() {
  if (unseen_nodes == nullptr) return;
  const Observer show = observer.load(std::memory_order_relaxed);
  // By index, since the list grows by what the observer makes.
  for (size_t index = 0, count = unseen_nodes->size(); show != nullptr && index < count; ++index) {
    show(*(*unseen_nodes)[index]);
  }
  unseen_nodes->clear();
}

}  // namespace ingot::graph
