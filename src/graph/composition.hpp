// Many operations as one node, so that a layer costs the host little more than one operation does.
//
// A trace splices the steps of a Kind::composite into its skeleton, so no plan ever sees one. The
// steps become nodes only if one of them must outlive an evaluation. Everything here needs the
// graph's Lock.
#pragma once

#include <span>
#include <vector>

#include "graph/skeleton.hpp"

namespace ingot::graph {

/// A function of some nodes, in the form that a trace has. It never changes.
struct Composition {
  /// Null unless all between `arguments`, which are placeholders, and `result` can be copied.
  static CompositionRef of(std::span<const NodeRef> arguments, const NodeRef& result);

  /// The arguments, and then the steps. The last gives the result.
  std::vector<Wiring> instructions;
  int argument_count = 0;
  /// The steps' alone, laid out as a trace's are.
  std::vector<int64_t> numbers;
  std::vector<int64_t> attributes;
  /// One for each step.
  std::vector<Constant> constants;
  /// The steps that read an argument.
  std::vector<int> first_steps;
  /// The `code` of its nodes, by which loops are recognised. Extents and scalars do not change it.
  uint8_t code = 0;
  /// Whether it needs every argument and raises no error, as others assume of a composite node.
  bool can_be_one_node = true;

  std::span<const Wiring> steps() const { return std::span(instructions).subspan(argument_count); }
  int step_count() const { return static_cast<int>(constants.size()); }
};

/// How many nodes it stands for.
inline int node_count(const Node& node) {
  return node.composition ? node.composition->step_count() : 1;
}

/// For a composition that can be one node.
NodeRef make_composite(const CompositionRef& composition, std::span<const NodeRef> arguments);
/// The same value, with a node for each step.
NodeRef make_steps(const Composition& composition, std::span<const NodeRef> arguments);

/// Gives a node for each step of `composite`, which becomes the last of them.
std::vector<NodeRef> expand(Node& composite);

}  // namespace ingot::graph
