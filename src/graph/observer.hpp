// Shows every new node to an observer, while there is one. A node is complete only some time after
// it is made, and may be evaluated once the graph's Lock is let go, so it is shown just before
// that. All here but is_observed() needs the Lock.
#pragma once

#include <atomic>

namespace ingot::graph {

struct Node;

/// It does not see the nodes that it makes itself.
using Observer = void (*)(Node& node);

/// Null for none.
inline constinit std::atomic<Observer> observer = nullptr;

inline bool is_observed() { return observer.load(std::memory_order_relaxed) != nullptr; }

[[gnu::cold]] void show_after_unlock(Node& node);

/// Shows them now, in the order of their making.
void show_new_nodes();

}  // namespace ingot::graph
