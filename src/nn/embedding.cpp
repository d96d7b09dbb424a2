#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ingot/nn.hpp"
#include "ingot/views.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/positions.hpp"
#include "record/memo.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {

Array embedding(const Array& ids, const Array& table) {
  const auto compose = [](const Array& given, const Array& rows) {
    constexpr std::string_view operation = "embedding";
    if (!is_integer(given.dtype())) {
      fail<TypeError>("embedding: the ids must be integers, not {}", given.dtype());
    }
    if (rows.ndim() != 2) {
      fail<ShapeError>("embedding: the table has shape {}, and is no matrix", rows.shape());
    }
    ops::check_same_device(operation, given, rows);
    check_result_rank(operation, given.shape(), given.ndim() + 1);
    graph::Layout first_row = graph::Layout{}.broadcast_to(given.shape());
    first_row.add_axis(rows.shape(1), 1);
    check_shape(operation, first_row.shape, rows.dtype());
    const Array numbers =
        without_wrapping(ops::as_array_on(operation, given, rows.device()), rows.shape(0));
    const Array positions = ops::move_along(
        operation, ops::positions_of(first_row, rows.device()), expand_dims(numbers, -1),
        {rows.shape(0), rows.shape(1), DataError::bad_embedding_id});
    return record::gather(operation, rows, positions);
  };
  return record::memoised(compose, ids, table);
}

}  // namespace ingot::nn
