// The calls that move whole arrays between ranks.
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "dist/exchange.hpp"
#include "record/primitives.hpp"

namespace ingot::dist {
namespace {

/// A row-major copy. Unless the rank is alone it is stored at once, so that it neither keeps what
/// it came from alive nor is read across memory ever after.
Array settled(const Array& block) { return job().is_alone() ? block.copy() : block.copy().eval(); }

}  // namespace

ShardedArray scatter(const Array& a, int axis) {
  struct Description {
    Shape shape;
    Dtype dtype;
    bool is_on_cpu;
  } whole{a.shape(), a.dtype(), a.device().is_cpu()};
  job().ranks().broadcast(whole);
  const Split split = even_split("dist::scatter", whole.shape, axis);

  // An array on the CPU may be too large for one GPU, so only its blocks go there.
  const Device carrier = whole.is_on_cpu ? Device::cpu() : device();
  const Split on_root{split.axis, Partition::on_rank(whole.shape[split.axis], 0)};
  const Array held =
      rank() == 0 ? a.to(carrier)
                  : record::uninitialized(on_root.block_shape(whole.shape), whole.dtype, carrier);
  const Array block = fetch({held, whole.shape, on_root}, split.partition);
  return make_sharded(settled(block.to(device())), whole.shape, split);
}

Array gather(const ShardedArray& a) {
  return (a.axis() ? fetch_whole(shards_of(a)).reshape(a.shape()) : a.local()).copy();
}

Array gather(const ShardedArray& a, int root) {
  if (root < 0 || root >= size()) {
    fail<ValueError>("dist::gather: there is no rank {} among {}", root, size());
  }
  const Shards& shards = shards_of(a);
  const Array whole =
      shards.split ? fetch(shards, Partition::on_rank(shards.split->partition.extent(), root))
                   : shards.local;
  return rank() == root ? whole.reshape(a.shape()).copy()
                        : record::uninitialized({0}, a.dtype(), a.device());
}

ShardedArray reshard(const ShardedArray& a, int axis) {
  const Split split = even_split("dist::reshard", a.shape(), axis);
  if (!a.axis()) return shard(a.local(), axis);
  const Shards& shards = shards_of(a);
  if (split.axis == a.axis())
    return make_sharded(fetch(shards, split.partition).copy(), a.shape(), split);
  return make_sharded(settled(fetch_across(shards, split)), a.shape(), split);
}

}  // namespace ingot::dist
