// Adds values to a kernel, sharing equal ones and working out their axes.
#pragma once

#include <map>

#include "graph/user_function.hpp"
#include "schedule/kernel.hpp"

namespace ingot::schedule {

class KernelBuilder {
 public:
  explicit KernelBuilder(const graph::IterationDomain& domain);

  Kernel& kernel() { return kernel_; }
  IndexAlgebra& indices() { return kernel_.indices; }
  const Value& operator[](ValueId id) const { return kernel_.values[id]; }

  /// The row-major number of a point among `axes`.
  Affine flat_index(AxisSet axes);
  Affine axis_index(int axis);
  /// Reductions of equal `height` never enclose one another, so they share axes. `outer` is the
  /// same reduction's axis before this one, or -1.
  int nested_axis(SymInt extent, int height, int outer);

  ValueId load(const Operand& operand, const Affine& index);
  ValueId scalar(InstructionId instruction, Dtype dtype);
  ValueId index_value(const Affine& index);
  ValueId apply(graph::Op op, Dtype dtype, Inputs inputs, bool is_fast_math = false);
  ValueId reduce(graph::Reducer reducer, Dtype dtype, ValueId input, AxisSet over,
                 bool is_fast_math);
  /// A user's function: elementwise, or a reduction along `over`.
  ValueId apply_user(graph::UserFunctionId function, const Inputs& inputs, AxisSet over,
                     DataError error);
  ValueId check(Test test, ValueId input, SymInt extent, DataError error);
  /// The index that `input` holds, given that `checked` tests it against `extent`.
  Affine checked_index(ValueId input, ValueId checked, SymInt extent);
  ValueId guard(ValueId value, ValueId checked);
  /// Either may be no_value.
  ValueId both(ValueId first_check, ValueId second_check);
  void store(const Operand& operand, Store store);

 private:
  ValueId add(Value value);
  ValueId intern(Value value);
  void define_new_variables();
  int operand_slot(const Operand& operand);
  bool is_contractible_product(ValueId id) const;
  bool widens_for(graph::Reducer reducer, ValueId id) const;

  Kernel kernel_;
  std::map<Value, ValueId> known_;
  std::map<std::tuple<SymInt, int, int>, int> nested_axes_;
};

}  // namespace ingot::schedule
