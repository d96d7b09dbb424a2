// Sharded arrays that each rank makes for itself.
#include <unordered_map>
#include <vector>

#include "core/shape.hpp"
#include "dist/shards.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "record/handle.hpp"

namespace ingot::dist {
namespace {

using graph::Node;
using graph::NodeRef;

/// The `part` of a node, with the elementwise work beneath it redone on parts of its sources. A
/// mere view would leave the scheduler free to store any of that work whole. Needs the graph's
/// Lock.
NodeRef part_of_node(Node& root, const graph::Layout& part) {
  const int64_t size = element_count(part.shape);
  std::unordered_map<Node*, NodeRef> parts;
  std::vector<Node*> pending{&root};
  while (!pending.empty()) {
    Node* node = pending.back();
    if (node->size == 1 && root.size > 1) {
      parts.try_emplace(node, node);  // A map's inputs may be single elements.
    } else if (node->kind != graph::Kind::map || size == 0) {
      parts.try_emplace(node, graph::make_view(NodeRef(node), part));
    } else if (!parts.contains(node)) {
      std::vector<NodeRef> inputs;
      for (int index = 0; index < node->input_count; ++index) {
        const auto found = parts.find(node->input(index));
        found != parts.end() ? inputs.push_back(found->second)
                             : pending.push_back(node->input(index));
      }
      if (pending.back() != node) continue;
      NodeRef map = graph::make_node(node->kind, node->code, node->dtype, size, inputs);
      map->is_fast_math = node->is_fast_math;
      for (const int64_t word : node->parameters.words()) map->parameters.push_back(word);
      parts.emplace(node, std::move(map));
    }
    pending.pop_back();
  }
  return parts.at(&root);
}

ShardedArray shard_as(std::string_view operation, const Array& a, int axis) {
  const Split split = even_split(operation, a.shape(), axis);
  const Array whole = a.copy();
  if (job().is_alone()) return make_sharded(whole.to(job().device()), a.shape(), split);
  const Array view = rows(whole, split.axis, split.block());
  const record::Handle& handle = record::handle_of(view);
  Array block;
  {
    const graph::Lock lock;
    block = record::make_array(part_of_node(*handle.storage->node, handle.layout), view.shape(),
                               handle.device);
  }
  return make_sharded(block.to(job().device()), a.shape(), split);
}

/// `make` gives a pending array on the default device.
ShardedArray shard_made(std::string_view operation, int axis, const std::function<Array()>& make) {
  const DeviceScope scope(job().device());
  return shard_as(operation, make(), axis);
}

ShardedArray block_made(std::string_view operation, Array (*make)(const Shape&, Dtype),
                        const Shape& shape, Dtype dtype, int axis) {
  check_shape(operation, shape, dtype);
  const Split split = even_split(operation, shape, axis);
  const DeviceScope scope(job().device());
  return make_sharded(make(split.block_shape(shape), dtype), shape, split);
}

}  // namespace

ShardedArray shard(const Array& a, int axis) { return shard_as("dist::shard", a, axis); }

ShardedArray zeros(const Shape& shape, Dtype dtype, int axis) {
  return block_made("zeros", ingot::zeros, shape, dtype, axis);
}

ShardedArray ones(const Shape& shape, Dtype dtype, int axis) {
  return block_made("ones", ingot::ones, shape, dtype, axis);
}

ShardedArray empty(const Shape& shape, Dtype dtype, int axis) {
  return block_made("empty", ingot::empty, shape, dtype, axis);
}

ShardedArray full(const Shape& shape, const Array& value, std::optional<Dtype> dtype, int axis) {
  return shard_made("full", axis, [&] {
    return dtype ? ingot::full(shape, value, *dtype) : ingot::full(shape, value);
  });
}

ShardedArray arange(Number stop, std::optional<Dtype> dtype) {
  return dist::arange(0, stop, 1, dtype);
}

ShardedArray arange(Number start, Number stop, std::optional<Dtype> dtype) {
  return dist::arange(start, stop, 1, dtype);
}

ShardedArray arange(Number start, Number stop, Number step, std::optional<Dtype> dtype) {
  return shard_made("arange", 0, [&] { return ingot::arange(start, stop, step, dtype); });
}

ShardedArray linspace(double start, double stop, int64_t count, Dtype dtype) {
  return shard_made("linspace", 0, [&] { return ingot::linspace(start, stop, count, dtype); });
}

// The axis is checked before the draw, so that an error takes nothing from the stream.

ShardedArray random::uniform(const Shape& shape, Dtype dtype, int axis) {
  constexpr std::string_view operation = "random::uniform";
  return shard_made(operation, normalize_axis(operation, axis, shape),
                    [&] { return ingot::random::uniform(shape, dtype); });
}

ShardedArray random::normal(const Shape& shape, Dtype dtype, int axis) {
  constexpr std::string_view operation = "random::normal";
  return shard_made(operation, normalize_axis(operation, axis, shape),
                    [&] { return ingot::random::normal(shape, dtype); });
}

ShardedArray random::integers(int64_t low, int64_t high, const Shape& shape, Dtype dtype,
                              int axis) {
  constexpr std::string_view operation = "random::integers";
  return shard_made(operation, normalize_axis(operation, axis, shape),
                    [&] { return ingot::random::integers(low, high, shape, dtype); });
}

}  // namespace ingot::dist
