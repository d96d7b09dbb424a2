// The subcommands of `ingot cache`. Each prints its result, and throws an Error on failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "listing.hpp"

namespace ingot::tool {

struct ListOptions {
  /// "used", "name", "target", "size" or "compile".
  std::string order = "used";
  bool is_reversed = false;
  bool as_json = false;
};

enum class Detail : uint8_t { summary, source, ptx, assembly };

void list(const DiskCache& cache, const Filter& filter, const ListOptions& options);
void show(const DiskCache& cache, const std::string& id_prefix, Detail detail);
void print_stats(const DiskCache& cache);
void verify(const DiskCache& cache, bool repairs);
void prune(const DiskCache& cache, const std::optional<std::string>& max_size,
           const std::optional<std::string>& older_than);
void clear(const DiskCache& cache);

void export_archive(const DiskCache& cache, const Filter& filter, const std::string& path);
/// It checks the whole archive before it stores anything.
void import_archive(DiskCache& cache, const std::string& path);

}  // namespace ingot::tool
