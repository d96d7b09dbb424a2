// What the machine and the process's control groups, of version 1 or 2, let the process use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace ingot::runtime {

/// The limits of a group's ancestors count too. What cannot be read is no limit: a huge number.
class SystemLimits {
 public:
  /// `root` holds /proc and the groups' mounts.
  explicit SystemLimits(const std::filesystem::path& root = "/");

  /// The quota of processor time in cores, rounded up.
  int64_t core_quota() const { return core_quota_; }
  /// Without swap.
  int64_t memory_bytes() const { return memory_bytes_; }
  /// How much more may be written to now before Linux kills a process. It counts swap, and the
  /// caches that Linux would drop.
  int64_t available_bytes() const;

 private:
  std::filesystem::path meminfo_;
  /// Those that have a memory limit.
  std::vector<std::filesystem::path> groups_;
  int64_t core_quota_;
  int64_t memory_bytes_;
};

/// This process's, as they were on first use.
const SystemLimits& system_limits();

}  // namespace ingot::runtime
