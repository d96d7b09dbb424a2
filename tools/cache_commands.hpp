// The subcommands of `ingot cache`. Each prints its result, and throws an Error on failure.
#pragma once

#include <optional>
#include <string>

#include "runtime/cache/disk_cache.hpp"

namespace ingot::tool {

using runtime::DiskCache;

struct ListOptions {
  /// "used", "name", "size" or "compile".
  std::string order = "used";
  /// Parts that the name and the target must contain.
  std::string name;
  std::string target;
  bool as_json = false;
};

enum class Detail { summary, source, ptx };

/// The cache in `folder`, or else the one that programs use. Throws if it exists and is not
/// trusted.
DiskCache open_cache(const std::optional<std::string>& folder);

void list(const DiskCache& cache, const ListOptions& options);
void show(const DiskCache& cache, const std::string& id_prefix, Detail detail);
void print_stats(const DiskCache& cache);
void verify(const DiskCache& cache, bool repairs);
void prune(const DiskCache& cache, const std::optional<std::string>& max_size,
           const std::optional<std::string>& older_than);
void clear(const DiskCache& cache);

}  // namespace ingot::tool
