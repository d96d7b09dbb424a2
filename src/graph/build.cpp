#include "graph/build.hpp"

namespace ingot::graph {
namespace {

template <class Code, class... Inputs>
NodeRef make(Kind kind, Code code, Dtype dtype, int64_t size, const Inputs&... inputs) {
  return make_node(kind, static_cast<uint8_t>(code), dtype, size, *inputs...);
}

bool is_fully_aligned(const Node& buffer) {
  return reinterpret_cast<uintptr_t>(buffer.allocation->address()) % info(complex128).bytes == 0;
}

/// A routine reads an external buffer in place if that is as aligned as Ingot's own.
NodeRef as_call_input(const NodeRef& input) {
  if (input->is_external) return is_fully_aligned(*input) ? input : make_copy(input);
  if (input->kind != Kind::view) return input;
  Node& source = *input->input(0);
  const bool is_copy = source.is_external && source.size == input->size &&
                       unpack_layout(input->parameters.words()).is_contiguous();
  return is_copy && is_fully_aligned(source) ? NodeRef(&source) : input;
}

/// A write has the dtype of its values, so it would drop the bytes after the last whole item.
NodeRef padded_to_whole_items(NodeRef old, Dtype dtype) {
  const int64_t bytes = old->bytes();
  if (bytes % info(dtype).bytes == 0 || old->is_external) return old;
  const int64_t widest = info(complex128).bytes;
  return make_extend(make_bitcast(std::move(old), uint8), Boundary::clamp,
                     {1, bytes, (bytes / widest + 1) * widest, 0});
}

NodeRef scatter_as(Dtype dtype, NodeRef old, NodeRef value, NodeRef positions, Combine combine) {
  if (positions->size == 0) return old;
  old = padded_to_whole_items(std::move(old), dtype);
  const int64_t size = size_as(*old, dtype);
  return make_node(Kind::scatter, static_cast<uint8_t>(combine), dtype, size,
                   std::array{std::move(old), std::move(value), std::move(positions)});
}

}  // namespace

bool is_aligned_for(const Node& node, Dtype dtype) {
  return !node.is_external || info(dtype).bytes <= info(node.dtype).bytes || is_fully_aligned(node);
}

NodeRef make_buffer(std::unique_ptr<Allocation> allocation, Dtype dtype, int64_t size) {
  NodeRef node = make_empty(dtype, size);
  give_result(*node, std::move(allocation));
  return node;
}

NodeRef make_empty(Dtype dtype, int64_t size) { return make_node(Kind::empty, 0, dtype, size); }

NodeRef make_scalar(const Constant& value) {
  NodeRef node = make_node(Kind::scalar, 0, value.dtype, 1);
  node->constant = value;
  return node;
}

NodeRef make_iota(int64_t size) {
  return size == 0 ? make_empty(int64, 0) : make_node(Kind::iota, 0, int64, size);
}

NodeRef make_map(Op op, Dtype dtype, int64_t size, std::span<const NodeRef> inputs) {
  if (size == 0) return make_empty(dtype, 0);
  return make_node(Kind::map, static_cast<uint8_t>(op), dtype, size, inputs);
}

NodeRef make_cast(const NodeRef& source, Dtype dtype) {
  if (source->dtype == dtype) return source;
  if (source->kind == Kind::scalar) return make_scalar(source->constant.cast(dtype));
  if (source->size == 0) return make_empty(dtype, 0);
  return make(Kind::map, Op::cast, dtype, source->size, source);
}

NodeRef make_view(const NodeRef& source, const Layout& layout) {
  const int64_t size = element_count(layout.shape);
  if (size == source->size && layout.is_contiguous()) return source;
  if (size == 0) return make_empty(source->dtype, 0);
  const Dtype dtype = source->dtype;
  NodeRef node = make(Kind::view, 0, dtype, size, source);
  pack(layout, node->parameters);
  return node;
}

NodeRef make_copy(const NodeRef& source) {
  const Dtype dtype = source->dtype;
  const int64_t size = source->size;
  if (size == 0) return make_empty(dtype, 0);
  NodeRef node = make(Kind::view, 0, dtype, size, source);
  pack(Layout::row_major({size}), node->parameters);
  return node;
}

NodeRef make_stand_in(const NodeRef& source, StandIn kind) {
  // An external buffer changes, and a routine would read it in place of its stand-in.
  NodeRef original = source->is_external ? make_copy(source) : source;
  NodeRef node = make_copy(original);
  if (node->size == 0) return node;
  node->code = static_cast<uint8_t>(kind);
  node->original = original->original ? original->original : std::move(original);
  return node;
}

NodeRef make_fill(const NodeRef& element, int64_t size) {
  return make_view(element, {0, {size}, {0}});
}

NodeRef make_extend(const NodeRef& source, Boundary boundary, const Extension& extension) {
  const Dtype dtype = source->dtype;
  const int64_t size = source->size / extension.source_extent * extension.extent;
  if (size == 0) return make_empty(dtype, 0);
  NodeRef node = make(Kind::extend, boundary, dtype, size, source);
  pack(extension, node->parameters);
  return node;
}

NodeRef make_join(std::span<const NodeRef> parts, std::span<const int64_t> extents, int64_t inner) {
  int64_t size = 0;
  for (const NodeRef& part : parts) size += part->size;
  NodeRef node = make_node(Kind::join, 0, parts.front()->dtype, size, parts);
  node->parameters.push_back(inner);
  for (const int64_t extent : extents) node->parameters.push_back(extent);
  return node;
}

NodeRef make_bitcast(NodeRef source, Dtype dtype) {
  if (source->dtype == dtype) return source;
  const int64_t size = size_as(*source, dtype);
  if (size == 0) return make_empty(dtype, 0);
  if (!is_aligned_for(*source, dtype)) source = make_copy(source);
  return make(Kind::bitcast, 0, dtype, size, source);
}

NodeRef make_offset(const NodeRef& positions, const NodeRef& indices, const IndexedAxis& axis) {
  const int64_t size = positions->size;
  if (size == 0) return positions;
  NodeRef node = make(Kind::offset, 0, int64, size, positions, indices);
  pack(axis, node->parameters);
  return node;
}

NodeRef make_gather(const NodeRef& source, const NodeRef& positions, Gather purpose) {
  const Dtype dtype = source->dtype;
  const int64_t size = positions->size;
  if (size == 0) return make_empty(dtype, 0);
  return make(Kind::gather, purpose, dtype, size, source, positions);
}

NodeRef make_reduce(Reducer reducer, const NodeRef& source, const ReducedShape& shape) {
  const Dtype dtype = result_dtype(reducer, source->dtype);
  if (source->size == 0) return make_empty(dtype, 0);
  NodeRef node = make(Kind::reduce, reducer, dtype, shape.rows(), source);
  pack(shape, node->parameters);
  return node;
}

NodeRef make_call(const Invocation& invocation, Dtype dtype, int64_t size,
                  std::span<const NodeRef> inputs) {
  std::array<NodeRef, most_inputs> aligned;
  std::ranges::transform(inputs, aligned.begin(), as_call_input);
  NodeRef node = make_node(Kind::call, invocation.routine->code(), dtype, size,
                           std::span(aligned).first(inputs.size()));
  pack(invocation, node->parameters);
  return node;
}

NodeRef make_update(NodeRef old, NodeRef value, const Layout& layout) {
  const Dtype dtype = access_dtype(*old, value->dtype);
  const int64_t written = element_count(layout.shape);
  if (written == 0) return old;
  value = make_cast(value, dtype);
  old = padded_to_whole_items(std::move(old), dtype);
  const int64_t size = size_as(*old, dtype);
  if (written * info(dtype).bytes == old->bytes() && !old->is_external) {
    if (layout.is_contiguous()) {
      if (value->is_external) value = make_copy(value);
      value = value->size == size ? std::move(value) : make_fill(value, size);
      value->was_assigned = true;
      return value;
    }
    old = make_empty(dtype, size);
  }
  NodeRef node = make(Kind::update, 0, dtype, size, old, value);
  pack(layout, node->parameters);
  return node;
}

NodeRef make_scatter(NodeRef old, const NodeRef& value, NodeRef positions, Combine combine) {
  const Dtype dtype = access_dtype(*old, value->dtype);
  return scatter_as(dtype, std::move(old), make_cast(value, dtype), std::move(positions), combine);
}

NodeRef make_accumulation(NodeRef old, Dtype dtype, NodeRef terms, NodeRef positions) {
  const Dtype accessed = access_dtype(*old, dtype);
  return scatter_as(accessed, std::move(old), std::move(terms), std::move(positions),
                    accessed == dtype ? Combine::add : Combine::add_as_bool);
}

}  // namespace ingot::graph
