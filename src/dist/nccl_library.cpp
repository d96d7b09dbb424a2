#include "dist/nccl_library.hpp"

#include <optional>

#include "core/fail.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::dist {

void Nccl::check(Result result, std::string_view call) const {
  if (result == Result::success) return;
  fail<DeviceError>("{} failed: {}; INGOT_NCCL=none goes through host memory instead", call,
                    get_error_string(result));
}

Nccl load_nccl(const std::string& path) {
  const auto resolve = runtime::DynamicLibrary(path).resolver("NCCL", "NCCL 2.7 or later");
  Nccl nccl{};
  resolve(nccl.get_error_string, "ncclGetErrorString");
  resolve(nccl.get_unique_id, "ncclGetUniqueId");
  resolve(nccl.comm_init_rank, "ncclCommInitRank");
  resolve(nccl.comm_destroy, "ncclCommDestroy");
  resolve(nccl.comm_get_async_error, "ncclCommGetAsyncError");
  resolve(nccl.group_start, "ncclGroupStart");
  resolve(nccl.group_end, "ncclGroupEnd");
  resolve(nccl.send, "ncclSend");
  resolve(nccl.recv, "ncclRecv");
  resolve(nccl.all_gather, "ncclAllGather");
  return nccl;
}

const Nccl* system_nccl(const runtime::cuda::Platform& platform) {
  static const std::optional<Nccl> nccl = [&] {
    const std::string path = runtime::cuda::find_nccl(platform);
    return path.empty() ? std::nullopt : std::optional(load_nccl(path));
  }();
  return nccl ? &*nccl : nullptr;
}

}  // namespace ingot::dist
