// Storages whose memory other code uses too. Their node is always the same external buffer, so a
// write first frees it from pending readers, and then runs at once. Call these without the graph's
// Lock.
#pragma once

#include <functional>
#include <string_view>

#include "record/handle.hpp"

namespace ingot::host {

/// An array over memory that is not Ingot's. `layout` counts from `first`, and stays within the
/// address space. `release` is taken only if this succeeds.
Array adopt_memory(std::byte* first, const graph::Layout& layout, Dtype dtype, Device device,
                   bool is_read_only, std::function<void()>& release);

/// For a storage whose node is a buffer that no other has. Needs the graph's Lock.
void make_external(graph::Storage& storage);

/// Shares the memory of `a`, evaluates all that reads it, waits, and gives the address of its first
/// element, or null if it has none.
std::byte* share(std::string_view operation, const Array& a);

/// Evaluates what reads a shared storage, or gives it a copy, as a write to it would first do.
void release_readers(graph::Storage& storage);

/// Makes the node that the storage would hold after a write. It is called under the graph's Lock.
using WriteBuilder = std::function<graph::NodeRef()>;

/// Submits the write of elements of `dtype` to a shared storage. If a data error spoils them it
/// throws, and writes nothing.
void write_shared(graph::Storage& storage, Dtype dtype, const WriteBuilder& build);

/// Submits the write of one element, at a byte `offset`, to a shared storage.
void store_shared(graph::Storage& storage, int64_t offset, const Constant& value);

}  // namespace ingot::host
