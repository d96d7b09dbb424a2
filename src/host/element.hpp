// `a(i)`: a value when it is named or read, and a reference when it is assigned to at once.
//
// Which of those it will be is not known when it is made, and a loop must not pay for a copy of
// each. So it is copy-on-write: it stays *attached* to its parent's storage, and gets a snapshot
// only when it is read, or just before the parent changes or is dropped.
#pragma once

#include "record/handle.hpp"

namespace ingot::evaluation {

// Call these without the graph's Lock.

/// Gives each attached element of the storage its snapshot. Every write begins with it.
void detach_elements(graph::Storage& storage);

/// Makes the deferred handle of an element an ordinary one, over a storage of its own.
void resolve_element(Handle& handle);

/// The storage that a host read of `a` goes to: its parent's, if it is an attached element.
graph::Storage& storage_to_read(const Array& a);

/// The value of `a`, if it is an element that can be read with no storage of its own. That leaves
/// the host's logged writes where they are.
std::optional<Constant> load_if_element(const Array& a);

/// Frees the memory of dropped arrays that only their named elements keep alive. It never throws,
/// and does nothing under the graph's Lock. Call it if graph::elements_keep_memory is set.
[[gnu::cold]] void free_parents_of_elements() noexcept;

/// For a handle that is about to be deleted, of a storage that has loose ones. Needs the Lock.
void note_dropped_handle(Handle& handle);

}  // namespace ingot::evaluation
