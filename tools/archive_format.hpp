// The format of an exported cache: a line with the signature and the version, 1; each cache entry
// as a field, "LENGTH\nBYTES\n"; and 16 hexadecimal digits of checksum, the 64-bit FNV-1a of all
// before them with their length mixed in first. It holds no paths, so it cannot write elsewhere.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/entry.hpp"

namespace ingot::tool {

inline constexpr std::string_view archive_signature = "ingot kernel archive ";

class ArchiveWriter {
 public:
  ArchiveWriter();

  void add(const runtime::CacheEntry& entry);
  std::string finish() &&;

 private:
  std::string bytes_;
};

/// Throws an IoError whose message starts with `context`.
std::vector<runtime::CacheEntry> parse_archive(std::string_view bytes, std::string_view context);

}  // namespace ingot::tool
