// ingot cache show: all that the cache knows of one kernel.
#include <algorithm>

#include "binary.hpp"
#include "cache_commands.hpp"
#include "core/fail.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::tool {
namespace {

using runtime::format_bytes;

DiskCache::Listing find_by_prefix(const DiskCache& cache, const std::string& prefix) {
  std::vector<DiskCache::Listing> matches = cache.list();
  std::erase_if(matches, [&](const auto& listing) { return !listing.id().starts_with(prefix); });
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) {
    fail<ValueError>("no kernel's id starts with '{}'; ingot cache list shows them", prefix);
  }
  fail<ValueError>("{} ids start with '{}', such as {} and {}: give a longer prefix",
                   matches.size(), prefix, matches[0].id(), matches[1].id());
}

void print_summary(const DiskCache::Listing& listing, const CacheEntry& entry) {
  const auto& [source, options, target, compiler] = entry.recipe;
  std::vector<std::vector<std::string>> rows{
      {"Id:", listing.id()}, {"Name:", source.name}, {"Target:", target}};
  if (const auto resources = gpu_resources(entry.code.binary)) {
    rows.insert(rows.end(),
                {{"Registers:", fmt::format("{} a thread", resources->registers)},
                 {"Shared memory:", fmt::format("{} bytes a block", resources->shared_bytes)},
                 {"Local memory:", fmt::format("{} bytes a thread", resources->stack_bytes)}});
  } else if (!entry.code.ptx.empty()) {
    rows.push_back({"Registers:", "the driver decides them, when it compiles the PTX"});
  }
  rows.insert(rows.end(), {{"Size:", format_bytes(listing.bytes)},
                           {"Compile time:", duration_text(entry.compile_time)},
                           {"Last use:", age_text(listing.last_use)},
                           {"Compiler:", compiler},
                           {"Options:", options}});
  print_table("<<", rows);
  fmt::print("\nFused operations and mapping, with the extents that it was compiled for:\n\n");
  for (std::string_view lines = source.description; !lines.empty();) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    fmt::print("  {}\n", line);
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
}

}  // namespace

void show(const DiskCache& cache, const std::string& id_prefix, Detail detail) {
  const DiskCache::Listing listing = find_by_prefix(cache, id_prefix);
  const std::optional<CacheEntry> entry = cache.read(listing);
  if (!entry) fail<IoError>("{} is damaged: run ingot cache verify --repair", listing.id());
  if (detail == Detail::ptx && entry->code.ptx.empty()) {
    fail<ValueError>("{} is for {}, and has no PTX; try --asm", listing.id(), entry->recipe.target);
  }
  switch (detail) {
    case Detail::summary: return print_summary(listing, *entry);
    case Detail::source: return fmt::print("{}", entry->recipe.source.text);
    case Detail::ptx: return fmt::print("{}", entry->code.ptx);
    case Detail::assembly: return fmt::print("{}", disassemble(*entry));
  }
}

}  // namespace ingot::tool
