#include "dist/channel.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "dist/settings.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"

namespace ingot::dist {
namespace {

/// Ranks may number their GPUs differently, so this goes by the card's place on the bus.
bool has_own_gpu(const Communicator& ranks, Device device) {
  using BusAddress = std::array<int, bus_attributes.size()>;
  const runtime::cuda::Context& context = *runtime::backend(device).context();
  BusAddress own{};
  for (size_t part = 0; part < own.size(); ++part)
    own[part] = context.attribute(bus_attributes[part]);
  const Communicator neighbours = ranks.on_this_machine();
  std::vector<BusAddress> all(neighbours.size());
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, neighbours.handle());
  return std::count(all.begin(), all.end(), own) == 1;
}

}  // namespace

std::unique_ptr<Channel> make_best_channel(const Communicator& ranks, Device device) {
  if (ranks.holds_everywhere(!device.is_cpu()) &&
      ranks.holds_everywhere(has_own_gpu(ranks, device))) {
    const Nccl* nccl = nullptr;
    ranks.together([&] { nccl = settings.nccl(runtime::backend(device).context()->platform()); });
    if (ranks.holds_everywhere(nccl != nullptr)) return make_nccl_channel(ranks, device, *nccl);
  }
  return make_mpi_channel(ranks, device);
}

}  // namespace ingot::dist
