#include "cache_commands.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "core/fail.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/environment.hpp"

namespace ingot::tool {
namespace {

using Clock = std::chrono::system_clock;
using runtime::format_bytes;

struct TimeUnit {
  char letter;
  int64_t seconds;
};
constexpr std::array<TimeUnit, 4> time_units{{{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};

/// What a line of the list says. Sources and binaries are left on disk, as a cache may be large.
struct Summary {
  std::string id;
  std::string name;
  std::string target;
  int64_t bytes;
  double compile_seconds;
  Clock::time_point last_use;
};

/// The builds of one kernel share the start of their file names, so a prefix of that will not do.
std::string id_of(const DiskCache::Listing& listing) {
  constexpr size_t length = 10;
  return runtime::Digest().add(listing.file_name).text().substr(0, length);
}

Summary summarize(const DiskCache::Listing& listing, const runtime::CacheEntry& entry) {
  return {id_of(listing),
          entry.recipe.source.name,
          entry.recipe.target,
          listing.bytes,
          std::chrono::duration<double>(entry.compile_time).count(),
          listing.last_use};
}

/// Of the whole entries.
std::vector<Summary> summaries(const DiskCache& cache) {
  std::vector<Summary> found;
  for (const DiskCache::Listing& listing : cache.list()) {
    if (const auto entry = cache.read(listing)) found.push_back(summarize(listing, *entry));
  }
  return found;
}

int64_t seconds_since(Clock::time_point moment) {
  return std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - moment).count();
}

std::string age_text(Clock::time_point moment) {
  const int64_t age = seconds_since(moment);
  for (const auto& [letter, seconds] : time_units) {
    if (age >= seconds) return fmt::format("{}{} ago", age / seconds, letter);
  }
  return "just now";
}

int64_t parse_age(std::string_view text) {
  for (const auto& [letter, seconds] : time_units) {
    if (!text.ends_with(letter)) continue;
    const std::optional<int64_t> count = runtime::parse_count(text.substr(0, text.size() - 1));
    int64_t age = 0;
    if (count && !__builtin_mul_overflow(*count, seconds, &age)) return age;
  }
  fail<ValueError>("--older-than: '{}' is not an age such as 30d, 12h, 5m or 90s", text);
}

void sort(std::vector<Summary>& kernels, std::string_view order) {
  std::stable_sort(kernels.begin(), kernels.end(), [&](const Summary& a, const Summary& b) {
    if (order == "name") return a.name < b.name;
    if (order == "size") return a.bytes > b.bytes;
    return order == "compile" ? a.compile_seconds > b.compile_seconds : a.last_use > b.last_use;
  });
}

void print_json(const std::vector<Summary>& kernels) {
  auto objects = nlohmann::ordered_json::array();
  for (const Summary& kernel : kernels) {
    objects.push_back({{"id", kernel.id},
                       {"name", kernel.name},
                       {"target", kernel.target},
                       {"bytes", kernel.bytes},
                       {"compile_seconds", kernel.compile_seconds},
                       {"last_use", Clock::to_time_t(kernel.last_use)}});
  }
  fmt::print("{}\n", objects.dump(2));
}

void print_table(const std::vector<Summary>& kernels) {
  size_t width = std::string_view("NAME").size();
  for (const Summary& kernel : kernels) width = std::max(width, kernel.name.size());
  const auto print_row = [](const auto&... cells) {
    fmt::print("{:<10}  {:<{}}  {:<9}  {:>10}  {:>8}  {}\n", cells...);
  };
  print_row("ID", "NAME", width, "TARGET", "SIZE", "COMPILE", "LAST USE");
  for (const Summary& kernel : kernels) {
    print_row(kernel.id, kernel.name, width, kernel.target, format_bytes(kernel.bytes),
              fmt::format("{:.0f} ms", kernel.compile_seconds * 1e3), age_text(kernel.last_use));
  }
}

/// Runs `removal`, and reports what went. It looks afterwards, since a folder may be read-only.
void report_removal(const DiskCache& cache, const std::function<void()>& removal) {
  std::map<std::string, int64_t> gone;
  for (const DiskCache::Listing& listing : cache.list()) gone[listing.file_name] = listing.bytes;
  removal();
  for (const DiskCache::Listing& listing : cache.list()) gone.erase(listing.file_name);
  int64_t bytes = 0;
  for (const auto& file : gone) bytes += file.second;
  fmt::print("Removed {} kernel{}, {}.\n", gone.size(), gone.size() == 1 ? "" : "s",
             format_bytes(bytes));
}

}  // namespace

DiskCache open_cache(const std::optional<std::string>& folder) {
  const DiskCache usual = DiskCache::from_environment();
  const std::string path = folder.value_or(usual.folder());
  if (path.empty()) fail<IoError>("there is no cache folder: pass --dir or set INGOT_CACHE_DIR");
  if (std::filesystem::exists(path) && !DiskCache(path, 0).is_usable()) {
    fail<IoError>(
        "{} is not used as a cache: it must be a folder of yours that others cannot write to "
        "(chmod go-w)",
        path);
  }
  return {path, usual.capacity()};
}

void list(const DiskCache& cache, const ListOptions& options) {
  std::vector<Summary> kernels = summaries(cache);
  std::erase_if(kernels, [&](const Summary& kernel) {
    return kernel.name.find(options.name) == std::string::npos ||
           kernel.target.find(options.target) == std::string::npos;
  });
  sort(kernels, options.order);
  if (options.as_json) return print_json(kernels);
  print_table(kernels);
}

void show(const DiskCache& cache, const std::string& id_prefix, Detail detail) {
  std::vector<DiskCache::Listing> matches = cache.list();
  std::erase_if(matches,
                [&](const auto& listing) { return !id_of(listing).starts_with(id_prefix); });
  if (matches.empty()) fail<ValueError>("no kernel's id starts with '{}'", id_prefix);
  if (matches.size() > 1) {
    fail<ValueError>("{} ids start with '{}': give a longer prefix", matches.size(), id_prefix);
  }
  const std::optional<runtime::CacheEntry> entry = cache.read(matches.front());
  if (!entry)
    fail<IoError>("{} is damaged: run ingot cache verify --repair", id_of(matches.front()));

  const Summary kernel = summarize(matches.front(), *entry);
  if (detail == Detail::source) return fmt::print("{}", entry->recipe.source.text);
  if (detail == Detail::ptx) {
    if (entry->code.ptx.empty())
      fail<ValueError>("{} is for {}, and has no PTX", kernel.id, kernel.target);
    return fmt::print("{}", entry->code.ptx);
  }
  fmt::print("Id:        {}\nName:      {}\nTarget:    {}\nSize:      {}\n", kernel.id, kernel.name,
             kernel.target, format_bytes(kernel.bytes));
  fmt::print("Compile:   {:.0f} ms\nLast use:  {}\nCompiler:  {}\nOptions:   {}\n\n{}",
             kernel.compile_seconds * 1e3, age_text(kernel.last_use), entry->recipe.compiler,
             entry->recipe.options, entry->recipe.source.description);
}

void print_stats(const DiskCache& cache) {
  const std::vector<Summary> kernels = summaries(cache);
  std::map<std::string, int> by_target;
  int64_t bytes = 0;
  double seconds = 0;
  for (const Summary& kernel : kernels) {
    ++by_target[kernel.target];
    bytes += kernel.bytes;
    seconds += kernel.compile_seconds;
  }
  fmt::print(
      "Folder:        {}\nSize:          {} of {}\nCompile time:  {:.1f} s\nKernels:       {}\n",
      cache.folder(), format_bytes(bytes), format_bytes(cache.capacity()), seconds, kernels.size());
  for (const auto& [target, count] : by_target) fmt::print("  {:<13}{}\n", target, count);
}

void verify(const DiskCache& cache, bool repairs) {
  // A running program may evict an entry meanwhile, and one that is gone is not damaged.
  const auto is_there = [&](const DiskCache::Listing& listing) {
    return std::filesystem::exists(std::filesystem::path(cache.folder()) / listing.file_name);
  };
  int whole = 0;
  int left_damaged = 0;
  for (const DiskCache::Listing& listing : cache.list()) {
    if (cache.read(listing)) {
      ++whole;
    } else if (is_there(listing)) {
      if (repairs) cache.remove(listing);
      const bool is_left = is_there(listing);
      left_damaged += is_left ? 1 : 0;
      fmt::print("{} is damaged{}\n", id_of(listing), is_left ? "" : ", and was removed");
    }
  }
  fmt::print("Whole kernels: {}\n", whole);
  if (left_damaged == 0) return;
  fail<IoError>("damaged kernels: {}; {}", left_damaged,
                repairs ? "they could not be removed" : "--repair removes them");
}

void prune(const DiskCache& cache, const std::optional<std::string>& max_size,
           const std::optional<std::string>& older_than) {
  if (!max_size && !older_than) fail<ValueError>("prune needs --max-size or --older-than");
  const std::optional<int64_t> bytes = max_size ? runtime::parse_bytes(*max_size) : std::nullopt;
  if (max_size && !bytes)
    fail<ValueError>("--max-size: '{}' is not a size such as 500M or 2GiB", *max_size);
  const int64_t age = older_than ? parse_age(*older_than) : std::numeric_limits<int64_t>::max();
  report_removal(cache, [&] {
    for (const DiskCache::Listing& listing : cache.list()) {
      if (seconds_since(listing.last_use) >= age) cache.remove(listing);
    }
    if (bytes) cache.prune(*bytes);
  });
}

void clear(const DiskCache& cache) {
  report_removal(cache, [&] {
    for (const DiskCache::Listing& listing : cache.list()) cache.remove(listing);
  });
}

}  // namespace ingot::tool
