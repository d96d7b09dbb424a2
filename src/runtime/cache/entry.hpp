// A compiled kernel with all that went into it, and its form on disk.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "codegen/source.hpp"
#include "runtime/compiler.hpp"

namespace ingot::runtime {

/// What decides a kernel's code. The strings are those of a Compiler.
struct Recipe {
  codegen::Source source;
  std::string options;
  std::string target;
  std::string compiler;
};

struct CacheEntry {
  Recipe recipe;
  CompiledCode code;
  std::chrono::microseconds compile_time{};
};

/// A line with the format's version, then fields as "LENGTH\nBYTES\n", then a checksum of all that.
std::string serialize(const CacheEntry& entry);

/// Nothing if the bytes are damaged or of another version.
std::optional<CacheEntry> parse_cache_entry(std::string_view bytes);

}  // namespace ingot::runtime
