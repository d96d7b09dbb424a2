// `a(i)`: a value when it is named or read, and a reference when it is assigned to at once.
//
// Which of those it will be is not known when it is made, and a loop must not pay for a copy of
// each. So it is copy-on-write: it stays *attached* to its parent's storage, and gets a snapshot
// only when it is read, or just before the parent changes or is dropped.
#pragma once

#include "record/handle.hpp"

namespace ingot::host {

// Call these without the graph's Lock.

/// What is at `offset`, at this moment, in the sequence that record::layout(a) is over. It takes
/// the axes of `single`, a layout of one element.
Array element(const Array& a, int64_t offset, const graph::Layout& single);

/// If `temporary` is from element(), has no other handle and has been in no operation, it becomes
/// the view of its place in its parent.
void turn_into_place(Array& temporary);

/// A view of all of `a` for a subscript to write through. It does not keep the elements: once no
/// other array shows them, it reads as zeros.
Array loose_view(const Array& a);

/// Gives each attached element of the storage its snapshot. Every write begins with it.
void detach_elements(graph::Storage& storage);

/// The storage that a host read of `a` goes to: its parent's, if it is an attached element.
graph::Storage& storage_to_read(const Array& a);

/// The value of `a`, if it is an element that can be read with no storage of its own. That leaves
/// the host's logged writes where they are.
std::optional<Constant> load_if_element(const Array& a);

}  // namespace ingot::host
