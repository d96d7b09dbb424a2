// Compiled kernels in a folder that processes share, with no locks between them.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/cache/entry.hpp"
#include "runtime/os/files.hpp"

namespace ingot::runtime {

/// An entry is the file KERNEL-BUILD.kernel, where KERNEL is a digest of the source and options,
/// and BUILD one of the target and compiler. Its modification time is its last use.
///
/// A folder that is missing, full, read-only or not trusted acts as an empty cache.
class DiskCache {
 public:
  struct Listing {
    std::string file_name;
    int64_t bytes = 0;
    std::chrono::system_clock::time_point last_use;

    /// As kernel_id(), for an entry that may be damaged.
    std::string id() const;
  };

  /// An empty `folder` means no cache.
  DiskCache(const std::string& folder, int64_t capacity);

  /// The cache that INGOT_CACHE_DIR and INGOT_CACHE_SIZE describe.
  static DiskCache from_environment();

  const std::string& folder() const { return folder_; }
  int64_t capacity() const { return capacity_; }
  /// What is sure to outlast an eviction, which leaves some room to grow.
  int64_t lasting_capacity() const { return capacity_ - capacity_ / 16; }

  std::optional<CacheEntry> find(const Recipe& recipe) const;
  /// The entries with the recipe's source and options, for any target and from any compiler.
  std::vector<CacheEntry> find_other_builds(const Recipe& recipe) const;
  /// Records that an entry was used.
  void touch(const Recipe& recipe) const;
  /// Returns whether it could.
  bool store(const CacheEntry& entry);

  /// Every entry, whole or damaged.
  std::vector<Listing> list() const;
  /// Nothing if the entry is damaged, untrusted or gone. It does not count as a use.
  std::optional<CacheEntry> read(const Listing& listing) const;
  /// Returns whether it is gone.
  bool remove(const Listing& listing) const;
  /// Those of processes that died while they wrote.
  void remove_abandoned_drafts() const;
  /// Whether the entry is still there.
  bool holds(const Listing& listing) const;
  /// Whether the folder exists, and nobody else can write to it.
  bool is_usable() const { return static_cast<bool>(open_folder()); }
  /// Removes the least recently used entries until at most `bytes` remain.
  void prune(int64_t bytes) const;

 private:
  /// Closed unless the folder exists and is trusted.
  File open_folder() const;
  void enforce_capacity(int64_t added_bytes);

  std::string folder_;
  int64_t capacity_;
  /// What this process may write before it measures the folder again.
  std::atomic<int64_t> allowance_ = 0;
};

/// A short name for one build of one kernel, the same in every cache.
std::string kernel_id(const Recipe& recipe);

/// The cache that the process's back ends share: from_environment(), as of the first call.
DiskCache& process_disk_cache();

}  // namespace ingot::runtime
