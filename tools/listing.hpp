// What the commands say about an entry of the cache, and how they choose entries.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/disk_cache.hpp"

namespace ingot::tool {

using runtime::CacheEntry;
using runtime::DiskCache;

/// The cache in `folder`, or else the one that programs use. Throws if it exists and is not
/// trusted.
DiskCache open_cache(const std::optional<std::string>& folder);

/// Parts that a kernel's name and target must contain.
struct Filter {
  std::string name;
  std::string target;
};

/// Visits the whole entries that pass the filter, one at a time, as a cache may be large.
void for_each_entry(const DiskCache& cache, const Filter& filter,
                    const std::function<void(const DiskCache::Listing&, const CacheEntry&)>& visit);

int64_t seconds_since(std::chrono::system_clock::time_point moment);
/// "3d ago".
std::string age_text(std::chrono::system_clock::time_point moment);
/// The seconds in "30d", "12h" and the like.
std::optional<int64_t> parse_age(std::string_view text);

/// "45 ms" or "12.5 s".
std::string duration_text(std::chrono::microseconds time);
/// "1 kernel" or "2 kernels".
std::string kernels_text(size_t count);

/// Columns as wide as their cells. `alignments` has a '<' or a '>' for each.
void print_table(std::string_view alignments, const std::vector<std::vector<std::string>>& rows);

}  // namespace ingot::tool
