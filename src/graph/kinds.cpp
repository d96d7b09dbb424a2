#include "graph/kinds.hpp"

#include <array>

namespace ingot::graph {

Dtype result_dtype(Reducer reducer, Dtype input) {
  if (reducer == Reducer::arg_minimum || reducer == Reducer::arg_maximum) return int64;
  if (gives_pair(reducer)) return input == float64 ? complex128 : complex64;
  return input;
}

std::string_view name(Reducer reducer) {
  static constexpr std::array names{"sum",       "prod",    "min",    "max",         "nanmin",
                                    "nanmax",    "argmin",  "argmax", "var",         "nanvar",
                                    "centre",    "squares", "sumexp", "sumexp_rest", "sum_rest",
                                    "kahan_sum", "user"};
  static_assert(names.size() == static_cast<size_t>(Reducer::user) + 1);
  return names[static_cast<size_t>(reducer)];
}

}  // namespace ingot::graph
