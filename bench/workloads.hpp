// The workloads of workloads.py, written against Ingot's public API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "inputs.hpp"

namespace ingot::bench {

/// Is handed a computation's results while its named locals are alive, as they are at a user's
/// eval, and hands them back.
using Finish = std::function<Arrays(Arrays)>;

using Computation = std::function<Arrays(const Arrays& inputs, const Finish& finish)>;

struct Workload {
  std::string name;
  Computation run;
  /// Throws Mismatch unless `results` are what plain loops make of `inputs`.
  std::function<void(const Arrays& inputs, const Arrays& results)> check;
  std::vector<Input> inputs;
  /// The least that must cross device memory; 0 where arithmetic or latency is the limit.
  std::int64_t floor_bytes = 0;
  /// So many results are updated inputs, and feed the next call.
  std::size_t state = 0;
  /// Gives further inputs, which follow the others. It is not timed.
  std::function<Arrays(const Arrays& inputs)> saved = {};

  /// `given` stands for `inputs`, and is followed by what `saved` makes of it.
  Arrays arguments(Arrays given) const;
};

/// Every workload, with about `scale` times its full amount of work.
std::vector<Workload> workloads(double scale = 1);

/// Those of products.cpp.
std::vector<Workload> product_workloads(double scale);

/// Those of masked.cpp.
std::vector<Workload> masked_workloads(double scale);

/// One of `axes` equal extents that shrink together, so that their product shrinks by `scale`.
std::int64_t shrink(std::int64_t extent, double scale, int axes = 1);

/// Throws a ValueError that lists the workloads if none has this name.
Workload find_workload(std::string_view name, double scale = 1);

/// Runs a computation and starts its evaluation.
Arrays evaluate(const Computation& run, const Arrays& inputs);

Plan plan(const Computation& run, const Arrays& inputs, const ExplainOptions& options = {});

/// Runs the workload once on fresh inputs, and throws Mismatch if a result is wrong.
void verify(const Workload& workload);

}  // namespace ingot::bench
