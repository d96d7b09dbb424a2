#include "routines/linalg/baseline.hpp"

#include "runtime_kernels/cpu_small_matrices.hpp"

namespace ingot::routines {

Baseline small_job_baseline(Dtype dtype) {
  switch (dtype) {
    case float32: return prebuilt<kernel::solve_small<kernel::f32>>();
    case float64: return prebuilt<kernel::solve_small<kernel::f64>>();
    case complex64: return prebuilt<kernel::solve_small<kernel::c64>>();
    default: return prebuilt<kernel::solve_small<kernel::c128>>();
  }
}

}  // namespace ingot::routines
