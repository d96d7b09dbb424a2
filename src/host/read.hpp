// Bringing an array's elements to the host in bulk.
#pragma once

#include "graph/layout.hpp"
#include "ingot/array.hpp"

namespace ingot::host {

/// Evaluates `a`, waits, and writes its elements to `host` in row-major order, converted to `as`.
/// It throws their data error, if they have one.
void read_elements(const Array& a, void* host, Dtype as);

/// The same for the elements that `layout`, in place of the array's own, shows.
void read_elements(const Array& a, const graph::Layout& layout, void* host, Dtype as);

}  // namespace ingot::host
