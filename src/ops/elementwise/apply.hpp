// Recording one elementwise operation: its dtype rule, broadcasting, and the errors of both.
// `operation` names the caller in those errors.
#pragma once

#include <initializer_list>
#include <string_view>

#include "graph/operation.hpp"
#include "ingot/array.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

/// In the order that the user wrote them.
using Operands = std::initializer_list<const Array*>;

/// Throws the TypeError for operands whose dtypes `operation` does not take.
[[noreturn]] void reject_dtypes(std::string_view operation, Operands operands);

/// The dtype that the rule of `op` casts these operands to, or a TypeError.
Dtype operand_dtype(std::string_view operation, graph::Op op, Operands operands);

/// The shape that the operands broadcast to, or a ShapeError.
Shape common_shape(std::string_view operation, Operands operands);

/// record::map over the operands' common shape.
Array map(std::string_view operation, graph::Op op, std::initializer_list<record::Operand> operands,
          Dtype result);

/// `op` as its row of the table defines it.
Array apply(graph::Op op, const Array& x);
Array apply(graph::Op op, const Array& a, const Array& b);

}  // namespace ingot::ops
