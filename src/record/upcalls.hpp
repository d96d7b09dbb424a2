// The few points at which recording reaches into later folders, which define these names.
// Recording is lazy but for them: it bounds pending work, and sees what the host has written.
#pragma once

#include "graph/routine.hpp"
#include "graph/storage.hpp"
#include "ingot/array.hpp"

namespace ingot::evaluation {

/// Whether INGOT_EAGER is set.
bool is_eager();

/// Whether too much is pending beneath `node`, or is kept alive only by pending nodes.
/// Needs the graph's Lock.
bool is_flush_due(const graph::Node& node);

/// Evaluates enough that no flush is due for the storage of `a`.
void flush(const Array& a);

}  // namespace ingot::evaluation

namespace ingot::routines {

/// For each of the int64 positions that it reads, the index of the last that equals it. GPUs only.
extern const graph::Routine last_writers_routine;

}  // namespace ingot::routines

namespace ingot::host {

/// Gives the deferred handle of `a` its storage. That may wait for the device.
void resolve(const Array& a);

/// Makes the writes that the host has logged part of the storage's node.
void settle(graph::Storage& storage);

/// For a handle that is about to be deleted, of a storage that has loose ones. Needs the Lock.
void note_dropped_handle(detail::Handle& handle);

/// Frees the memory of dropped arrays that only their named elements keep alive. It never throws,
/// and does nothing under the graph's Lock. Call it if graph::elements_keep_memory is set.
[[gnu::cold]] void free_parents_of_elements() noexcept;

}  // namespace ingot::host
