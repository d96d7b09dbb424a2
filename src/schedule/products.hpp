// Rewrites that let a matrix product read its operands where they lie, and finish its result.
#pragma once

#include <optional>

#include "core/target.hpp"
#include "graph/program.hpp"

namespace ingot::schedule {

/// Gives each product the strides of the views that it reads, so that they are not copied. Where
/// rounding may be skipped, the scaling, sum, bias or ReLU that follows a product becomes that
/// product with an epilogue.
void widen_products(graph::Program& program, const Target& target);

/// If `id` is a product that adds to a matrix in place, that matrix.
std::optional<graph::InstructionId> accumulator_of(const graph::Program& program,
                                                   graph::InstructionId id);

}  // namespace ingot::schedule
