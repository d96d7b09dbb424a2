// Moving bytes between the devices of a job's ranks, through MPI or NCCL.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "dist/communicator.hpp"
#include "dist/nccl_library.hpp"
#include "ingot/dist.hpp"

namespace ingot::dist {

/// Bytes on this rank's device, at least one, that go to or come from `rank`.
struct Message {
  int rank;
  std::byte* address;
  int64_t bytes;
};

/// Its work is ordered among the kernels of the calling thread's stream.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual Transport transport() const = 0;

  /// Messages between two ranks, or from a rank to itself, pair up in order.
  virtual void exchange(std::span<const Message> sent, std::span<const Message> received) = 0;

  /// Gives every rank's `target` the `bytes` of each rank's `source`, in order of rank. They are
  /// no more than Settings::most_message_bytes.
  virtual void all_gather(const std::byte* source, std::byte* target, int64_t bytes) = 0;
};

/// The driver's attributes for a GPU's place on the PCI bus: its domain, bus and device.
inline constexpr std::array bus_attributes{runtime::cuda::DeviceAttribute{50},
                                           runtime::cuda::DeviceAttribute{33},
                                           runtime::cuda::DeviceAttribute{34}};

/// For a GPU it stages through host memory.
std::unique_ptr<Channel> make_mpi_channel(const Communicator& ranks, Device device);

/// Every rank calls it, each for a GPU of its own.
std::unique_ptr<Channel> make_nccl_channel(const Communicator& ranks, Device device,
                                           const Nccl& nccl);

/// Every rank calls it, and gets NCCL if all have that and a GPU of their own.
std::unique_ptr<Channel> make_best_channel(const Communicator& ranks, Device device);

}  // namespace ingot::dist
