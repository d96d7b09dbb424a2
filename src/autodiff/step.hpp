// The derivative of each kind of node. All arrays here are vectors, as nodes are.
#pragma once

#include "autodiff/cotangent.hpp"
#include "graph/blueprint.hpp"

namespace ingot::autodiff {

/// One operation of the tape, as the backward pass comes to it.
class Step {
 public:
  virtual const graph::Blueprint& node() const = 0;
  /// Of its result.
  virtual const Array& gradient() const = 0;

  // Only those that record/dependence.hpp says it reads.
  virtual Array input(int index) = 0;
  virtual Array result() = 0;

  /// Whether the input depends on the arguments.
  virtual bool wants(int input) const = 0;
  /// Of an input that it wants.
  virtual const graph::Blueprint& source(int input) const = 0;
  /// Of an input that it wants. The caller must add something.
  virtual Cotangent& cotangent(int input) = 0;

 protected:
  ~Step() = default;
};

void pull_back_map(Step& step);
void pull_back_reduction(Step& step);
/// For the kinds that only move elements: views, joins, gathers and writes.
void pull_back_movement(Step& step);

}  // namespace ingot::autodiff
