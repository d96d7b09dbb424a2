// The layers of neural networks as workloads. nn_peer.py has the same cases, by the same names.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "workloads.hpp"

namespace ingot::bench {

/// A layer's forward or backward form. It is timed in float16 and in float32, as `name/dtype`.
struct Layer {
  std::string name;
  std::function<Arrays(const Arrays& inputs)> run;
  /// Of the inputs, which are normally distributed.
  std::vector<Shape> shapes;
  /// The elements that must cross device memory; 0 where arithmetic is the limit.
  std::int64_t floor_elements = 0;
  /// Gives further inputs: what a forward form saves for the backward one. It is not timed.
  std::function<Arrays(const Arrays& inputs)> saved = {};
};

/// The cases whose names contain any of `parts`, or all. If there is none, a ValueError.
/// Each is checked against the same layer in float64.
std::vector<Workload> nn_workloads(double scale = 1, const std::vector<std::string>& parts = {});

}  // namespace ingot::bench
