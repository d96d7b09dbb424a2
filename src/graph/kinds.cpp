#include "graph/kinds.hpp"

#include <array>

namespace ingot::graph {

std::string_view name(Kind kind) {
  static constexpr std::array names{"buffer", "empty",  "scalar",  "iota",   "map",
                                    "view",   "extend", "bitcast", "offset", "gather",
                                    "reduce", "update", "scatter", "call"};
  static_assert(names.size() == static_cast<size_t>(Kind::call) + 1);
  return names[static_cast<size_t>(kind)];
}

std::string_view name(Reducer reducer) {
  static constexpr std::array names{"sum",    "prod",   "min", "max",    "nanmin", "nanmax",
                                    "argmin", "argmax", "var", "nanvar", "sumexp"};
  static_assert(names.size() == static_cast<size_t>(Reducer::shifted_exp_sum) + 1);
  return names[static_cast<size_t>(reducer)];
}

}  // namespace ingot::graph
