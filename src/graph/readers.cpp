#include "graph/readers.hpp"

#include <algorithm>

namespace ingot::graph {

std::vector<NodeRef> held_readers(std::span<Node* const> sources) {
  const uint64_t visit = new_visit();
  std::vector<Node*> stack(sources.begin(), sources.end());
  std::vector<NodeRef> readers;
  while (!stack.empty()) {
    const Node* node = stack.back();
    stack.pop_back();
    for (const Use* use = node->first_use; use != nullptr; use = use->next) {
      if (std::exchange(use->user->visit, visit) == visit) continue;
      if (use->user->references > 0) readers.emplace_back(use->user);
      stack.push_back(use->user);
    }
  }
  return readers;
}

std::vector<Node*> pending_ancestors(Node& root) {
  const uint64_t visit = new_visit();
  std::vector<Node*> found{&root};
  for (size_t next = 0; next < found.size(); ++next) {
    for (int index = 0; index < found[next]->input_count; ++index) {
      Node* input = found[next]->input(index);
      if (input->is_pending() && std::exchange(input->visit, visit) != visit) {
        found.push_back(input);
      }
    }
  }
  return found;
}

std::vector<NodeRef> readers_to_run_first(const Node& old, uint64_t traced) {
  // Large readers are followed only so far, in the hope that they end in a reduction.
  constexpr size_t most_large_readers = 32;
  std::vector<const Node*> large{&old};
  std::vector<NodeRef> small;
  int64_t small_bytes = 0;
  for (size_t next = 0; next < large.size(); ++next) {
    if (large[next]->references > 0 || large.size() > most_large_readers) return {};
    for (const Use* use = large[next]->first_use; use != nullptr; use = use->next) {
      if (use->user->visit == traced) continue;
      if (use->user->bytes() <= old.bytes() / 2) {
        small.emplace_back(use->user);
        small_bytes += use->user->bytes();
      } else if (std::find(large.begin(), large.end(), use->user) == large.end()) {
        large.push_back(use->user);
      }
    }
  }
  if (small_bytes > old.bytes()) small.clear();
  return small;
}

}  // namespace ingot::graph
