// This process's place in the job, from its first distributed call until MPI ends.
#pragma once

#include <memory>
#include <string>

#include "dist/channel.hpp"
#include "dist/communicator.hpp"
#include "dist/partition.hpp"
#include "dist/settings.hpp"

namespace ingot::dist {

class Job {
 public:
  explicit Job(MPI_Comm communicator);

  const Communicator& ranks() const { return ranks_; }
  int rank() const { return ranks_.rank(); }
  Device device() const { return device_; }
  /// Whether a block is the whole array, so that the core's own operation will do.
  bool is_alone() const { return ranks_.size() == 1 && !settings.lone_rank_exchanges; }
  Partition even(int64_t extent) const { return Partition::even(extent, ranks_.size()); }

  /// For memory on the CPU or on this rank's device.
  Channel& channel(Device device);

  Traffic traffic;

 private:
  void connect();

  Communicator ranks_;
  Device device_;
  std::unique_ptr<Channel> host_channel_;
  std::unique_ptr<Channel> device_channel_;
};

/// Joins MPI_COMM_WORLD on first use.
Job& job();

/// Prints this rank's number and the `reason`, and ends every rank. Any thread may call it.
[[noreturn]] void end_job(std::string reason);

}  // namespace ingot::dist
