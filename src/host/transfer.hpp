// Moves elements between the host and a storage's node, past any writes that the host has logged.
// Call these without the graph's Lock.
#pragma once

#include <optional>

#include "record/handle.hpp"

namespace ingot::host {

/// The value of every element, if the node is a number or a fill.
std::optional<Constant> constant_of(const graph::Storage& storage);

bool is_pending(const graph::Storage& storage);

/// Evaluates in one plan two nodes that fetch_bytes() would evaluate in turn.
void store_together(const graph::Storage& first, const graph::Storage& second);

/// `a` if its elements follow one another in its storage just as it shows them, else such a copy.
Array dense_form(std::string_view operation, const Array& a);

/// How much of a pending node a read evaluates.
enum class Demand : uint8_t {
  whole_node,  ///< Since further reads usually follow, unless it is vast.
  part_alone,
};

/// Copies bytes of the node to `host`. Unless it is a constant, this evaluates it and waits.
/// It gives their taint, which is settled, or null if they are healthy.
[[nodiscard]] graph::TaintRef fetch_unchecked(const graph::Storage& storage, int64_t offset,
                                              int64_t bytes, std::byte* host, Demand demand);

/// The same, but it throws their data error.
void fetch_bytes(const graph::Storage& storage, int64_t offset, int64_t bytes, std::byte* host);

/// Whether the node's elements are stored and healthy, and nothing else reads them, so that an
/// upload of `dtype` may overwrite them. A node of bools takes only bools.
bool is_overwritable(const graph::Storage& storage, Dtype dtype);

/// Writes row-major host elements to the `layout` of a storage, or of `positions` in it if there
/// are any, except where `border` says that they are outside. No two of them are one element.
/// Pending readers keep the old value.
void send_elements(graph::Storage& storage, const graph::Storage* positions,
                   const graph::Layout& layout, Dtype dtype, const std::byte* host,
                   const detail::Border* border = nullptr);

/// The largest part of `layout` that starts at row-major `index`, has at most `limit` elements and
/// is a layout itself.
graph::Layout leading_box(const graph::Layout& layout, int64_t index, int64_t limit);

}  // namespace ingot::host
