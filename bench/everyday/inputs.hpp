// The inputs of the one-liners, which everyday_peers.py makes alike.
#pragma once

#include "cases.hpp"

namespace ingot::bench::everyday {

/// Normal values, or integers below `bound`.
struct Input {
  Shape small;
  Shape full;
  Dtype dtype;
  int bound = 0;
  /// Whether the medium size has a quarter of the first axis.
  bool shrinks = true;
  /// Whether its matrices are made symmetric and positive definite.
  bool is_positive = false;
};

using In = const Array&;

/// Small inputs have double precision, so that the libraries' results agree closely.
Array make(const Input& input, Scale scale);

template <class Function, class... Inputs>
std::function<Call(Scale)> of(Function function, const Inputs&... inputs) {
  return [=](Scale scale) -> Call { return std::bind_front(function, make(inputs, scale)...); };
}

}  // namespace ingot::bench::everyday
