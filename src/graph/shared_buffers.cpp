#include "graph/shared_buffers.hpp"

#include <algorithm>
#include <map>

#include "graph/build.hpp"
#include "graph/readers.hpp"

namespace ingot::graph {
namespace {

struct Registry {
  std::multimap<uintptr_t, Node*> by_start;
  /// No buffer is longer, which bounds the search for those that start before a range.
  uintptr_t longest = 0;
};

/// Never destroyed, since global arrays outlive static destructors.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

uintptr_t start_of(const Allocation& memory) {
  return reinterpret_cast<uintptr_t>(memory.address());
}

/// Whether `node` is the very elements that the update `write` replaces, in the same order.
bool shows_target(const Node& node, const Node& write) {
  if (write.kind != Kind::update || node.dtype != write.dtype) return false;
  const bool is_view = node.kind == Kind::view;
  const Node& buffer = is_view ? *node.input(0) : node;
  if (!buffer.is_external ||
      buffer.allocation->address() != write.input(0)->allocation->address()) {
    return false;
  }
  if (is_view) return std::ranges::equal(node.parameters.words(), write.parameters.words());
  const Layout layout = unpack_layout(write.parameters.words());
  return layout.offset == 0 && layout.is_contiguous() && element_count(layout.shape) == node.size;
}

/// Whether `input` of `write` reads `buffers` only where that writes, once the readers that arrays
/// show are stored. The readers of `buffers` bear the `visit` of `write`.
bool reads_in_step(Node& input, const Node& write, std::span<Node* const> buffers) {
  std::vector<const Node*> found{&input};
  for (size_t next = 0; next < found.size(); ++next) {
    const Node& node = *found[next];
    const bool is_buffer = std::ranges::count(buffers, &node) > 0;
    const bool still_reads = node.visit == write.visit && node.references == 0;
    if ((!is_buffer && !still_reads) || shows_target(node, write)) continue;
    if (node.kind != Kind::map) return false;
    for (int index = 0; index < node.input_count; ++index) {
      if (std::ranges::count(found, node.input(index)) == 0) found.push_back(node.input(index));
    }
  }
  return true;
}

}  // namespace

void fix(Node& buffer) {
  Registry& all = registry();
  all.by_start.emplace(start_of(*buffer.allocation), &buffer);
  all.longest = std::max<uintptr_t>(all.longest, buffer.bytes());
  buffer.is_external = true;
  buffer.mask_counts.reset();
}

void forget_external(const Node& buffer) {
  Registry& all = registry();
  auto entry = all.by_start.lower_bound(start_of(*buffer.allocation));
  while (entry->second != &buffer) ++entry;
  all.by_start.erase(entry);
  if (all.by_start.empty()) all.longest = 0;
}

std::vector<NodeRef> buffers_overlapping(const Allocation& memory) {
  const Registry& all = registry();
  const uintptr_t start = start_of(memory);
  std::vector<NodeRef> found;
  for (auto entry = all.by_start.lower_bound(start - std::min(start, all.longest));
       entry != all.by_start.end() && entry->first < start + memory.bytes(); ++entry) {
    Node* buffer = entry->second;
    if (entry->first + buffer->bytes() > start && buffer->allocation->device() == memory.device()) {
      found.emplace_back(buffer);
    }
  }
  return found;
}

std::vector<NodeRef> release_from_readers(std::span<const NodeRef> buffers, int64_t most_bytes,
                                          const Node* write) {
  std::vector<Node*> read;
  for (const NodeRef& buffer : buffers) {
    if (buffer->use_count > 0) read.push_back(buffer.get());
  }
  std::vector<NodeRef> roots = held_readers(read);
  std::erase_if(roots, [&](const NodeRef& node) { return node.get() == write; });

  std::vector<Node*> early_inputs;
  for (int index = 1; write != nullptr && index < write->input_count; ++index) {
    Node* input = write->input(index);
    if (!reads_in_step(*input, *write, read)) early_inputs.push_back(input);
  }
  for (Node* input : early_inputs) roots.emplace_back(input);

  // Counted down, since the sum of vast readers could overflow.
  const bool are_affordable = std::ranges::all_of(roots, [&](const NodeRef& node) {
    return node->is_pending() && (most_bytes -= node->bytes()) >= 0;
  });
  if (are_affordable) return roots;

  roots.clear();
  for (Node* buffer : read) {
    roots.push_back(make_copy(NodeRef(buffer)));
    move_uses(*buffer, *roots.back());
  }
  return roots;
}

}  // namespace ingot::graph
