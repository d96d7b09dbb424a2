// Ingot declares the interfaces of cuSOLVER and cuFFT itself. Where their headers are installed,
// this file compiles only if the two agree.
#if __has_include(<cusolverDn.h>) && __has_include(<cufftXt.h>)

#include <cufftXt.h>
#include <cusolverDn.h>

#include "routines/fft/cufft_library.hpp"
#include "routines/linalg/cusolver_library.hpp"
#include "support/same_abi.hpp"

namespace ingot::routines {
namespace {

using test::same, test::same_abi;

constexpr Cufft cufft{};
static_assert(same_abi(cufft.create, &cufftCreate));
static_assert(same_abi(cufft.set_auto_allocation, &cufftSetAutoAllocation));
static_assert(same_abi(cufft.xt_make_plan_many, &cufftXtMakePlanMany));
static_assert(same_abi(cufft.set_work_area, &cufftSetWorkArea));
static_assert(same_abi(cufft.set_stream, &cufftSetStream));
static_assert(same_abi(cufft.xt_exec, &cufftXtExec));
static_assert(same_abi(cufft.destroy, &cufftDestroy));
static_assert(same(Cufft::Status::alloc_failed, CUFFT_ALLOC_FAILED));
static_assert(same(Cufft::Status::invalid_value, CUFFT_INVALID_VALUE));
static_assert(same(Cufft::forward, CUFFT_FORWARD) && same(Cufft::inverse, CUFFT_INVERSE));

constexpr Cusolver solver{};
static_assert(same_abi(solver.create, &cusolverDnCreate));
static_assert(same_abi(solver.set_stream, &cusolverDnSetStream));
static_assert(same_abi(solver.create_params, &cusolverDnCreateParams));
static_assert(same_abi(solver.create_gesvdj_info, &cusolverDnCreateGesvdjInfo));
static_assert(same_abi(solver.blas_create, &cublasCreate_v2));
static_assert(same_abi(solver.blas_set_stream, &cublasSetStream_v2));

#define INGOT_SAME_GENERIC(member, name)                           \
  static_assert(same_abi(solver.member.run, &cusolverDnX##name) && \
                same_abi(solver.member.buffer_size, &cusolverDnX##name##_bufferSize))
INGOT_SAME_GENERIC(xpotrf, potrf);
INGOT_SAME_GENERIC(xgeqrf, geqrf);
INGOT_SAME_GENERIC(xsyevd, syevd);
INGOT_SAME_GENERIC(xgesvd, gesvd);
static_assert(same_abi(solver.xgesvdp, &cusolverDnXgesvdp));
static_assert(same_abi(solver.xgesvdp_buffer_size, &cusolverDnXgesvdp_bufferSize));
#if CUSOLVER_VERSION >= 11702
INGOT_SAME_GENERIC(xgeev, geev);
static_assert(same_abi(solver.xsyev_batched, &cusolverDnXsyevBatched));
static_assert(same_abi(solver.xsyev_batched_buffer_size, &cusolverDnXsyevBatched_bufferSize));
#endif
#undef INGOT_SAME_GENERIC

/// A family's members differ only in their numbers, which Ingot passes as void.
template <class T>
struct WithoutNumbers {
  using Type = T;
};
template <class T>
requires std::is_same_v < std::remove_const_t<T>,
double > struct WithoutNumbers<T> { using Type = void; };
template <class T>
struct WithoutNumbers<T*> {
  using Type = typename WithoutNumbers<std::remove_const_t<T>>::Type*;
};

template <class Family, class Result, class... Parameters>
constexpr bool same_family(const Family& ours, Result (* /*for_doubles*/)(Parameters...)) {
  return same_abi(ours[1],
                  static_cast<Result (*)(typename WithoutNumbers<Parameters>::Type...)>(nullptr));
}
static_assert(same_family(solver.getrf_buffer_size, &cusolverDnDgetrf_bufferSize));
static_assert(same_family(solver.getrf, &cusolverDnDgetrf));
static_assert(same_family(solver.orgqr_buffer_size, &cusolverDnDorgqr_bufferSize));
static_assert(same_family(solver.orgqr, &cusolverDnDorgqr));
static_assert(same_family(solver.potrf_batched, &cusolverDnDpotrfBatched));
static_assert(same_family(solver.gesvdj_batched_buffer_size, &cusolverDnDgesvdjBatched_bufferSize));
static_assert(same_family(solver.gesvdj_batched, &cusolverDnDgesvdjBatched));
static_assert(same_family(solver.blas_getrf_batched, &cublasDgetrfBatched));
static_assert(same_family(solver.blas_trsm, &cublasDtrsm_v2));
static_assert(same_family(solver.blas_trsm_batched, &cublasDtrsmBatched));
static_assert(same_family(solver.blas_geam, &cublasDgeam));

static_assert(same(Cusolver::Status::alloc_failed, CUSOLVER_STATUS_ALLOC_FAILED));
static_assert(same(Cusolver::Status::invalid_value, CUSOLVER_STATUS_INVALID_VALUE));
static_assert(same(Cusolver::Fill::lower, CUBLAS_FILL_MODE_LOWER));
static_assert(same(Cusolver::Fill::upper, CUBLAS_FILL_MODE_UPPER));
static_assert(same(Cusolver::Diagonal::stored, CUBLAS_DIAG_NON_UNIT));
static_assert(same(Cusolver::Diagonal::unit, CUBLAS_DIAG_UNIT));
static_assert(same(Cusolver::Operation::adjoint, CUBLAS_OP_C));
static_assert(same(Cusolver::Side::left, CUBLAS_SIDE_LEFT));
static_assert(same(Cusolver::Vectors::without, CUSOLVER_EIG_MODE_NOVECTOR));
static_assert(same(Cusolver::Vectors::with, CUSOLVER_EIG_MODE_VECTOR));

}  // namespace
}  // namespace ingot::routines

#endif
