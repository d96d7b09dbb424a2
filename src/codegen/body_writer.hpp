// Writes a kernel's values in an order that both back ends share. A value goes outside every loop
// whose axis it does not vary along. Along a lane axis it is an array, and values with the same
// lanes share one loop over them, which the GPU unrolls and the CPU vectorises.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "codegen/arguments.hpp"
#include "codegen/code.hpp"
#include "codegen/spelling.hpp"

namespace ingot::codegen {

class BodyWriter {
 public:
  BodyWriter(BodyWriter&&) = delete;
  virtual ~BodyWriter() = default;

 protected:
  /// Sums are merged after this many steps, which keeps their error near that of pairwise
  /// summation.
  static constexpr int batch_steps = 64;

  struct LaneAxis {
    int axis;
    int capacity;
    /// How many lanes are live.
    std::string count;
  };

  /// A statement that consumes values, once for each lane of `axes`.
  struct Sink {
    AxisSet axes;
    std::vector<ValueId> uses;
    std::function<std::string()> statement;
  };

  /// While it lives, `axes` have values. What is written meanwhile is forgotten when it ends.
  class Scope {
   public:
    Scope(BodyWriter& writer, AxisSet axes);
    Scope(Scope&&) = delete;
    ~Scope();

   private:
    BodyWriter& writer_;
    AxisSet open_axes_;
    std::vector<bool> is_ready_;
  };

  BodyWriter(const Kernel& source_kernel, Arguments kernel_arguments);

  /// Comes before any of the users' text runs.
  void set_user_error_flag();

  /// Makes `targets` ready, and runs `sinks`. They vary along open axes only.
  void compute(const std::vector<ValueId>& targets, const std::vector<Sink>& sinks = {});
  /// Computes all that `targets` need and the open axes allow.
  void hoist(const std::vector<ValueId>& targets);

  /// Opens the loops over the lanes of `axes`; returns how many to close.
  size_t open_lanes(AxisSet axes);
  /// In the order of an array's subscripts.
  std::vector<LaneAxis> lanes_of(AxisSet axes) const;
  int lane_count(AxisSet axes) const;
  /// The current lane's row-major number among the lanes of `axes`.
  std::string flat_lane(AxisSet axes) const;

  /// The value at the current lane.
  std::string operand(ValueId id);
  /// The inputs of `value` at the current lane, with commas between.
  std::string operands(const Value& value);
  /// The name of something that belongs to the value.
  std::string part(ValueId id, std::string_view role) const {
    return fmt::format("{}_{}", value_name(kernel, id), role);
  }
  /// The type, name and array bounds.
  std::string declarator(ValueId id) const;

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
  /// Whether the back end writes the value for all lanes at once, rather than in a lane loop.
  virtual bool is_whole_tile(const Value& value) const = 0;
  virtual void write_whole_tiles(std::span<const ValueId> values) = 0;
  /// Of an operation that is written lane by lane.
  virtual std::string applied_expression(const Value& value);
  /// Reads the current lane of a value that is kept in an array.
  virtual std::string lane_of_array(ValueId id) { return operand(id); }
  /// Of a load, an index or a variable that is written lane by lane.
  virtual std::string indexed_expression(ValueId id) = 0;
  /// An expression with the value of `condition`, which raises the error of `check` if that fails.
  virtual std::string require(const Value& check, const std::string& condition) = 0;
  virtual std::string lane_loop_head(const LaneAxis& lanes) const = 0;
  /// The lanes of `axes`, from the outermost loop.
  virtual std::vector<LaneAxis> lane_loops(AxisSet axes) const { return lanes_of(axes); }
  virtual std::vector<ValueId> uses(const Value& value) const;
  /// The bool outside which a value of the kernel is skipped, or no_value.
  ValueId predicate_of(const Value& value) const {
    return predicates_[&value - kernel.values.data()];
  }

  const Kernel& kernel;
  Arguments arguments;
  Code code;
  std::vector<LaneAxis> lane_axes;
  /// Those that have a current value, or lanes.
  AxisSet open_axes = 0;

 private:
  /// The values that are not ready beneath `targets`, in order. It looks beneath those that
  /// `enter`.
  std::vector<ValueId> missing(std::vector<ValueId> targets,
                               const std::function<bool(const Value&)>& enter) const;
  void compute_reductions(const std::vector<ValueId>& targets);
  void write_run(AxisSet lanes, std::span<const ValueId> run, const std::vector<Sink>& sinks,
                 const std::vector<bool>& is_kept);
  std::string expression(ValueId id);
  AxisSet lane_set(AxisSet axes) const;

  std::vector<ValueId> predicates_;
  std::vector<bool> is_ready_;
  /// For each value, how many reductions along rows come one after another before it.
  std::vector<int> passes_;
  /// The same for reductions of any kind, which may also feed one another through an index.
  std::vector<int> heights_;
  /// Values that the current lane loop holds in plain variables.
  std::vector<bool> is_local_;
};

}  // namespace ingot::codegen
