// A solver's jobs on a GPU. Workspaces come from the pool, and so count towards the memory limit.
#include <algorithm>
#include <vector>

#include "core/convert.hpp"
#include "routines/library_call.hpp"
#include "routines/linalg/cusolver_library.hpp"
#include "routines/linalg/solver.hpp"
#include "runtime/cuda/room.hpp"

namespace ingot::routines {
namespace {

/// How many matrices one call of the library takes. Its batched functions give a block or a warp to
/// each, so they suit many small ones.
int64_t matrices_in_a_call(const SolverProblem& problem) {
  using enum SolverProblem::Job;
  const int64_t side = std::max(problem.rows, problem.columns);
  const bool is_many = problem.batch > 1 && side <= std::min<int64_t>(32 * problem.batch, 512);
  // They count matrices along a grid's short dimension, and their workspaces grow with the batch.
  constexpr int64_t most = 32768;
  switch (problem.job) {
    case getrf: return is_many && problem.rows == problem.columns ? most : 1;
    case trsm:
    case potrf: return is_many ? most : 1;
    case syevd: return is_many ? std::min<int64_t>(1024, (1 << 24) / (side * side)) : 1;
    case gesvdj: return most;
    default: return 1;
  }
}

/// A polar decomposition gives the singular vectors of a large matrix sooner than QR iteration. The
/// side at which it draws level is not measured.
constexpr int shortest_polar_side = 64;

/// Its context must be current whenever it is made or used, and it lasts as long as that does.
class GpuSolver {
 public:
  GpuSolver(const Cusolver& library, Backend& gpu) : library_(library), gpu_(gpu) {}

  void solve(const SolverArguments& all) {
    start();
    gpu_.copy(all.factors, all.input, all.problem.batch * all.steps.factors);
    const int64_t step = matrices_in_a_call(all.problem);
    for (int64_t first = 0; first < all.problem.batch; first += step) {
      const SolverArguments some = all.part(first, std::min(step, all.problem.batch - first));
      step > 1 ? solve_batch(some) : solve_one(some);
    }
  }

 private:
  using Fill = Cusolver::Fill;
  using Vectors = Cusolver::Vectors;

  /// What the functions take, in their own types.
  struct Call {
    explicit Call(const SolverArguments& arguments)
        : member(arguments.family_member()),
          m(static_cast<int>(arguments.problem.rows)),
          n(static_cast<int>(arguments.problem.columns)),
          batch(static_cast<int>(arguments.problem.batch)),
          type(data_type(arguments.dtype)),
          real_type(data_type(real_dtype(arguments.dtype))),
          vectors(arguments.problem.has_vectors ? Vectors::with : Vectors::without),
          fill(arguments.problem.is_lower ? Fill::lower : Fill::upper),
          form(arguments.problem.is_transposed ? Cublas::Operation::transpose
                                               : Cublas::Operation::none),
          diagonal(arguments.problem.has_unit_diagonal ? Cusolver::Diagonal::unit
                                                       : Cusolver::Diagonal::stored),
          one(Constant{bool_, {std::byte{1}}}.cast(arguments.dtype).bytes) {}

    int member, m, n, batch;
    Cusolver::Type type, real_type;
    Vectors vectors;
    Fill fill;
    Cublas::Operation form;
    Cusolver::Diagonal diagonal;
    /// cuBLAS reads a complex factor with aligned loads.
    alignas(16) decltype(Constant::bytes) one;
  };

  /// A handle that was made stays, if a later one finds no room.
  void start() {
    const auto make = [&](auto& handle, auto create, std::string_view name) {
      if (handle != nullptr) return;
      auto made = handle;
      auto status = create(&made);
      if (status != decltype(status)::success) {
        // With no room, it may report either a failed allocation or a failed start.
        gpu_.memory().release_pooled();
        status = create(&made);
      }
      Cusolver::check(status, name);
      handle = made;
    };
    make(handle_, library_.create, "cusolverDnCreate");
    make(options_, library_.create_params, "cusolverDnCreateParams");
    make(jacobi_options_, library_.create_gesvdj_info, "cusolverDnCreateGesvdjInfo");
    make(blas_, library_.blas_create, "cublasCreate");
    const cuda::StreamHandle stream = gpu_.context()->stream();
    Cusolver::check(library_.set_stream(handle_, stream), "cusolverDnSetStream");
    Cusolver::check(library_.blas_set_stream(blas_, stream), "cublasSetStream");
  }

  /// The pool lends it again only to work that comes later on the stream.
  std::unique_ptr<Allocation> workspace(int64_t bytes) const {
    return gpu_.allocate(std::max<int64_t>(bytes, 1));
  }

  /// The address of each matrix, on the device.
  std::unique_ptr<Allocation> addresses(const std::byte* first, int64_t step, int count) const {
    std::vector<const std::byte*> list(count);
    for (int index = 0; index < count; ++index) list[index] = first + index * step;
    const auto bytes = static_cast<int64_t>(list.size() * sizeof first);
    auto table = gpu_.allocate(bytes);
    gpu_.upload(table->address(), list.data(), bytes);
    return table;
  }
  static void** as_list(const std::unique_ptr<Allocation>& table) {
    return reinterpret_cast<void**>(table->address());
  }

  /// Asks `size` for the bytes on the device and on the host, and lends those to `run`.
  void with_workspaces(std::string_view name, const auto& size, const auto& run) const {
    size_t device_bytes = 0;
    size_t host_bytes = 0;
    Cusolver::check(size(&device_bytes, &host_bytes), name);
    const auto on_device = workspace(static_cast<int64_t>(device_bytes));
    const auto on_host = runtime::backend(Device::cpu()).allocate(static_cast<int64_t>(host_bytes));
    Cusolver::check(run(on_device->address(), device_bytes, on_host->address(), host_bytes), name);
  }

  void run_generic(std::string_view name, const auto& function, int* status,
                   auto... leading) const {
    with_workspaces(
        name,
        [&](auto... sizes) {
          return function.buffer_size(handle_, options_, leading..., sizes...);
        },
        [&](auto... work) { return function.run(handle_, options_, leading..., work..., status); });
  }

  /// It perturbs a nearly singular matrix. Then this restores the input, and gives false.
  bool decompose_by_polar(const SolverArguments& one) const {
    const Call c(one);
    const auto v = workspace(one.steps.right);
    const auto call = [&](auto function, auto... trailing) {
      return function(handle_, options_, Vectors::with, one.problem.count > c.n ? 0 : 1, c.m, c.n,
                      c.type, one.factors, c.m, c.real_type, one.values, c.type, one.left, c.m,
                      c.type, v->address(), c.n, c.type, trailing...);
    };
    double perturbation = 0;
    with_workspaces(
        "gesvdp", [&](auto... sizes) { return call(library_.xgesvdp_buffer_size, sizes...); },
        [&](auto... work) { return call(library_.xgesvdp, work..., one.status, &perturbation); });
    int32_t status = 0;
    gpu_.download(&status, reinterpret_cast<const std::byte*>(one.status), sizeof status);
    if (status != 0 || perturbation != 0) {
      gpu_.copy(one.factors, one.input, one.steps.factors);
      return false;
    }
    alignas(16) const decltype(Constant::bytes) zero{};
    Cusolver::check(library_.blas_geam[c.member](
                        blas_, Cublas::Operation::adjoint, Cublas::Operation::none, c.n, c.n,
                        &c.one, v->address(), c.n, &zero, one.right, c.n, one.right, c.n),
                    "geam");
    return true;
  }

  void solve_one(const SolverArguments& one) const {
    using enum SolverProblem::Job;
    const Call c(one);
    std::byte* const a = one.factors;
    const int64_t item_bytes = info(one.dtype).bytes;
    int size = 0;
    switch (one.problem.job) {
      case getrf:
        Cusolver::check(library_.getrf_buffer_size[c.member](handle_, c.m, c.n, a, c.m, &size),
                        "getrf");
        return Cusolver::check(
            library_.getrf[c.member](handle_, c.m, c.n, a, c.m,
                                     workspace(size * item_bytes)->address(),
                                     reinterpret_cast<int*>(one.values), one.status),
            "getrf");
      case trsm:
        return Cusolver::check(
            library_.blas_trsm[c.member](blas_, Cusolver::Side::left, c.fill, c.form, c.diagonal,
                                         c.m, c.n, &c.one, one.given, c.m, a, c.m),
            "trsm");
      case potrf:
        return run_generic("potrf", library_.xpotrf, one.status, Fill::lower, c.n, c.type, a, c.n,
                           c.type);
      case geqrf:
        return run_generic("geqrf", library_.xgeqrf, one.status, c.m, c.n, c.type, a, c.m, c.type,
                           one.values, c.type);
      case orgqr: {
        const auto k = static_cast<int>(one.problem.count);
        Cusolver::check(
            library_.orgqr_buffer_size[c.member](handle_, c.m, c.n, k, a, c.m, one.given, &size),
            "orgqr");
        return Cusolver::check(
            library_.orgqr[c.member](handle_, c.m, c.n, k, a, c.m, one.given,
                                     workspace(size * item_bytes)->address(), size, one.status),
            "orgqr");
      }
      case syevd:
        return run_generic("syevd", library_.xsyevd, one.status, c.vectors, Fill::lower, c.n,
                           c.type, a, c.n, c.real_type, one.values, c.type);
      case gesvd:
      case gesvdj: {
        const bool has_vectors = one.problem.has_vectors;
        if (has_vectors && c.n >= shortest_polar_side && decompose_by_polar(one)) return;
        const signed char left = !has_vectors ? 'N' : one.problem.count > c.n ? 'A' : 'S';
        const signed char right = has_vectors ? 'A' : 'N';
        return run_generic("gesvd", library_.xgesvd, one.status, left, right, c.m, c.n, c.type, a,
                           c.m, c.real_type, one.values, c.type, one.left, c.m, c.type, one.right,
                           c.n, c.type);
      }
      case geev:
        return run_generic("geev", library_.xgeev, one.status, Vectors::without, c.vectors, c.n,
                           c.type, a, c.n, c.type, one.values, c.type, one.left, c.n, c.type,
                           one.right, c.n, c.type);
    }
  }

  void solve_batch(const SolverArguments& some) const {
    using enum SolverProblem::Job;
    const Call c(some);
    const auto matrices = [&] { return addresses(some.factors, some.steps.factors, c.batch); };
    switch (some.problem.job) {
      case getrf:
        return Cusolver::check(library_.blas_getrf_batched[c.member](
                                   blas_, c.n, as_list(matrices()), c.n,
                                   reinterpret_cast<int*>(some.values), some.status, c.batch),
                               "getrfBatched");
      case trsm:
        return Cusolver::check(
            library_.blas_trsm_batched[c.member](
                blas_, Cusolver::Side::left, c.fill, c.form, c.diagonal, c.m, c.n, &c.one,
                as_list(addresses(some.given, some.steps.given, c.batch)), c.m, as_list(matrices()),
                c.m, c.batch),
            "trsmBatched");
      case potrf:
        return Cusolver::check(
            library_.potrf_batched[c.member](handle_, Fill::lower, c.n, as_list(matrices()), c.n,
                                             some.status, c.batch),
            "potrfBatched");
      case syevd: {
        const auto call = [&](auto function, auto... trailing) {
          return function(handle_, options_, c.vectors, Fill::lower, c.n, c.type, some.factors, c.n,
                          c.real_type, some.values, c.type, trailing..., c.batch);
        };
        return with_workspaces(
            "syevBatched",
            [&](auto... sizes) { return call(library_.xsyev_batched_buffer_size, sizes...); },
            [&](auto... work) { return call(library_.xsyev_batched, work..., some.status); });
      }
      default: {
        const auto call = [&](const auto& family, auto... trailing) {
          Cusolver::check(family[c.member](handle_, c.vectors, c.m, c.n, some.factors, c.m,
                                           some.values, some.left, c.m, some.right, c.n,
                                           trailing..., jacobi_options_, c.batch),
                          "gesvdjBatched");
        };
        int size = 0;
        call(library_.gesvdj_batched_buffer_size, &size);
        call(library_.gesvdj_batched, workspace(int64_t{size} * info(some.dtype).bytes)->address(),
             size, some.status);
      }
    }
  }

  const Cusolver& library_;
  Backend& gpu_;
  Cusolver::Handle handle_ = nullptr;
  Cusolver::Options options_ = nullptr;
  Cusolver::JacobiOptions jacobi_options_ = nullptr;
  Cusolver::BlasHandle blas_ = nullptr;
};

}  // namespace

void solve_by_cusolver(const SolverArguments& arguments, Backend& gpu) {
  const Cusolver& library = *library_of(gpu, system_cusolver);
  auto& solver = gpu.routine_state().get<GpuSolver>(library, gpu);
  cuda::with_room(gpu.memory(), [&] { solver.solve(arguments); });
}

}  // namespace ingot::routines
