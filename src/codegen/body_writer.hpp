// Writes a kernel's values as text, for both back ends. Along a lane axis a value is an array, and
// values with the same lanes share one loop over them, which the GPU unrolls and the CPU
// vectorises.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "codegen/arguments.hpp"
#include "codegen/code.hpp"
#include "codegen/spelling.hpp"
#include "codegen/value_order.hpp"

namespace ingot::codegen {

class BodyWriter : public ValueOrder {
 protected:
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

  BodyWriter(const Kernel& source_kernel, Arguments kernel_arguments);

  /// Comes before any of the users' text runs.
  void set_user_error_flag();

  /// Makes `targets` ready, and runs `sinks`. They vary along open axes only.
  void compute(const std::vector<ValueId>& targets, const std::vector<Sink>& sinks);
  void compute(const std::vector<ValueId>& targets) override { compute(targets, {}); }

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
  std::vector<ValueId> uses(const Value& value) const override;
  /// The bool outside which a value of the kernel is skipped, or no_value.
  ValueId predicate_of(const Value& value) const {
    return predicates_[&value - kernel.values.data()];
  }

  Arguments arguments;
  Code code;
  std::vector<LaneAxis> lane_axes;

 private:
  void write_run(AxisSet lanes, std::span<const ValueId> run, const std::vector<Sink>& sinks,
                 const std::vector<bool>& is_kept);
  std::string expression(ValueId id);
  AxisSet lane_set(AxisSet axes) const;

  std::vector<ValueId> predicates_;
  /// Values that the current lane loop holds in plain variables.
  std::vector<bool> is_local_;
};

}  // namespace ingot::codegen
