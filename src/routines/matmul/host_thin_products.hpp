// The CPU's long products with a small result, such as x.T @ x. A BLAS first packs both factors,
// which takes it longer than to multiply them. These loops read them where they lie.
#pragma once

#include "routines/matmul/matmul.hpp"

namespace ingot::routines {

/// Multiplies the product at `index` of a batch on this thread. Returns false, having written
/// nothing, if a BLAS is faster. The loops need AVX2, real numbers and a `b` with dense rows.
bool try_to_multiply_thin(const GemmArguments& arguments, int64_t index);

}  // namespace ingot::routines
