// Applying an operation to masked arrays. The result is masked where an operand is, and outside the
// operation's domain, which is that of numpy.ma. `function` computes `op` on plain arrays.
#pragma once

#include "graph/operation.hpp"
#include "ingot/ma_array.hpp"

namespace ingot::ma {

using UnaryFunction = Array (*)(const Array&);
using BinaryFunction = Array (*)(const Array&, const Array&);
using TernaryFunction = Array (*)(const Array&, const Array&, const Array&);

MaskedArray in_domain(graph::Op op, UnaryFunction function, const MaskedArray& x);
MaskedArray in_domain(graph::Op op, BinaryFunction function, const MaskedArray& a,
                      const MaskedArray& b);
MaskedArray in_domain(graph::Op op, TernaryFunction function, const MaskedArray& a,
                      const MaskedArray& b, const MaskedArray& c);

}  // namespace ingot::ma
