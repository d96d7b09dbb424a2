// The commands that survey the cache and shrink it.
#include "cache_commands.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::tool {
namespace {

using runtime::format_bytes;
using Listings = std::vector<DiskCache::Listing>;

/// What a line of the list says.
struct Summary {
  DiskCache::Listing file;
  std::string name;
  std::string target;
  std::chrono::microseconds compile_time;
};

void sort(std::vector<Summary>& kernels, std::string_view order) {
  std::stable_sort(kernels.begin(), kernels.end(), [&](const Summary& a, const Summary& b) {
    if (order == "name") return a.name < b.name;
    if (order == "target") return a.target < b.target;
    if (order == "size") return a.file.bytes > b.file.bytes;
    if (order == "compile") return a.compile_time > b.compile_time;
    return a.file.last_use > b.file.last_use;
  });
}

void print_json(const std::vector<Summary>& kernels) {
  using Json = nlohmann::ordered_json;
  auto objects = Json::array();
  for (const auto& [file, name, target, compile_time] : kernels) {
    objects.push_back({{"id", file.id()},
                       {"name", name},
                       {"target", target},
                       {"bytes", file.bytes},
                       {"compile_seconds", std::chrono::duration<double>(compile_time).count()},
                       {"last_use", std::chrono::system_clock::to_time_t(file.last_use)}});
  }
  fmt::print("{}\n", objects.dump(2, ' ', false, Json::error_handler_t::replace));
}

struct Total {
  size_t kernels = 0;
  int64_t bytes = 0;
  std::chrono::microseconds compile_time{};
};

void remove_all(const DiskCache& cache, const Listings& unwanted) {
  Total removed;
  for (const DiskCache::Listing& listing : unwanted) {
    if (!cache.remove(listing)) continue;
    ++removed.kernels;
    removed.bytes += listing.bytes;
  }
  cache.remove_abandoned_drafts();
  fmt::print("Removed {}, {}.\n", kernels_text(removed.kernels), format_bytes(removed.bytes));
  if (removed.kernels < unwanted.size()) {
    fail<IoError>("{} could not be removed: is {} read-only?",
                  kernels_text(unwanted.size() - removed.kernels), cache.folder());
  }
}

}  // namespace

void list(const DiskCache& cache, const Filter& filter, const ListOptions& options) {
  std::vector<Summary> kernels;
  for_each_entry(cache, filter, [&](const DiskCache::Listing& listing, const CacheEntry& entry) {
    kernels.push_back({listing, entry.recipe.source.name, entry.recipe.target, entry.compile_time});
  });
  sort(kernels, options.order);
  if (options.is_reversed) std::reverse(kernels.begin(), kernels.end());
  if (options.as_json) return print_json(kernels);

  std::vector<std::vector<std::string>> rows{
      {"ID", "NAME", "TARGET", "SIZE", "COMPILE", "LAST USE"}};
  for (const auto& [file, name, target, compile_time] : kernels) {
    rows.push_back({file.id(), name, target, format_bytes(file.bytes), duration_text(compile_time),
                    age_text(file.last_use)});
  }
  print_table("<<<>><", rows);
}

void print_stats(const DiskCache& cache) {
  Total all;
  std::map<std::string, Total> by_target;
  for_each_entry(cache, {}, [&](const DiskCache::Listing& listing, const CacheEntry& entry) {
    for (Total* total : {&all, &by_target[entry.recipe.target]}) {
      ++total->kernels;
      total->bytes += listing.bytes;
      total->compile_time += entry.compile_time;
    }
  });
  print_table("<<", {{"Folder:", cache.folder()},
                     {"Kernels:", std::to_string(all.kernels)},
                     {"Size:", format_bytes(all.bytes) + " of " + format_bytes(cache.capacity())},
                     {"Compile time:", duration_text(all.compile_time)}});
  if (by_target.empty()) return;

  std::vector<std::vector<std::string>> rows{{}, {"TARGET", "KERNELS", "SIZE", "COMPILE"}};
  for (const auto& [target, total] : by_target) {
    rows.push_back({target, std::to_string(total.kernels), format_bytes(total.bytes),
                    duration_text(total.compile_time)});
  }
  print_table("<>>>", rows);
}

void verify(const DiskCache& cache, bool repairs) {
  size_t whole = 0;
  Listings damaged;
  for (const DiskCache::Listing& listing : cache.list()) {
    // A running program may evict an entry meanwhile, and even store it again.
    const bool is_whole = cache.read(listing).has_value();
    whole += is_whole ? 1 : 0;
    if (is_whole || !cache.holds(listing) || cache.read(listing)) continue;
    fmt::print("{} is damaged: {}/{}\n", listing.id(), cache.folder(), listing.file_name);
    damaged.push_back(listing);
  }
  fmt::print("Checked {}: {} damaged.\n", kernels_text(whole + damaged.size()),
             damaged.empty() ? "none" : std::to_string(damaged.size()));
  if (damaged.empty()) return;
  if (!repairs) fail<IoError>("the cache has damaged kernels; --repair removes them");
  remove_all(cache, damaged);
}

void prune(const DiskCache& cache, const std::optional<std::string>& max_size,
           const std::optional<std::string>& older_than) {
  constexpr int64_t unbounded = std::numeric_limits<int64_t>::max();
  if (!max_size && !older_than) fail<ValueError>("prune needs --max-size or --older-than");
  const std::optional<int64_t> room = max_size ? runtime::parse_bytes(*max_size) : unbounded;
  if (!room) fail<ValueError>("--max-size: '{}' is not a size such as 500M or 2GiB", *max_size);
  const std::optional<int64_t> age = older_than ? parse_age(*older_than) : unbounded;
  if (!age) {
    fail<ValueError>("--older-than: '{}' is not an age such as 2w, 30d, 12h, 5m or 90s",
                     *older_than);
  }

  Listings listings = cache.list();
  std::ranges::sort(listings, std::greater(), &DiskCache::Listing::last_use);
  Listings unwanted;
  int64_t bytes = 0;
  for (const DiskCache::Listing& listing : listings) {
    bytes += listing.bytes;
    if (bytes > *room || seconds_since(listing.last_use) >= *age) unwanted.push_back(listing);
  }
  remove_all(cache, unwanted);
}

void clear(const DiskCache& cache) { remove_all(cache, cache.list()); }

}  // namespace ingot::tool
