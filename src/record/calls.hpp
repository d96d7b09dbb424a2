// The primitives of primitives.hpp that do not fuse, and so record a call.
#pragma once

#include <initializer_list>

#include "graph/routine.hpp"
#include "ingot/array.hpp"

namespace ingot::record {

/// The routine's result, from the row-major elements of `inputs`, which are on one device.
/// An empty result runs nothing.
Array call(graph::Routine routine, std::initializer_list<Array> inputs, const Shape& shape,
           Dtype dtype, graph::Words parameters = {});

/// A cumulative `routine` along `axis`. `dtype` is that of `a`, or a 64-bit integer if that is an
/// integer or bool.
Array scan(graph::Routine routine, const Array& a, int axis, Dtype dtype);

/// Routine::sort or Routine::argsort along the last axis of `a`, which is real.
Array sort(graph::Routine routine, const Array& a);

/// Whether the nodes that this thread records may be approximate.
bool is_fast_math();

}  // namespace ingot::record
