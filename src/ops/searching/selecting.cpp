// What needs only part of a sort: top_k, partition and argpartition.
#include <algorithm>
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/order.hpp"
#include "ops/searching/rows_along.hpp"
#include "record/primitives.hpp"
#include "routines/select/select.hpp"

namespace ingot {
namespace {

/// As take_along_axis on the last axis, for positions that need no check.
Array take_in_rows(const Array& rows, const Array& positions) {
  Shape column = rows.shape();
  column[rows.ndim() - 1] = 1;
  return record::gather("top_k", rows,
                        record::iota(column, rows.device()) * rows.shape(-1) + positions);
}

/// The first `k` positions of a stable sort in falling order.
Array falling_order(const Array& rows, int64_t k) {
  return argsort(rows, -1, {.descending = true})(ellipsis, slice(0, k)).copy();
}

Array positions_of_greatest(const Array& rows, int64_t k) {
  if (!routines::is_worth_selecting_greatest(rows, k)) return falling_order(rows, k);
  const Array chosen = routines::select_greatest(rows, k);
  return take_in_rows(chosen, falling_order(take_in_rows(rows, chosen), k));
}

/// `kth` in range, rising and with no repeats. As in NumPy, an empty array takes any.
std::vector<int64_t> checked_ranks(std::string_view operation, const ops::RowsAlong& along,
                                   std::vector<int64_t> kth) {
  if (along.rows().size() == 0) return {};
  const int64_t length = along.length();
  for (int64_t& rank : kth) {
    if (rank < -length || rank >= length) {
      fail<ValueError>("{}: kth {} is out of range for an axis of length {}", operation, rank,
                       length);
    }
    if (rank < 0) rank += length;
  }
  std::ranges::sort(kth);
  kth.erase(std::unique(kth.begin(), kth.end()), kth.end());
  return kth;
}

}  // namespace

TopK top_k(const Array& a, int64_t k, Axis axis) {
  constexpr std::string_view operation = "top_k";
  check_shape(operation, a.shape(), int64);
  const ops::RowsAlong along(operation, a, axis);
  if (k < 0 || k > along.length()) {
    fail<ValueError>("{}: k must be from 0 to the axis's length of {}, not {}", operation,
                     along.length(), k);
  }
  // Every step reads this one node, so a lazy or strided array is computed once.
  const Array rows = along.rows().copy();
  const Array positions = positions_of_greatest(rows, k);
  return {along.restore(take_in_rows(rows, positions)), along.restore(positions)};
}

Array partition(const Array& a, int64_t kth, Axis axis) {
  return partition(a, std::vector{kth}, axis);
}

Array partition(const Array& a, const std::vector<int64_t>& kth, Axis axis) {
  const ops::RowsAlong along("partition", a, axis);
  const std::vector<int64_t> ranks = checked_ranks("partition", along, kth);
  if (ranks.empty() || is_complex(a.dtype())) return sort(a, axis);
  return along.restore(routines::partition_rows(along.rows(), ranks));
}

Array argpartition(const Array& a, int64_t kth, Axis axis) {
  return argpartition(a, std::vector{kth}, axis);
}

Array argpartition(const Array& a, const std::vector<int64_t>& kth, Axis axis) {
  check_shape("argpartition", a.shape(), int64);
  // As argsort does, NumPy's takes a 0-d array as one element.
  const ops::RowsAlong along("argpartition", a.ndim() == 0 ? a.reshape({1}) : a, axis);
  const std::vector<int64_t> ranks = checked_ranks("argpartition", along, kth);
  if (ranks.empty() || is_complex(a.dtype())) return argsort(a, axis);
  return along.restore(routines::argpartition_rows(along.rows(), ranks));
}

}  // namespace ingot
