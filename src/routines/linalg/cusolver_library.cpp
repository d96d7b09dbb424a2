#include "routines/linalg/cusolver_library.hpp"

#include "core/fail.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::routines {
namespace {

[[noreturn]] void fail_in_solver(bool is_out_of_memory, int status, std::string_view call) {
  if (is_out_of_memory) fail<OutOfMemory>("{}: the GPU's solver has no room", call);
  fail<DeviceError>("{}: the GPU's solver failed with status {}", call, status);
}

}  // namespace

void Cusolver::check(Status status, std::string_view call) {
  if (status == Status::success) return;
  fail_in_solver(status == Status::alloc_failed, static_cast<int>(status), call);
}

void Cusolver::check(Cublas::Status status, std::string_view call) {
  if (status == Cublas::Status::success) return;
  fail_in_solver(status == Cublas::Status::alloc_failed, static_cast<int>(status), call);
}

std::string find_cusolver(const cuda::Platform& platform) {
  if (const auto chosen = cuda::chosen_library("INGOT_CUSOLVER")) return *chosen;
  const auto loads = [](const std::string& path) { return load_cusolver(path).create != nullptr; };
  return cuda::find_toolkit_library("cusolver", platform.newest_toolkit(), loads);
}

Cusolver load_cusolver(const std::string& path) {
  // It depends on cuBLAS, whose functions are therefore found through it.
  const auto resolve =
      runtime::DynamicLibrary(path).resolver("cuSOLVER", "the cuSOLVER of CUDA 12.8 or later");
  const auto resolve_generic = [&](auto& generic, std::string_view name) {
    resolve(generic.buffer_size, fmt::format("cusolverDnX{}_bufferSize", name).c_str());
    resolve(generic.run, fmt::format("cusolverDnX{}", name).c_str());
  };
  const auto resolve_family = [&](auto& family, std::string_view prefix, std::string_view real,
                                  std::string_view complex = "") {
    for (size_t index = 0; index < family.size(); ++index) {
      const std::string_view name = index < 2 || complex.empty() ? real : complex;
      resolve(family[index], fmt::format("{}{}{}", prefix, "SDCZ"[index], name).c_str());
    }
  };
  Cusolver table{};
  resolve(table.create, "cusolverDnCreate");
  resolve(table.set_stream, "cusolverDnSetStream");
  resolve(table.create_params, "cusolverDnCreateParams");
  resolve(table.create_gesvdj_info, "cusolverDnCreateGesvdjInfo");
  resolve_generic(table.xpotrf, "potrf");
  resolve_generic(table.xgeqrf, "geqrf");
  resolve_generic(table.xsyevd, "syevd");
  resolve_generic(table.xgesvd, "gesvd");
  resolve_generic(table.xgeev, "geev");
  resolve(table.xgesvdp_buffer_size, "cusolverDnXgesvdp_bufferSize");
  resolve(table.xgesvdp, "cusolverDnXgesvdp");
  resolve(table.xsyev_batched_buffer_size, "cusolverDnXsyevBatched_bufferSize");
  resolve(table.xsyev_batched, "cusolverDnXsyevBatched");
  resolve_family(table.getrf_buffer_size, "cusolverDn", "getrf_bufferSize");
  resolve_family(table.getrf, "cusolverDn", "getrf");
  resolve_family(table.orgqr_buffer_size, "cusolverDn", "orgqr_bufferSize", "ungqr_bufferSize");
  resolve_family(table.orgqr, "cusolverDn", "orgqr", "ungqr");
  resolve_family(table.potrf_batched, "cusolverDn", "potrfBatched");
  resolve_family(table.gesvdj_batched_buffer_size, "cusolverDn", "gesvdjBatched_bufferSize");
  resolve_family(table.gesvdj_batched, "cusolverDn", "gesvdjBatched");
  resolve(table.blas_create, "cublasCreate_v2");
  resolve(table.blas_set_stream, "cublasSetStream_v2");
  resolve_family(table.blas_getrf_batched, "cublas", "getrfBatched");
  resolve_family(table.blas_trsm, "cublas", "trsm_v2");
  resolve_family(table.blas_trsm_batched, "cublas", "trsmBatched");
  resolve_family(table.blas_geam, "cublas", "geam");
  return table;
}

const Cusolver* system_cusolver(const cuda::Platform& platform) {
  return cuda::toolkit_table<Cusolver>(platform, find_cusolver, load_cusolver);
}

}  // namespace ingot::routines
