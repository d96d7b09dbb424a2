// Decides where a kernel's values go among its loops, for source text and bytecode alike. A value
// goes outside every loop whose axis it does not vary along.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "schedule/kernel.hpp"

namespace ingot::codegen {

using schedule::AxisSet;
using schedule::batch_steps;
using schedule::Kernel;
using schedule::Store;
using schedule::Value;
using schedule::ValueId;

class ValueOrder {
 public:
  ValueOrder(ValueOrder&&) = delete;
  virtual ~ValueOrder() = default;

 protected:
  /// While it lives, `axes` have values. What is written meanwhile is forgotten when it ends.
  class Scope {
   public:
    Scope(ValueOrder& order, AxisSet axes);
    Scope(Scope&&) = delete;
    ~Scope();

   private:
    ValueOrder& order_;
    AxisSet open_axes_;
    std::vector<bool> was_ready_;
  };

  explicit ValueOrder(const Kernel& source_kernel);

  /// Makes `targets` ready. They vary along open axes only.
  virtual void compute(const std::vector<ValueId>& targets) = 0;
  /// Computes all that `targets` need and the open axes allow.
  void hoist(const std::vector<ValueId>& targets);
  /// Writes the reductions beneath `targets` that the open axes allow.
  void compute_reductions(const std::vector<ValueId>& targets);
  /// The values that are not ready beneath `targets`, in order. It looks beneath those that
  /// `enter`.
  std::vector<ValueId> missing(std::vector<ValueId> targets,
                               const std::function<bool(const Value&)>& enter) const;
  virtual std::vector<ValueId> uses(const Value& value) const { return kernel.uses(value); }

  /// The stores that happen for each point of `axes`, and no more often.
  std::vector<Store> stores_over(AxisSet axes) const;
  std::vector<ValueId> uses_of(const std::vector<Store>& stores) const;
  std::vector<ValueId> inputs_of(std::span<const ValueId> reductions) const;
  bool is_along_rows(const Value& reduction) const {
    return (reduction.over & kernel.reduced) != 0;
  }
  /// The stores by point that can share the loop of a reduction along rows.
  std::vector<Store> stores_beside(const Value& reduction) const;

  /// `reductions` have the same axes, and none depends on another.
  virtual void write_reductions(std::span<const ValueId> reductions) = 0;

  const Kernel& kernel;
  /// Those that have a current value, or lanes.
  AxisSet open_axes = 0;
  std::vector<bool> is_ready;

 private:
  /// For each value, how many reductions along rows come one after another before it.
  std::vector<int> passes_;
  /// The same for reductions of any kind, which may also feed one another through an index.
  std::vector<int> heights_;
};

}  // namespace ingot::codegen
