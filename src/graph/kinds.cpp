#include "graph/kinds.hpp"

#include <array>

namespace ingot::graph {

std::string_view name(Reducer reducer) {
  static constexpr std::array names{"sum",    "prod",      "min",    "max", "nanmin",
                                    "nanmax", "argmin",    "argmax", "var", "nanvar",
                                    "sumexp", "kahan_sum", "user"};
  static_assert(names.size() == static_cast<size_t>(Reducer::user) + 1);
  return names[static_cast<size_t>(reducer)];
}

}  // namespace ingot::graph
