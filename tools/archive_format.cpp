#include "archive_format.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::tool {
namespace {

constexpr int64_t format_version = 1;

}  // namespace

ArchiveWriter::ArchiveWriter() : bytes_(fmt::format("{}{}\n", archive_signature, format_version)) {}

void ArchiveWriter::add(const runtime::CacheEntry& entry) {
  runtime::append_field(bytes_, serialize(entry));
}

std::string ArchiveWriter::finish() && { return runtime::sealed(std::move(bytes_)); }

std::vector<runtime::CacheEntry> parse_archive(std::string_view bytes, std::string_view context) {
  if (!bytes.starts_with(archive_signature)) {
    fail<IoError>("{}: it is not an archive of Ingot's kernels", context);
  }
  const auto whole = [&]<class Part>(std::optional<Part> part) {
    if (!part) fail<IoError>("{}: the archive is damaged or incomplete; export it again", context);
    return std::move(*part);
  };
  const std::string_view first_line = bytes.substr(0, bytes.find('\n'));
  const int64_t version = whole(runtime::parse_count(first_line.substr(archive_signature.size())));
  if (version != format_version) {
    fail<IoError>("{}: the archive has version {}, and this Ingot reads version {}", context,
                  version, format_version);
  }
  std::string_view fields = whole(runtime::unsealed(bytes));
  fields.remove_prefix(std::min(first_line.size() + 1, fields.size()));
  std::vector<runtime::CacheEntry> entries;
  while (!fields.empty()) {
    entries.push_back(whole(runtime::parse_cache_entry(whole(runtime::take_field(fields)))));
  }
  return entries;
}

}  // namespace ingot::tool
