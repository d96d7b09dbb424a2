// Whole models through the public API. The Python files beside them have the same models, with the
// same weights, for the peers.
#pragma once

#include <functional>
#include <ingot/ingot.hpp>
#include <string>
#include <vector>

namespace ingot::bench::models {

/// One call of a model. It evaluates all its results, and gives the one that `check` takes.
using Call = std::function<Array()>;

struct Model {
  std::string name;
  Call (*build)(bool small);
  bool by_default = true;

  /// Draws the weights and inputs, which are the same each time.
  Call make(bool small) const;
};

std::vector<Model> all();

/// The mean size of the last 16 values. Peers should agree on it to rounding.
double check(const Array& result);

}  // namespace ingot::bench::models
