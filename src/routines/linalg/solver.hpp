// Factorisations of batches of matrices: by cuSOLVER on a GPU, and by LAPACK on the CPU.
#pragma once

#include <algorithm>
#include <climits>

#include "routines/routine.hpp"

namespace ingot::routines {

/// Both libraries count a matrix's elements in an int.
inline constexpr int64_t most_solver_elements = INT_MAX;
/// LAPACK so counts its workspace too, which for singular vectors or eigenvectors is several times
/// the square of the shorter side.
inline constexpr int64_t longest_lapack_spectrum = 20000;
/// cuSOLVER's batched SVD takes no longer side.
inline constexpr int64_t longest_jacobi_side = 32;

/// One job for each matrix of a batch. All matrices are column-major, and none is empty.
struct SolverProblem {
  /// Each is named after LAPACK's routine, and says what it leaves in the members of Solution.
  enum class Job : uint8_t {
    getrf,   ///< `factors`: L under U. `values`: the pivots. `left`: where each row came from.
    trsm,    ///< `factors`: the solution, for right sides in the input and a triangle as `given`.
    potrf,   ///< `factors`: the Cholesky factor of the lower triangle, in that triangle.
    geqrf,   ///< `factors`: Householder vectors under R. `values`: their scales.
    orgqr,   ///< `factors`: Q, from those vectors, with their `count` scales as `given`.
    syevd,   ///< `factors` and `values`: eigenvectors and eigenvalues, by the lower triangle.
    gesvd,   ///< `left`, `values` and `right`: `count` columns of U, S and V's adjoint. Not wide.
    gesvdj,  ///< The same by Jacobi's method, on a GPU, but with all of U, and with V itself.
    geev,    ///< `values` and `right`. A real matrix's are real parts, then imaginary ones.
  };

  Job job;
  int64_t batch = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t count = 0;
  bool has_vectors = false;
  // Of a triangle, as it is stored.
  bool is_lower = false;
  bool is_transposed = false;
  bool has_unit_diagonal = false;

  // Of that triangle, as it multiplies the solution.
  bool acts_as_lower() const { return is_lower != is_transposed; }
  int32_t step_down() const { return is_transposed ? static_cast<int32_t>(rows) : 1; }
  int32_t step_across() const { return is_transposed ? 1 : static_cast<int32_t>(rows); }

  /// OpenBLAS's zgemv reads one column past the end of a matrix, so this many elements follow each
  /// buffer that it gets.
  int64_t margin() const { return std::max(rows, columns) + 1; }

  static void for_each_field(auto& self, auto visit) {
    visit(self.job), visit(self.batch), visit(self.rows), visit(self.columns), visit(self.count);
    visit(self.has_vectors), visit(self.is_lower), visit(self.is_transposed);
    visit(self.has_unit_diagonal);
  }
};

/// A job's results. Those that it does not give are empty.
struct Solution {
  Array factors;
  Array values;
  Array left;
  Array right;
  /// LAPACK's `info`, which is positive where the job failed.
  Array status;
};

/// Records a job, whose batch, rows and columns are those of `matrices`. These and the results are
/// indexed as usual, and the results keep the leading axes.
Solution record_job(SolverProblem problem, const Array& matrices, const Array& given = {});

bool has_solver(Device device);
/// A DeviceError that says what to install, unless the device has its library.
void require_solver(std::string_view operation, Device device);

struct SolverArguments {
  /// The same for `count` matrices from number `first` on.
  SolverArguments part(int64_t first, int64_t count = 1) const;
  /// Of a library's four functions for a job, which is for this dtype.
  int family_member() const { return static_cast<int>(dtype) - static_cast<int>(float32); }

  SolverProblem problem;
  Dtype dtype;
  const std::byte* input = nullptr;
  const std::byte* given = nullptr;
  /// The libraries work in place, so it starts as a copy of the input.
  std::byte* factors = nullptr;
  std::byte* values = nullptr;
  std::byte* left = nullptr;
  std::byte* right = nullptr;
  int32_t* status = nullptr;
  /// The bytes that each matrix has in those.
  struct Steps {
    int64_t given, factors, values, left, right;
  } steps = {};
};

bool run(const SolverArguments& arguments, Backend& device);

// For these two, `factors` is not null.
void solve_by_lapack(const SolverArguments& arguments, Backend& cpu);
void solve_by_cusolver(const SolverArguments& arguments, Backend& gpu);

}  // namespace ingot::routines
