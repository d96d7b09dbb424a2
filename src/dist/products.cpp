// Matrix products of sharded arrays.
#include <algorithm>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "dist/accumulators.hpp"
#include "dist/alignment.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

/// The part that an axis plays in a product: one of these, or a batch axis counted from the end.
using Role = int;
constexpr Role row_role = 0;
constexpr Role column_role = 1;
constexpr Role summed_role = 2;

/// An array's axes by their roles: its batch axes, then `last`.
std::vector<Role> roles_after_batch(int batch, std::vector<Role> last) {
  for (Role role = -1; role >= -batch; --role) last.insert(last.begin(), role);
  return last;
}

/// Negative if no axis has the role.
int axis_with(const std::vector<Role>& roles, Role role) {
  const auto found = std::find(roles.begin(), roles.end(), role);
  return found == roles.end() ? -1 : static_cast<int>(found - roles.begin());
}

struct ProductAxes {
  ProductAxes(std::string_view operation, const Shape& a, const Shape& b) {
    if (rank(a) == 0 || rank(b) == 0) {
      fail<ShapeError>("{}: shapes {} and {} must have a dimension each", operation, a, b);
    }
    const int64_t depth = b[rank(b) == 1 ? -1 : -2];
    if (a[-1] != depth) {
      fail<ShapeError>("{}: shapes {} and {} do not fit: the summed axes have {} and {} elements",
                       operation, a, b, a[-1], depth);
    }
    const auto batch_of = [](const Shape& whole) {
      return Shape(std::span(whole.begin(), std::max(rank(whole) - 2, 0)));
    };
    shape = broadcast_shapes(operation, batch_of(a), batch_of(b));
    result = roles_after_batch(rank(shape), {});
    if (rank(a) > 1) {
      left = roles_after_batch(rank(a) - 2, {row_role, summed_role});
      result.push_back(row_role);
      shape.push_back(a[-2]);
    }
    if (rank(b) > 1) {
      right = roles_after_batch(rank(b) - 2, {summed_role, column_role});
      result.push_back(column_role);
      shape.push_back(b[-1]);
    }
  }

  std::vector<Role> left{summed_role};
  std::vector<Role> right{summed_role};
  std::vector<Role> result;
  Shape shape;
};

/// Adds up the ranks' products. Those of 16-bit floats stay in float32 until then.
Array summed_product(const Array& a, const Array& b, const Shape& shape,
                     const dist::Partition& partition) {
  if (dist::job().is_alone() || partition.extent() == 0) return matmul(a, b);
  const Dtype dtype = result_type(a.dtype(), b.dtype());
  const Array own =
      is_half(dtype) ? record::uninitialized(shape, float32, a.device()) : matmul(a, b);
  if (is_half(dtype)) gemm(a, b, own);
  const auto add = [&](const std::vector<Array>& all) {
    return sum(all[0], 0, {.dtype = own.dtype()});
  };
  return dist::merge_accumulators(partition, {own}, add).astype(dtype);
}

}  // namespace

ShardedArray detail::sharded_matmul(const char* operation, const ShardedArray& a,
                                    const ShardedArray& b) {
  const ProductAxes axes(operation, a.shape(), b.shape());
  const std::optional<dist::Split>& of_a = dist::shards_of(a).split;
  const std::optional<dist::Split>& of_b = dist::shards_of(b).split;
  if (!of_a && !of_b) return ShardedArray(matmul(a.local(), b.local()));
  check_shape(operation, axes.shape, result_type(a.dtype(), b.dtype()));

  const Role role = of_a ? axes.left[of_a->axis] : axes.right[of_b->axis];
  if (of_b && axes.right[of_b->axis] != role) {
    dist::refuse_splits(operation, a.shape(), of_a->axis, b.shape(), of_b->axis);
  }
  const int kept = axis_with(axes.result, role);
  for (const ShardedArray& operand : {a, b}) {
    if (operand.axis() && kept >= 0)
      dist::check_not_broadcast(operation, operand, axes.shape[kept]);
  }
  const dist::Partition partition =
      (of_a ? of_a : of_b)->partition.meeting((of_b ? of_b : of_a)->partition);
  const Array left = dist::part_along(a, axis_with(axes.left, role), partition);
  const Array right = dist::part_along(b, axis_with(axes.right, role), partition);
  if (kept < 0) return ShardedArray(summed_product(left, right, axes.shape, partition));
  return dist::make_sharded(matmul(left, right), axes.shape, dist::Split{kept, partition});
}

ShardedArray detail::sharded_dot(const ShardedArray& a, const ShardedArray& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return a * b;
  if (b.ndim() > 2) {
    fail<ValueError>("dot: shapes {} and {} are not supported for a ShardedArray; use matmul",
                     a.shape(), b.shape());
  }
  return sharded_matmul("dot", a, b);
}

}  // namespace ingot
