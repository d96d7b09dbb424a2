#include "routines/linalg/baseline.hpp"

#include "runtime_kernels/cpu_small_matrices.hpp"

namespace ingot::routines {
namespace {

/// `visit(T{})`, for the type of a solver's dtype.
auto with_solver_type(Dtype dtype, auto visit) {
  switch (dtype) {
    case float32: return visit(kernel::f32{});
    case float64: return visit(kernel::f64{});
    case complex64: return visit(kernel::c64{});
    default: return visit(kernel::c128{});
  }
}

}  // namespace

Baseline small_job_baseline(Dtype dtype) {
  return with_solver_type(dtype, []<class T>(T) { return prebuilt<kernel::solve_small<T>>(); });
}

void resubstitute_overflowed(const SolverArguments& one) {
  const SolverProblem& problem = one.problem;
  with_solver_type(one.dtype, [&]<class T>(T) {
    const kernel::Matrix<const T> triangle{reinterpret_cast<const T*>(one.given),
                                           problem.step_down(), problem.step_across()};
    for (int64_t start = 0; start < problem.rows * problem.columns; start += problem.rows) {
      kernel::resubstitute_overflowed(
          triangle, static_cast<int32_t>(problem.rows), reinterpret_cast<T*>(one.factors) + start,
          reinterpret_cast<const T*>(one.input) + start, problem.acts_as_lower());
    }
  });
}

}  // namespace ingot::routines
