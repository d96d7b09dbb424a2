#include "codegen/cuda/records.hpp"

#include <algorithm>

namespace ingot::codegen {
namespace {

/// A thread's records must fit in the space of runtime_kernels/cuda_interleave.hpp several times.
constexpr int most_record_bytes = 288;

/// How far `index` moves for a step along `axis`, or 0 if that depends on the place.
SymInt stride_along(const Kernel& kernel, const Affine& index, int axis) {
  SymInt stride = 0;
  for (const auto& [id, coefficient] : index.terms) {
    const schedule::Variable& variable = kernel.indices[id];
    if (variable.kind != schedule::Variable::Kind::axis) return 0;
    if (variable.source == axis) stride = coefficient;
  }
  return stride;
}

}  // namespace

Record leading_record(const Kernel& kernel, const schedule::GpuMapping& mapping,
                      std::span<const Store> stores) {
  if (stores.size() < 2 || kernel.reduced != 0 || mapping.is_small() || mapping.kept_order.empty())
    return {};
  const int axis = mapping.kept_order.front();
  const schedule::AxisTiling& tiling = mapping.axes[axis];
  if (tiling.threads % GpuFacts::warp != 0) return {};

  const Store& first = stores.front();
  const Dtype dtype = kernel.operands[first.operand].dtype;
  const SymInt stride = stride_along(kernel, first.index, axis);
  if (stride < 2 || stride > std::ssize(stores) ||
      stride * tiling.vector * info(dtype).bytes > most_record_bytes) {
    return {};
  }
  Record record{axis, {stores.begin(), stores.begin() + stride.specialized()}};
  std::ranges::stable_sort(record.fields, {}, [](const Store& one) { return one.index.constant; });
  for (int64_t field = 0; field < std::ssize(record.fields); ++field) {
    const Store& store = record.fields[field];
    if (!store.is_plain() || store.axes != kernel.domain() ||
        kernel.operands[store.operand].dtype != dtype ||
        store.index != record.fields.front().index + field) {
      return {};
    }
  }
  return record;
}

}  // namespace ingot::codegen
