// Activity analysis: whether a node varies with the arguments of a function that is being
// differentiated, and what its derivative reads.
#pragma once

#include <optional>
#include <string>

#include "graph/node.hpp"

namespace ingot::record {

struct Dependence {
  /// A bit for each input that it varies with. A comparison or a rounding varies with none.
  unsigned inputs = 0;
  /// It has no derivative.
  bool is_opaque = false;
  /// A bit for each input.
  unsigned reads = 0;
  bool reads_result = false;

  bool reads_input(int index) const { return (reads >> index & 1U) != 0; }
};

/// `active` has a bit for each input that varies. An integer does so only as the bits of a float.
Dependence dependence_of(const graph::Node& node, unsigned active);

/// What to call an opaque node in an error, unless it only works on bits.
std::optional<std::string> name_of_opaque(const graph::Node& node);

}  // namespace ingot::record
