// The CPU's LAPACK stands in for cuSOLVER, since the emulated GPU's memory is the host's. Each
// function checks its arguments as the manual states them, and fills the workspace that it asked
// for.
#include <algorithm>
#include <complex>
#include <cstring>
#include <vector>

#include "core/convert.hpp"
#include "core/dtype.hpp"
#include "emulator/emulator.hpp"
#include "routines/linalg/solver.hpp"

namespace ingot::emulator {
namespace solver {
namespace {

using routines::Cublas, routines::Cusolver, routines::SolverArguments, routines::SolverProblem;
using Status = Cusolver::Status;
using Type = Cusolver::Type;
using Fill = Cusolver::Fill;
using Vectors = Cusolver::Vectors;
using Job = SolverProblem::Job;

constexpr int workspace_items = 24;
constexpr std::array family_dtypes{float32, float64, complex64, complex128};

/// The handles, which hold nothing else.
runtime::cuda::StreamHandle solver_stream = nullptr;
runtime::cuda::StreamHandle blas_stream = nullptr;

bool drain(runtime::cuda::StreamHandle stream) {
  return stream != nullptr && driver().stream_synchronize(stream) == runtime::cuda::Result::success;
}

Dtype dtype_of_type(Type type) {
  return *std::ranges::find(family_dtypes, type, routines::data_type);
}

std::byte* bytes(const void* address) {
  return static_cast<std::byte*>(const_cast<void*>(address));
}

void solve(SolverProblem problem, Dtype dtype, void* a, void* values, int* status,
           const void* given = nullptr, void* left = nullptr, void* right = nullptr) {
  std::vector<int32_t> origins(problem.rows);
  const int64_t matrix_bytes = problem.rows * problem.columns * info(dtype).bytes;
  const std::vector input(bytes(a), bytes(a) + matrix_bytes);
  SolverArguments one{problem,
                      dtype,
                      input.data(),
                      bytes(given),
                      bytes(a),
                      bytes(values),
                      bytes(problem.job == Job::getrf ? origins.data() : left),
                      bytes(right),
                      status};
  one.steps.factors = matrix_bytes;
  one.steps.values = 2 * problem.rows * info(dtype).bytes;
  routines::solve_by_lapack(one, runtime::backend(Device::cpu()));
}

Status checked(bool is_valid, void* workspace, size_t workspace_bytes, const auto& work) {
  if (!is_valid || !drain(solver_stream)) return Status::invalid_value;
  if (workspace_bytes > 0) std::memset(workspace, 0, workspace_bytes);
  work();
  return Status::success;
}

/// `work` takes the leading arguments and the status, and says whether they were valid.
template <auto work, class... Leading>
void define(Cusolver::Generic<Leading...>& generic) {
  generic.buffer_size = [](auto, auto, Leading..., Type, size_t* on_device, size_t* on_host) {
    *on_device = *on_host = workspace_items;
    return Status::success;
  };
  generic.run = [](auto, auto, Leading... leading, Type compute, void* on_device,
                   size_t device_bytes, void* on_host, size_t host_bytes, int* status) {
    bool is_valid = device_bytes == workspace_items && host_bytes == workspace_items;
    checked(is_valid, on_device, device_bytes, [&] {
      std::memset(on_host, 0, host_bytes);
      is_valid = work(leading..., compute, status);
    });
    return is_valid && drain(solver_stream) ? Status::success : Status::invalid_value;
  };
}

Type real_type(Type type) { return routines::data_type(real_dtype(dtype_of_type(type))); }

bool potrf(Fill fill, int64_t n, Type type, void* a, int64_t leading, Type compute, int* status) {
  solve({Job::potrf, 1, n, n}, dtype_of_type(type), a, nullptr, status);
  return fill == Fill::lower && leading == n && compute == type;
}

bool geqrf(int64_t m, int64_t n, Type type, void* a, int64_t leading, Type of_scales, void* scales,
           Type compute, int* status) {
  solve({Job::geqrf, 1, m, n}, dtype_of_type(type), a, scales, status);
  return leading == m && of_scales == type && compute == type;
}

bool syevd(Vectors vectors, Fill fill, int64_t n, Type type, void* a, int64_t leading,
           Type of_values, void* values, Type compute, int* status) {
  solve({Job::syevd, 1, n, n, 0, vectors == Vectors::with}, dtype_of_type(type), a, values, status);
  return fill == Fill::lower && leading == n && of_values == real_type(type) && compute == type;
}

bool gesvd(signed char left, signed char right, int64_t m, int64_t n, Type type, void* a,
           int64_t leading, Type of_s, void* s, Type of_u, void* u, int64_t leading_u, Type of_vh,
           void* vh, int64_t leading_vh, Type compute, int* status) {
  if (m < n || (left == 'N') != (right == 'N')) return false;
  solve({Job::gesvd, 1, m, n, left == 'A' ? m : n, left != 'N'}, dtype_of_type(type), a, s, status,
        nullptr, u, vh);
  return leading == m && leading_u == m && leading_vh == n && of_s == real_type(type) &&
         of_u == type && of_vh == type && compute == type;
}

bool geev(Vectors left, Vectors right, int64_t n, Type type, void* a, int64_t leading,
          Type of_values, void* values, Type of_left, void* /*left_vectors*/, int64_t leading_left,
          Type of_right, void* vectors, int64_t leading_right, Type compute, int* status) {
  solve({Job::geev, 1, n, n, 0, right == Vectors::with}, dtype_of_type(type), a, values, status,
        nullptr, nullptr, vectors);
  return left == Vectors::without && leading == n && leading_left >= 1 && leading_right == n &&
         of_values == type && of_left == type && of_right == type && compute == type;
}

void replace_by_adjoint(std::byte* matrix, int64_t side, Dtype dtype) {
  std::vector<std::complex<double>> given(side * side);
  std::vector<std::complex<double>> adjoint;
  convert(matrix, dtype, given.data(), complex128, side * side);
  for (int64_t place = 0; place < side * side; ++place) {
    adjoint.push_back(std::conj(given[place % side * side + place / side]));
  }
  convert(adjoint.data(), complex128, matrix, dtype, side * side);
}

template <size_t member>
void define_family_member(Cusolver& table) {
  static constexpr Dtype dtype = family_dtypes[member];
  static constexpr size_t item = info(dtype).bytes;
  table.getrf_buffer_size[member] = [](auto, int, int, void*, int, int* size) {
    *size = workspace_items;
    return Status::success;
  };
  table.getrf[member] = [](auto, int m, int n, void* a, int leading, void* work, int* pivots,
                           int* status) {
    return checked(leading == m, work, workspace_items * item, [&] {
      solve({Job::getrf, 1, m, n}, dtype, a, pivots, status);
    });
  };
  table.orgqr_buffer_size[member] = [](auto, int, int, int, void*, int, const void*, int* size) {
    *size = workspace_items;
    return Status::success;
  };
  table.orgqr[member] = [](auto, int m, int n, int k, void* a, int leading, const void* scales,
                           void* work, int size, int* status) {
    return checked(leading == m && m >= n && n >= k && size == workspace_items, work, size * item,
                   [&] {
                     solve({Job::orgqr, 1, m, n, k}, dtype, a, nullptr, status, scales);
                   });
  };
  table.potrf_batched[member] = [](auto, Fill fill, int n, void** a, int leading, int* status,
                                   int batch) {
    return checked(fill == Fill::lower && leading == n, nullptr, 0, [&] {
      for (int i = 0; i < batch; ++i)
        solve({Job::potrf, 1, n, n}, dtype, a[i], nullptr, status + i);
    });
  };
  table.gesvdj_batched_buffer_size[member] = [](auto, Vectors, int, int, void*, int, void*, void*,
                                                int, void*, int, int* size, auto, int) {
    *size = workspace_items;
    return Status::success;
  };
  table.gesvdj_batched[member] = [](auto, Vectors vectors, int m, int n, void* a, int leading,
                                    void* s, void* u, int leading_u, void* v, int leading_v,
                                    void* work, int size, int* status, auto, int batch) {
    const bool is_valid = vectors == Vectors::with && n <= m && m <= 32 && leading == m &&
                          leading_u == m && leading_v == n && size == workspace_items;
    return checked(is_valid, work, size * item, [&] {
      for (int i = 0; i < batch; ++i) {
        std::byte* right = bytes(v) + i * n * n * item;
        solve({Job::gesvd, 1, m, n, m, true}, dtype, bytes(a) + i * m * n * item,
              bytes(s) + i * n * info(real_dtype(dtype)).bytes, status + i, nullptr,
              bytes(u) + i * m * m * item, right);
        replace_by_adjoint(right, n, dtype);
      }
    });
  };
  table.blas_geam[member] = [](auto, Cublas::Operation form, Cublas::Operation, int m, int n,
                               const void* alpha, const void* a, int leading_a, const void* beta,
                               const void*, int, void* c, int leading_c) {
    std::complex<double> factors[2];
    convert(alpha, dtype, factors, complex128, 1);
    convert(beta, dtype, factors + 1, complex128, 1);
    if (form != Cublas::Operation::adjoint || factors[0] != 1.0 || factors[1] != 0.0 || m != n ||
        leading_a != n || leading_c != n || !drain(blas_stream)) {
      return Cublas::Status::invalid_value;
    }
    std::memcpy(c, a, item * n * n);
    replace_by_adjoint(bytes(c), n, dtype);
    return Cublas::Status::success;
  };
  table.blas_getrf_batched[member] = [](auto, int n, void** a, int leading, int* pivots,
                                        int* status, int batch) {
    if (leading != n || !drain(blas_stream)) return Cublas::Status::invalid_value;
    for (int i = 0; i < batch; ++i)
      solve({Job::getrf, 1, n, n}, dtype, a[i], pivots + i * n, status + i);
    return Cublas::Status::success;
  };
  table.blas_trsm_batched[member] = [](auto, Cusolver::Side, Fill fill, Cublas::Operation form,
                                       Cusolver::Diagonal diagonal, int m, int n, const void* alpha,
                                       void** a, int leading_a, void** b, int leading_b,
                                       int batch) {
    std::complex<double> factor;
    convert(alpha, dtype, &factor, complex128, 1);
    if (factor != 1.0 || leading_a != m || leading_b != m || !drain(blas_stream)) {
      return Cublas::Status::invalid_value;
    }
    for (int i = 0; i < batch; ++i) {
      solve({Job::trsm, 1, m, n, 0, false, fill == Fill::lower,
             form == Cublas::Operation::transpose, diagonal == Cusolver::Diagonal::unit},
            dtype, b[i], nullptr, nullptr, a[i]);
    }
    return Cublas::Status::success;
  };
  table.blas_trsm[member] = [](auto handle, auto side, auto fill, auto form, auto diagonal, int m,
                               int n, const void* alpha, const void* a, int leading_a, void* b,
                               int leading_b) {
    void* triangle = bytes(a);
    return cusolver()->blas_trsm_batched[member](handle, side, fill, form, diagonal, m, n, alpha,
                                                 &triangle, leading_a, &b, leading_b, 1);
  };
}

Cusolver make_table() {
  Cusolver table{};
  const auto create = []<class Handle>(Handle* handle) {
    *handle = reinterpret_cast<Handle>(&solver_stream);
    return Status::success;
  };
  table.create = create;
  table.create_params = create;
  table.create_gesvdj_info = create;
  table.blas_create = [](Cusolver::BlasHandle* handle) {
    *handle = reinterpret_cast<Cusolver::BlasHandle>(&blas_stream);
    return Cublas::Status::success;
  };
  table.set_stream = [](auto, auto stream) { return solver_stream = stream, Status::success; };
  table.blas_set_stream = [](auto, auto stream) {
    return blas_stream = stream, Cublas::Status::success;
  };
  define<potrf>(table.xpotrf);
  define<geqrf>(table.xgeqrf);
  define<syevd>(table.xsyevd);
  define<gesvd>(table.xgesvd);
  define<geev>(table.xgeev);
  table.xgesvdp_buffer_size = [](auto, auto, Vectors, int, int64_t, int64_t, Type, void*, int64_t,
                                 Type, void*, Type, void*, int64_t, Type, void*, int64_t, Type,
                                 size_t* on_device, size_t* on_host) {
    *on_device = *on_host = workspace_items;
    return Status::success;
  };
  table.xgesvdp = [](auto, auto, Vectors vectors, int is_thin, int64_t m, int64_t n, Type type,
                     void* a, int64_t leading, Type of_s, void* s, Type of_u, void* u,
                     int64_t leading_u, Type of_v, void* v, int64_t leading_v, Type compute,
                     void* work, size_t size, void*, size_t, int* status, double* perturbation) {
    bool is_valid = vectors == Vectors::with && size == workspace_items;
    checked(is_valid, work, size, [&] {
      const Dtype dtype = dtype_of_type(type);
      is_valid = gesvd(is_thin != 0 ? 'S' : 'A', 'A', m, n, type, a, leading, of_s, s, of_u, u,
                       leading_u, of_v, v, leading_v, compute, status);
      replace_by_adjoint(bytes(v), n, dtype);
      std::vector<double> values(n);
      convert(s, real_dtype(dtype), values.data(), float64, n);
      // The library then gives the values of another matrix.
      *perturbation = values.back() <= 1e-6 * values.front() ? 1 : 0;
      for (double& value : values) value += *perturbation;
      convert(values.data(), float64, s, real_dtype(dtype), n);
    });
    return is_valid ? Status::success : Status::invalid_value;
  };
  table.xsyev_batched_buffer_size = [](auto, auto, Vectors, Fill, int64_t, Type, void*, int64_t,
                                       Type, void*, Type, size_t* on_device, size_t* on_host,
                                       int64_t) {
    *on_device = workspace_items;
    *on_host = 0;
    return Status::success;
  };
  table.xsyev_batched = [](auto, auto, Vectors vectors, Fill fill, int64_t n, Type type, void* a,
                           int64_t leading, Type of_values, void* values, Type compute, void* work,
                           size_t size, void*, size_t, int* status, int64_t batch) {
    bool is_valid = size == workspace_items;
    const Status outcome = checked(is_valid, work, size, [&] {
      for (int64_t i = 0; i < batch; ++i) {
        is_valid &=
            syevd(vectors, fill, n, type, bytes(a) + i * n * n * itemsize(dtype_of_type(type)),
                  leading, of_values, bytes(values) + i * n * itemsize(dtype_of_type(of_values)),
                  compute, status + i);
      }
    });
    return is_valid ? outcome : Status::invalid_value;
  };
  define_family_member<0>(table);
  define_family_member<1>(table);
  define_family_member<2>(table);
  define_family_member<3>(table);
  return table;
}

}  // namespace
}  // namespace solver

const routines::Cusolver* cusolver() {
  static const routines::Cusolver table = solver::make_table();
  return &table;
}

}  // namespace ingot::emulator
