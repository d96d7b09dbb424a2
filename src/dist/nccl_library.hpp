// NCCL as a table of functions, so that Ingot builds and runs without it. The types and values are
// those of nccl.h, and a test compares them with it.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/platform.hpp"

namespace ingot::dist {

/// Members are named as NCCL's functions are: all_gather is ncclAllGather.
struct Nccl {
  enum class Result : int { success = 0, invalid_argument = 4, remote_error = 6, in_progress = 7 };
  /// Everything travels as bytes, since NCCL lacks several of Ingot's dtypes.
  enum class Type : int { byte = 1 };
  struct UniqueId {
    std::array<char, 128> bytes;
  };
  using Comm = struct OpaqueComm*;
  using Stream = runtime::cuda::StreamHandle;

  const char* (*get_error_string)(Result result);
  Result (*get_unique_id)(UniqueId* id);
  Result (*comm_init_rank)(Comm* comm, int ranks, UniqueId id, int rank);
  Result (*comm_destroy)(Comm comm);
  Result (*comm_get_async_error)(Comm comm, Result* error);
  Result (*group_start)();
  Result (*group_end)();
  Result (*send)(const void* source, size_t count, Type type, int peer, Comm comm, Stream stream);
  Result (*recv)(void* target, size_t count, Type type, int peer, Comm comm, Stream stream);
  Result (*all_gather)(const void* source, void* target, size_t count, Type type, Comm comm,
                       Stream stream);

  /// Throws a DeviceError unless the call named `call` succeeded.
  void check(Result result, std::string_view call) const;
};

/// Throws a DeviceError.
Nccl load_nccl(const std::string& path);

/// The one that INGOT_NCCL names or a search finds for this rank's GPU, loaded on first use; else
/// null.
const Nccl* system_nccl(const runtime::cuda::Platform& platform);

}  // namespace ingot::dist
