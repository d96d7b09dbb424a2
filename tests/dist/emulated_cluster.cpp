#include "emulated_cluster.hpp"

#include <mpi.h>

#include <atomic>
#include <utility>
#include <vector>

#include "dist/channel.hpp"
#include "emulator/emulator.hpp"
#include "runtime/devices.hpp"

namespace ingot::emulator {
namespace {

using dist::Nccl;
namespace cuda = runtime::cuda;

int installed_gpus = 0;

cuda::Driver driver_of_several_gpus() {
  cuda::Driver table = driver();
  table.device_get_count = [](int* count) {
    *count = installed_gpus;
    return cuda::Result::success;
  };
  table.device_get_attribute = [](int* value, cuda::DeviceAttribute which, cuda::DeviceHandle gpu) {
    const cuda::Result result = driver().device_get_attribute(value, which, gpu);
    if (which == dist::bus_attributes[1]) *value = gpu;
    return result;
  };
  return table;
}

constexpr Nccl::UniqueId the_unique_id{{'i', 'd'}};

struct Posted {
  /// One of the two is null.
  const void* source;
  void* target;
  size_t bytes;
  int peer;
  Nccl::Stream stream;
};

MPI_Comm nccl_ranks = MPI_COMM_NULL;
std::atomic<Nccl::Result> network_state = Nccl::Result::success;
int open_groups = 0;
std::vector<Posted> posted;

void demand(cuda::Result result) { driver().check(result, "a copy of NCCL's"); }

Nccl::Result run_posted() {
  const std::vector<Posted> all = std::exchange(posted, {});
  std::vector<void*> pinned(all.size());
  std::vector<MPI_Request> requests(all.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const auto& [source, target, bytes, peer, stream] = all[index];
    const auto count = static_cast<int>(bytes);
    demand(driver().mem_host_alloc(&pinned[index], bytes, 0));
    if (target != nullptr) {
      MPI_Irecv(pinned[index], count, MPI_BYTE, peer, 0, nccl_ranks, &requests[index]);
      continue;
    }
    demand(driver().memcpy_dtoh_async(pinned[index], cuda::device_pointer(source), bytes, stream));
    demand(driver().stream_synchronize(stream));
    MPI_Isend(pinned[index], count, MPI_BYTE, peer, 0, nccl_ranks, &requests[index]);
  }
  std::vector<MPI_Status> statuses(all.size());
  MPI_Waitall(static_cast<int>(all.size()), requests.data(), statuses.data());
  for (size_t index = 0; index < all.size(); ++index) {
    const auto& [source, target, bytes, peer, stream] = all[index];
    if (target == nullptr) continue;
    int count = 0;
    MPI_Get_count(&statuses[index], MPI_BYTE, &count);
    // Unlike MPI, NCCL needs both sides to give the same count.
    if (std::cmp_not_equal(count, bytes)) return Nccl::Result::invalid_argument;
    // The copy is left waiting on the stream, so its source is never freed.
    demand(driver().memcpy_htod_async(cuda::device_pointer(target), pinned[index], bytes, stream));
  }
  return Nccl::Result::success;
}

/// Outside a group, a call blocks until its peer makes the matching one.
Nccl::Result post_call(const Posted& call) {
  int ranks = 0;
  MPI_Comm_size(nccl_ranks, &ranks);
  if (call.peer < 0 || call.peer >= ranks) return Nccl::Result::invalid_argument;
  posted.push_back(call);
  return open_groups > 0 ? Nccl::Result::success : run_posted();
}

Nccl::Result gather_all(const void* source, void* target, size_t bytes, Nccl::Type /*type*/,
                        Nccl::Comm /*comm*/, Nccl::Stream stream) {
  int ranks = 0;
  MPI_Comm_size(nccl_ranks, &ranks);
  for (int peer = 0; peer < ranks; ++peer) {
    posted.push_back({source, nullptr, bytes, peer, stream});
    posted.push_back(
        {nullptr, static_cast<std::byte*>(target) + peer * bytes, bytes, peer, stream});
  }
  return run_posted();
}

Nccl::Result join_ranks(Nccl::Comm* comm, int ranks, Nccl::UniqueId id, int rank) {
  if (nccl_ranks == MPI_COMM_NULL) MPI_Comm_dup(MPI_COMM_WORLD, &nccl_ranks);
  int true_ranks = 0;
  int true_rank = 0;
  MPI_Comm_size(nccl_ranks, &true_ranks);
  MPI_Comm_rank(nccl_ranks, &true_rank);
  *comm = nullptr;
  const bool is_valid = ranks == true_ranks && rank == true_rank && id.bytes == the_unique_id.bytes;
  return is_valid ? Nccl::Result::success : Nccl::Result::invalid_argument;
}

}  // namespace

void install_gpus(int count) {
  static const cuda::Driver table = driver_of_several_gpus();
  installed_gpus = count;
  for (int index = 0; index < count; ++index) {
    const Device gpu = Device::cuda(index);
    runtime::install_backend(gpu,
                             make_backend(cuda::Context(table, gpu), make_compiler(),
                                          /*pooling=*/false, {.cub = cub_part, .cublas = cublas}));
  }
}

void break_network() { network_state = Nccl::Result::remote_error; }

const Nccl* nccl() {
  static constexpr Nccl table{
      .get_error_string =
          [](Nccl::Result result) {
            return result == Nccl::Result::remote_error ? "a network error" : "invalid argument";
          },
      .get_unique_id =
          [](Nccl::UniqueId* id) {
            *id = the_unique_id;
            return Nccl::Result::success;
          },
      .comm_init_rank = join_ranks,
      .comm_destroy = [](Nccl::Comm /*comm*/) { return Nccl::Result::success; },
      .comm_get_async_error =
          [](Nccl::Comm /*comm*/, Nccl::Result* error) {
            *error = network_state;
            return Nccl::Result::success;
          },
      .group_start =
          [] {
            ++open_groups;
            return Nccl::Result::success;
          },
      .group_end = [] { return --open_groups > 0 ? Nccl::Result::success : run_posted(); },
      .send =
          [](const void* source, size_t bytes, Nccl::Type /*type*/, int peer, Nccl::Comm /*comm*/,
             Nccl::Stream stream) {
            return post_call({source, nullptr, bytes, peer, stream});
          },
      .recv =
          [](void* target, size_t bytes, Nccl::Type /*type*/, int peer, Nccl::Comm /*comm*/,
             Nccl::Stream stream) {
            return post_call({nullptr, target, bytes, peer, stream});
          },
      .all_gather = gather_all,
  };
  return &table;
}

}  // namespace ingot::emulator
