// The cheap scalar operations on every element type, which every kernel includes.
//
// Each function in `op` takes operands of the types that its row of the operation table computes
// in, and is total: it neither traps nor has undefined behaviour. Those here are free of branches,
// with `&` and `|` for `&&` and `||`, so that the CPU's loops vectorise.
#pragma once

#include "runtime_kernels/cast.hpp"
#include "runtime_kernels/comparison.hpp"
#include "runtime_kernels/complex_arithmetic.hpp"
#include "runtime_kernels/random.hpp"
#include "runtime_kernels/real_arithmetic.hpp"

// What FastMath calls: the function in `op`, unless an approximate overload here matches better.
namespace ingot::kernel::fast {

using op::divide;
using op::reciprocal;

#if INGOT_SM

INGOT_INLINE f32 reciprocal(f32 x) {
  f32 result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

INGOT_INLINE f32 divide(f32 a, f32 b) {
  f32 result;
  asm("div.approx.ftz.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}

INGOT_INLINE f16 reciprocal(f16 x) { return op::cast<f16>(reciprocal(op::native(x))); }
INGOT_INLINE bf16 reciprocal(bf16 x) { return op::cast<bf16>(reciprocal(op::native(x))); }

INGOT_INLINE bf16 divide(bf16 a, bf16 b) {
  return op::cast<bf16>(divide(op::native(a), op::native(b)));
}
INGOT_INLINE c64 divide(c64 a, f32 b) { return op::multiply(a, reciprocal(b)); }

#endif

}  // namespace ingot::kernel::fast

namespace ingot::kernel {

/// An element, which counts as a `Shown`, after `term` is added to it in the term's own type.
template <class Shown, class T, class Term>
INGOT_INLINE T added(T element, Term term) {
  const Term sum = op::add(op::cast<Term>(op::cast<Shown>(element)), term);
  return op::cast<T>(op::cast<Shown>(sum));
}

}  // namespace ingot::kernel
