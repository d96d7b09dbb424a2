// A node as plain data, without its inputs, from which more like it can be made.
#pragma once

#include "graph/composition.hpp"
#include "graph/node.hpp"

namespace ingot::graph {

struct Blueprint {
  explicit Blueprint(const Node& node)
      : kind(node.kind),
        code(node.code),
        dtype(node.dtype),
        is_fast_math(node.is_fast_math),
        size(node.size),
        constant(node.constant),
        function(node.function),
        composition(node.composition),
        parameters(node.parameters) {}

  /// Needs the graph's Lock.
  NodeRef build(std::span<const NodeRef> inputs) const {
    if (composition) return make_composite(composition, inputs);
    NodeRef node = make_node(kind, code, dtype, size, inputs);
    node->is_fast_math = is_fast_math;
    node->constant = constant;
    node->function = function;
    node->parameters = parameters;
    return node;
  }

  Kind kind;
  uint8_t code;
  Dtype dtype;
  bool is_fast_math;
  int64_t size;
  Constant constant;
  UserFunctionRef function;
  CompositionRef composition;
  Parameters parameters;
};

}  // namespace ingot::graph
