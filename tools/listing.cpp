#include "listing.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::tool {
namespace {

using Clock = std::chrono::system_clock;

struct TimeUnit {
  char letter;
  int64_t seconds;
};
constexpr std::array<TimeUnit, 5> time_units{
    {{'w', 604800}, {'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};

}  // namespace

DiskCache open_cache(const std::optional<std::string>& folder) {
  const DiskCache usual = DiskCache::from_environment();
  const std::string path = folder.value_or(usual.folder());
  if (path.empty()) fail<IoError>("there is no cache folder: pass --dir or set INGOT_CACHE_DIR");
  if (access(path.c_str(), F_OK) == 0 && !DiskCache(path, 0).is_usable()) {
    fail<IoError>(
        "{} is not used as a cache: it must be a folder of yours that others cannot write to "
        "(chmod go-w)",
        path);
  }
  return {path, usual.capacity()};
}

void for_each_entry(
    const DiskCache& cache, const Filter& filter,
    const std::function<void(const DiskCache::Listing&, const CacheEntry&)>& visit) {
  std::vector<DiskCache::Listing> listings = cache.list();
  std::ranges::sort(listings, {}, &DiskCache::Listing::file_name);
  for (const DiskCache::Listing& listing : listings) {
    const std::optional<CacheEntry> entry = cache.read(listing);
    if (entry && entry->recipe.source.name.find(filter.name) != std::string::npos &&
        entry->recipe.target.find(filter.target) != std::string::npos) {
      visit(listing, *entry);
    }
  }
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

std::optional<int64_t> parse_age(std::string_view text) {
  for (const auto& [letter, seconds] : time_units) {
    if (!text.ends_with(letter)) continue;
    const std::optional<int64_t> count = runtime::parse_count(text.substr(0, text.size() - 1));
    int64_t age = 0;
    if (count && !__builtin_mul_overflow(*count, seconds, &age)) return age;
  }
  return std::nullopt;
}

std::string duration_text(std::chrono::microseconds time) {
  const double seconds = std::chrono::duration<double>(time).count();
  return seconds < 1 ? fmt::format("{:.0f} ms", seconds * 1e3) : fmt::format("{:.1f} s", seconds);
}

std::string kernels_text(size_t count) {
  return fmt::format("{} kernel{}", count, count == 1 ? "" : "s");
}

void print_table(std::string_view alignments, const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(alignments.size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - row[column].size(), ' ');
      line += alignments[column] == '<' ? row[column] + padding : padding + row[column];
      line += "  ";
    }
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

}  // namespace ingot::tool
