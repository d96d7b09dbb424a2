#include "graph/suspects.hpp"

#include <thread>
#include <unordered_map>

#include "graph/operation.hpp"

namespace ingot::graph {
namespace {

/// Each with the thread that last computed it. Never destroyed, since global arrays outlive it.
std::unordered_map<Node*, std::thread::id>& suspects() {
  static auto* const all = new std::unordered_map<Node*, std::thread::id>;
  return *all;
}

DataError error_of(const Node& node) {
  return error_raised_by(node.kind, node.code, node.dtype, node.parameters.words());
}

void silence(Node& node) {
  if (node.kind == Kind::map) return node.parameters.push_back(1);
  IndexedAxis axis = unpack_indexed_axis(node.parameters.words());
  axis.error = DataError::none;
  node.parameters.clear();
  pack(axis, node.parameters);
}

}  // namespace

void suspect(Node& node) {
  if (error_of(node) != DataError::none) suspects()[&node] = std::this_thread::get_id();
}

void forget_suspect(Node& node) { suspects().erase(&node); }

void close_suspects(DataError found) {
  std::erase_if(suspects(), [&](const auto& entry) {
    const auto& [node, thread] = entry;
    if (thread != std::this_thread::get_id()) return false;
    if (found != DataError::none && error_of(*node) == found) silence(*node);
    return true;
  });
}

DataError error_raised_by(Kind kind, uint8_t code, Dtype dtype, Words parameters) {
  if (kind == Kind::offset) return unpack_indexed_axis(parameters).error;
  // An operation that can raise has a parameter only once it is silenced.
  const bool may_raise = kind == Kind::map && is_integer(dtype) && parameters.empty();
  return may_raise ? info(static_cast<Op>(code)).error : DataError::none;
}

}  // namespace ingot::graph
