// The format of an exported cache, which docs/tool.md describes.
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
