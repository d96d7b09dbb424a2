// The kernel IR: what is computed at each point of a domain, with no loops or threads yet.
// Each value says which axes it varies along, and that alone decides where code generation puts it.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/data_error.hpp"
#include "graph/program.hpp"
#include "schedule/index.hpp"

namespace ingot::schedule {

using graph::InstructionId;
using ValueId = int;
inline constexpr ValueId no_value = -1;

/// A reduction of at most this many elements is short, and may nest inside any expression. There
/// one thread sums it in index order, so it gives the same bits wherever it is recomputed.
inline constexpr int64_t longest_short_row = 32;

/// Sums are merged after this many steps, which keeps their error near that of pairwise summation.
inline constexpr int batch_steps = 64;

/// Each block whose rows are split needs a counter, and a back end has this many.
inline constexpr int64_t most_split_blocks = 4096;

/// What a check asks of an integer.
enum class Test : uint8_t {
  is_nonzero,
  is_nonnegative,
  is_index,     ///< In [-extent, extent).
  is_position,  ///< In [0, extent).
};

/// A value's inputs, with no_value after the last.
struct Inputs : std::array<ValueId, graph::most_inputs> {
  Inputs(std::initializer_list<ValueId> first = {}) : array() {
    std::fill(std::copy(first.begin(), first.end(), begin()), end(), no_value);
  }
};

struct Value {
  enum class Kind : uint8_t {
    load,      ///< operands[slot] at `index`
    scalar,    ///< scalars[slot]
    index,     ///< `index` as an int64
    variable,  ///< The derived index variable `slot`.
    apply,     ///< The Op `code` of the inputs.
    reduce,    ///< The Reducer `code` of inputs[0] along `over`. inputs[1] is the position for an
               ///< arg-reduction, and a second factor for a sum of products. A narrow
               ///< integer input may come uncast.
    check,     ///< Whether inputs[0] passes the Test `code`. If not, `error` goes to its `flag`.
    position,  ///< inputs[0] as an index in [0, extent), or 0 if the check inputs[1] failed.
    guard,     ///< inputs[0]; an int64 is -1 instead if the check inputs[1] failed.
  };

  Kind kind;
  Dtype dtype;
  uint8_t code = 0;
  bool is_fast_math = false;
  Inputs inputs = {};
  /// Of a user's operation or reducer, its UserFunctionId.
  int slot = -1;
  Affine index;
  SymInt extent = 0;
  /// Of a check, or of a user's function that divides.
  DataError error = DataError::none;
  int flag = -1;
  AxisSet over = 0;
  /// Those that it varies along.
  AxisSet axes = 0;

  graph::Op op() const { return static_cast<graph::Op>(code); }
  graph::Reducer reducer() const { return static_cast<graph::Reducer>(code); }
  /// Of a reduction, the property of its reducer; else false.
  bool reduces_with(bool graph::ReducerInfo::*property) const {
    return kind == Kind::reduce && info(reducer()).*property;
  }
  /// Whether it is a reduction with two results, as the parts of a complex number.
  bool is_pair() const {
    return kind == Kind::reduce && info(reducer()).result == graph::ReducerInfo::Result::pair;
  }
  /// Whether the order of a reduction changes its rounding, so that a long run of it needs batches.
  bool rounds() const { return graph::depends_on_order(reducer(), dtype); }
  bool is_user() const {
    return (kind == Kind::apply && op() == graph::Op::user) ||
           (kind == Kind::reduce && reducer() == graph::Reducer::user);
  }
  auto operator<=>(const Value&) const = default;
};

/// An instruction's buffer, seen as elements of `dtype`.
struct Operand {
  InstructionId instruction;
  Dtype dtype;
  SymInt size;
  int alignment;
  bool is_written;
};

struct ScalarOperand {
  InstructionId instruction;
  Dtype dtype;
};

struct Store {
  int operand;
  Affine index;
  ValueId value;
  /// It happens once for each point of these axes: the whole domain, the kept axes or the reduced.
  AxisSet axes;
  graph::Combine combine = graph::Combine::assign;
  /// It is skipped where this check failed.
  ValueId condition = no_value;

  bool is_plain() const { return combine == graph::Combine::assign && condition == no_value; }
  bool adds() const {
    return combine == graph::Combine::add || combine == graph::Combine::add_as_bool;
  }
};

struct Kernel {
  /// The domain's axes, outermost first, then the axes of nested short reductions.
  std::vector<SymInt> extents;
  int domain_rank = 0;
  /// Of the domain. A row is all the points that share their kept coordinates.
  AxisSet reduced = 0;
  /// Something is computed along a row from that row's own reduction, as in softmax.
  bool has_later_pass = false;
  /// Its rows are short, and other kernels may sum them too, so all must go in index order.
  bool sums_in_order = false;
  /// The row-major numbers of a point in the domain, of its row, and of its column.
  Affine point_index;
  Affine row_index;
  Affine column_index;

  IndexAlgebra indices;
  /// For each index variable, the value that defines it; none for an axis.
  std::vector<ValueId> definitions;
  /// Each comes after the values it uses.
  std::vector<Value> values;
  std::vector<Store> stores;
  std::vector<Operand> operands;
  std::vector<ScalarOperand> scalars;
  /// Each value that has an error, with an instruction that it was made for.
  std::vector<std::pair<InstructionId, ValueId>> raising_checks;

  int axis_count() const { return static_cast<int>(extents.size()); }
  ValueId value_count() const { return static_cast<ValueId>(values.size()); }
  AxisSet domain() const { return only(domain_rank) - 1; }
  AxisSet kept() const { return domain() & ~reduced; }
  AxisSet nested() const { return (only(axis_count()) - 1) & ~domain(); }
  SymInt points(AxisSet axes) const;
  /// Those of the domain, times those of the longest nested reduction.
  SymInt most_points() const;
  /// Each access reaches an element for every point that it varies over, up to all of its buffer.
  SymInt bytes_moved() const;
  bool has_short_rows() const { return points(reduced) <= longest_short_row; }
  /// Whether `value` reduces along the kept axes, and so has a result for each column.
  bool is_down_columns(const Value& value) const { return (value.over & kept()) != 0; }
  bool has_column_results() const;
  /// How many error flags its checks write to.
  int flag_count() const;

  /// The values that `value` or `store` uses directly, through its index too.
  std::vector<ValueId> uses(const Value& value) const;
  std::vector<ValueId> uses(const Store& store) const;

  /// The users' functions that it calls, each once.
  std::vector<int32_t> user_functions() const;

  /// Whether some index may not fit in 32 bits.
  bool needs_wide_indices() const;

  /// Whether `value` is the Philox block of an index, which neighbouring points then share.
  bool is_common_philox_block(const Value& value) const;

  std::string text() const;
  /// Throws std::logic_error if the kernel is malformed.
  void verify() const;
};

/// Of the operation or the reducer of a value that has one.
std::string_view operation_name(const Value& value);

/// The members of `set`, in rising order.
std::vector<int> axes_of(AxisSet set);

}  // namespace ingot::schedule
