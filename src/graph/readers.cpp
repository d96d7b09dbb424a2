#include "graph/readers.hpp"

#include <algorithm>
#include <tuple>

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

std::vector<NodeRef> elements_that_keep(const Node& orphan) {
  // The least that an allocation takes.
  constexpr int64_t bytes_of_element = 64;
  const int64_t most_elements = (orphan.bytes() - 1) / bytes_of_element;
  if (orphan.references > 0 || orphan.use_count > most_elements) return {};
  const uint64_t visit = new_visit();
  std::vector<const Node*> sources{&orphan};
  std::vector<NodeRef> elements;
  for (size_t next = 0; next < sources.size(); ++next) {
    for (const Use* use = sources[next]->first_use; use != nullptr; use = use->next) {
      Node& user = *use->user;
      if (std::exchange(user.visit, visit) == visit) continue;
      if (user.references == 0) {
        sources.push_back(&user);
      } else if (user.is_element && std::ssize(elements) < most_elements) {
        elements.emplace_back(&user);
      } else {
        return {};
      }
    }
  }
  return elements;
}

bool are_equivalent(const Node& a, const Node& b) {
  constexpr size_t most_pairs = 64;
  std::vector<std::pair<const Node*, const Node*>> pairs{{&a, &b}};
  for (size_t next = 0; next < pairs.size(); ++next) {
    const auto [first, second] = pairs[next];
    if (first == second) continue;
    const bool is_exact = first->kind == Kind::scalar || first->kind == Kind::iota ||
                          first->kind == Kind::view || first->kind == Kind::map;
    const auto fields = [](const Node* node) {
      return std::tie(node->kind, node->code, node->dtype, node->size, node->input_count);
    };
    if (!is_exact || first->is_fast_math || second->is_fast_math || pairs.size() > most_pairs ||
        fields(first) != fields(second) || first->constant.bytes != second->constant.bytes ||
        !std::ranges::equal(first->parameters.words(), second->parameters.words())) {
      return false;
    }
    for (int index = 0; index < first->input_count; ++index) {
      pairs.emplace_back(first->input(index), second->input(index));
    }
  }
  return true;
}

bool may_spoil(Node& root, Damage fate) {
  const uint64_t visit = new_visit();
  std::vector<std::pair<Node*, Damage>> stack{{&root, fate}};
  while (!stack.empty()) {
    const auto [node, here] = stack.back();
    stack.pop_back();
    // A node is looked at again only if it is reached with a worse fate.
    if (node->visit == visit && node->visit_index >= static_cast<int>(here)) continue;
    node->visit = visit;
    node->visit_index = static_cast<int>(here);

    if (node->taint && node->taint->may_spoil(here)) return true;
    const bool raises = error_raised_by(node->kind, node->code, node->dtype,
                                        node->parameters.words()) != DataError::none;
    if (raises && spoils(carried(damage_raised_by(node->kind), here))) return true;
    for (int index = 0; index < node->input_count; ++index) {
      stack.emplace_back(
          node->input(index),
          carried(fate_of_bad_position(node->kind, node->code, index, node->parameters.words()),
                  here));
    }
  }
  return false;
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
      if (use->user->is_running) return {};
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
