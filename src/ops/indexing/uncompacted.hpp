// `x(mask)`, and what is computed from it element by element, without waiting for the mask's count.
// It is worked out for every element, and compacted only if its shape or its elements are needed.
// A write under the same mask needs neither, nor does a sum.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "graph/operation.hpp"
#include "ingot/array.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

/// It stands for `values(mask)`. The two have one shape, and nothing writes to them.
struct Uncompacted {
  Array values;
  Array mask;
};

/// Nothing unless `a` is such an array, and is still not compacted.
std::optional<Uncompacted> uncompacted(const Array& a);

/// Whether the two are sure to hold the same elements, in the same shape.
bool are_same_mask(const Array& a, const Array& b);

/// record::map, if each operand is 0-d or is uncompacted under one mask.
std::optional<Array> map_uncompacted(std::string_view operation, graph::Op op,
                                     std::initializer_list<record::Operand> operands, Dtype result);

}  // namespace ingot::ops
