// A solver's jobs on the CPU. Ingot's threads share out a batch, and the library's a large matrix.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <numeric>

#include "core/convert.hpp"
#include "routines/linalg/baseline.hpp"
#include "routines/linalg/lapack_library.hpp"
#include "routines/linalg/solver.hpp"

namespace ingot::routines {
namespace {

/// Fewer multiplications do not repay waking Ingot's threads, or the library's.
constexpr int64_t least_terms_in_a_part = int64_t{1} << 14;
constexpr int64_t least_terms_for_own_threads = int64_t{1} << 24;

/// Fortran takes everything by address, and after the rest the length of each string.
template <class... Arguments>
void call_fortran(void (*function)(), Arguments... arguments) {
  const auto address = []<class T>(T& argument) -> const void* {
    static_assert(std::is_pointer_v<T> || std::is_same_v<T, int32_t> || std::is_same_v<T, char>);
    if constexpr (std::is_pointer_v<T>) return argument;
    return &argument;
  };
  using Function =
      void(std::conditional_t<true, const void*, Arguments>..., size_t, size_t, size_t, size_t);
  reinterpret_cast<Function*>(function)(address(arguments)..., 1, 1, 1, 1);
}

/// One thread's workspace. With a `size` of -1, a job only says in `numbers` what size suits it.
struct LapackWorkspace {
  std::byte* numbers;
  int32_t size;
  std::byte* reals;
  int32_t real_count;
  std::byte* integers;
  int32_t integer_count;
};

void trace_rows(const SolverArguments& one) {
  const auto* pivots = reinterpret_cast<const int32_t*>(one.values);
  auto* origins = reinterpret_cast<int32_t*>(one.left);
  std::iota(origins, origins + one.problem.rows, 0);
  for (int64_t row = 0; row < std::min(one.problem.rows, one.problem.columns); ++row) {
    const int64_t other = pivots[row] - 1;
    if (other > row && other < one.problem.rows) std::swap(origins[row], origins[other]);
  }
}

/// NaN or an infinity in any multiplier reaches the last row.
bool ends_finite(const SolverArguments& one) {
  const int64_t item_bytes = info(one.dtype).bytes;
  std::complex<double> last;
  convert(one.factors + one.steps.factors - item_bytes, one.dtype, &last, complex128, 1);
  return std::isfinite(last.real()) && std::isfinite(last.imag());
}

void solve_one(const Lapack& lapack, const SolverArguments& one, const LapackWorkspace& work) {
  using enum SolverProblem::Job;
  const SolverProblem& problem = one.problem;
  const auto m = static_cast<int32_t>(problem.rows);
  const auto n = static_cast<int32_t>(problem.columns);
  const auto call = [&](const Lapack::Family& family, auto... arguments) {
    call_fortran(family[one.family_member()], arguments..., one.status);
  };
  std::byte* const a = one.factors;
  const bool is_real = !is_complex(one.dtype);
  const char vectors = problem.has_vectors ? 'V' : 'N';
  switch (problem.job) {
    case getrf:
      call(lapack.getrf, m, n, a, m, one.values);
      // OpenBLAS multiplies by a pivot's reciprocal, even if that overflows. This form divides.
      if (!ends_finite(one)) {
        std::memcpy(a, one.input, one.steps.factors);
        call(lapack.getrf2, m, n, a, m, one.values);
      }
      return;
    case trsm: {
      const Constant factor = Constant{bool_, {std::byte{1}}}.cast(one.dtype);
      call_fortran(lapack.trsm[one.family_member()], 'L', problem.is_lower ? 'L' : 'U',
                   problem.is_transposed ? 'T' : 'N', problem.has_unit_diagonal ? 'U' : 'N', m, n,
                   factor.bytes.data(), one.given, m, a, m);
      if (!problem.has_unit_diagonal) resubstitute_overflowed(one);
      return;
    }
    case potrf: return call(lapack.potrf, 'L', n, a, n);
    case geqrf: return call(lapack.geqrf, m, n, a, m, one.values, work.numbers, work.size);
    case orgqr:
      return call(lapack.orgqr, m, n, static_cast<int32_t>(problem.count), a, m, one.given,
                  work.numbers, work.size);
    case syevd: {
      const auto with = [&](auto... reals) {
        call(lapack.syevd, vectors, 'L', n, a, n, one.values, work.numbers, work.size, reals...,
             work.integers, work.integer_count);
      };
      return is_real ? with() : with(work.reals, work.real_count);
    }
    case gesvd:
    case gesvdj: {
      const char columns = !problem.has_vectors ? 'N' : problem.count > n ? 'A' : 'S';
      const auto with = [&](auto... reals) {
        call(lapack.gesdd, columns, m, n, a, m, one.values, one.left, m, one.right, n, work.numbers,
             work.size, reals..., work.integers);
      };
      return is_real ? with() : with(work.reals);
    }
    case geev:
      if (is_real) {
        return call(lapack.geev, 'N', vectors, n, a, n, one.values,
                    one.values + one.steps.values / 2, one.left, 1, one.right, n, work.numbers,
                    work.size);
      }
      return call(lapack.geev, 'N', vectors, n, a, n, one.values, one.left, 1, one.right, n,
                  work.numbers, work.size, work.reals);
  }
}

/// The workspaces of all the threads, which are allocated before any starts.
class LapackWorkspaces {
 public:
  LapackWorkspaces(const Lapack& lapack, const SolverArguments& arguments, int64_t count,
                   Backend& cpu) {
    using enum SolverProblem::Job;
    const SolverProblem& problem = arguments.problem;
    if (problem.job < geqrf) return;
    // These bound what the manual asks for each job.
    const int64_t n = problem.columns;
    const int64_t squares = problem.job == syevd   ? 2 * n * n
                            : problem.job == gesvd ? std::max(5 * n, 2 * (problem.rows + n)) * n
                                                   : 0;
    real_count_ = is_complex(arguments.dtype) ? (problem.has_vectors ? squares : 0) + 7 * n + 1 : 0;
    integer_count_ = 8 * n + 3;

    const int64_t real_bytes = info(real_dtype(arguments.dtype)).bytes;
    real_step_ = rounded_up(real_count_ * real_bytes);
    side_step_ = real_step_ + rounded_up(integer_count_ * int64_t{sizeof(int32_t)});
    sides_ = cpu.allocate(count * side_step_);

    Constant best{arguments.dtype};
    solve_one(lapack, arguments, with_numbers(0, best.bytes.data(), -1));
    // A float may have rounded it down.
    size_ = std::min<int64_t>(std::llround(best.as<double>() * (1 + 0x1p-22)) + 1, INT_MAX);
    step_ = rounded_up((size_ + problem.margin()) * info(arguments.dtype).bytes);
    numbers_ = cpu.allocate(count * step_);
  }

  LapackWorkspace operator[](int64_t index) const {
    return numbers_ ? with_numbers(index, numbers_->address() + index * step_, size_)
                    : LapackWorkspace{};
  }

 private:
  /// To a cache line.
  static int64_t rounded_up(int64_t bytes) { return ceil_div(bytes, 64) * 64; }

  LapackWorkspace with_numbers(int64_t index, std::byte* numbers, int64_t size) const {
    std::byte* reals = sides_->address() + index * side_step_;
    return {numbers,
            static_cast<int32_t>(size),
            reals,
            static_cast<int32_t>(std::min<int64_t>(real_count_, INT_MAX)),
            reals + real_step_,
            static_cast<int32_t>(integer_count_)};
  }

  int64_t size_ = 0;
  int64_t step_ = 0;
  std::unique_ptr<Allocation> numbers_;
  int64_t real_count_ = 0;
  int64_t integer_count_ = 0;
  int64_t real_step_ = 0;
  int64_t side_step_ = 0;
  std::unique_ptr<Allocation> sides_;
};

}  // namespace

void solve_by_lapack(const SolverArguments& arguments, Backend& cpu) {
  const Lapack& lapack = *Lapack::instance();
  const SolverProblem& problem = arguments.problem;
  const int64_t depth = problem.job == SolverProblem::Job::trsm
                            ? problem.rows
                            : std::min(problem.rows, problem.columns);
  const int64_t terms = problem.rows * problem.columns * depth;
  const int threads = lapack.blas.most_callers();
  const bool is_shared = terms >= least_terms_for_own_threads && 2 * problem.batch <= threads;
  const int64_t parts =
      is_shared
          ? 1
          : std::clamp<int64_t>(problem.batch / ceil_div(least_terms_in_a_part, terms), 1, threads);
  const LapackWorkspaces workspaces(lapack, arguments, parts, cpu);
  // A matrix that is copied in its turn is then in the cache.
  const bool copies_each = parts > 1;
  if (!copies_each)
    cpu.copy(arguments.factors, arguments.input, problem.batch * arguments.steps.factors);
  const auto solve_part = [&](int64_t part) {
    const int64_t end = problem.batch * (part + 1) / parts;
    for (int64_t index = problem.batch * part / parts; index < end; ++index) {
      const SolverArguments one = arguments.part(index);
      if (copies_each) std::memcpy(one.factors, one.input, one.steps.factors);
      solve_one(lapack, one, workspaces[part]);
      if (problem.job == SolverProblem::Job::getrf) trace_rows(one);
    }
  };
  if (is_shared) return lapack.blas.run_on_own_threads([&] { solve_part(0); });
  lapack.blas.run(parts, solve_part);
}

}  // namespace ingot::routines
