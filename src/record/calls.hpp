// The primitive that does not fuse: a call of a routine.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "graph/routine.hpp"
#include "ingot/array.hpp"

namespace ingot::record {

/// The routine's result, from the row-major elements of `inputs`, which are on one device.
/// An empty result runs nothing.
Array call(const graph::Routine& routine, std::initializer_list<Array> inputs, const Shape& shape,
           Dtype dtype, graph::Words parameters = {});

struct ResultType {
  Shape shape;
  Dtype dtype;
};

/// The same with several results, each aligned to 16 bytes. The call runs once, into one buffer.
/// A result that is to be stored is copied out of that, and one that feeds a kernel is not.
std::vector<Array> call(const graph::Routine& routine, std::initializer_list<Array> inputs,
                        const std::vector<ResultType>& results, graph::Words parameters = {});

/// Whether a routine can read `a` where it lies, and that stores little more than a copy would.
bool can_be_read_in_place(const Array& a);

/// The same as call(), for inputs of which that is true. The routine gets the whole sequence that
/// each views, so the invocation must tell it their layouts. Any derivative is the caller's to
/// attach.
Array call_in_place(const graph::Invocation& invocation, std::span<const Array> inputs,
                    const Shape& shape, Dtype dtype);

/// Whether the nodes that this thread records may be approximate.
bool is_fast_math();

}  // namespace ingot::record
