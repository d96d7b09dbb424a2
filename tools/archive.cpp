// ingot cache export and import.
#include <algorithm>
#include <map>
#include <ostream>

#include "archive_format.hpp"
#include "cache_commands.hpp"
#include "core/fail.hpp"
#include "io/access.hpp"
#include "io/user_files.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::tool {
namespace {

using TargetCounts = std::map<std::string, size_t>;

/// "3 kernels (2 for sm_90, 1 for x86-64-v3)"
std::string contents_text(const TargetCounts& counts) {
  size_t total = 0;
  std::string parts;
  for (const auto& [target, count] : counts) {
    total += count;
    parts += fmt::format("{}{} for {}", parts.empty() ? " (" : ", ", count, target);
  }
  return kernels_text(total) + (parts.empty() ? "" : parts + ")");
}

/// It stops reading a file that is no archive, or that outgrows the cache.
std::string read_archive(const DiskCache& cache, const std::string& path,
                         std::string_view context) {
  // An archive of no kernels suits any cache.
  const int64_t room =
      std::max<int64_t>(cache.lasting_capacity(), std::ssize(ArchiveWriter().finish()));
  std::string bytes;
  files::read_file(path, context, [&](std::istream& stream, std::optional<int64_t> size) {
    const files::Source source = files::source_of(stream);
    bytes = files::read_up_to(source, std::ssize(archive_signature));
    if (bytes != archive_signature) return;
    if (size.value_or(0) <= room) bytes += files::read_up_to(source, room);
    if (size.value_or(std::ssize(bytes)) > room) {
      fail<IoError>("{}: it would not stay in a cache of {}; raise INGOT_CACHE_SIZE", context,
                    runtime::format_bytes(cache.capacity()));
    }
  });
  return bytes;
}

}  // namespace

void export_archive(const DiskCache& cache, const Filter& filter, const std::string& path) {
  ArchiveWriter writer;
  TargetCounts counts;
  for_each_entry(cache, filter, [&](const DiskCache::Listing& /*file*/, const CacheEntry& entry) {
    writer.add(entry);
    ++counts[entry.recipe.target];
  });
  const std::string bytes = std::move(writer).finish();
  files::write_file(path, files::context_of("export", path),
                    [&](std::ostream& stream) { files::sink_of(stream)(bytes); });
  fmt::print("Exported {} to {}, {}.\n", contents_text(counts), path,
             runtime::format_bytes(std::ssize(bytes)));
}

/// An archive names no files. The cache names each after its contents, so none can land elsewhere.
void import_archive(DiskCache& cache, const std::string& path) {
  const std::string context = files::context_of("import", path);
  const std::vector<CacheEntry> entries =
      parse_archive(read_archive(cache, path, context), context);
  TargetCounts counts;
  for (const CacheEntry& entry : entries) {
    if (!cache.store(entry)) {
      fail<IoError>("{}: cannot write to {}: is it full or read-only?", context, cache.folder());
    }
    ++counts[entry.recipe.target];
  }
  fmt::print("Imported {} into {}.\n", contents_text(counts), cache.folder());
}

}  // namespace ingot::tool
