// A compiled kernel with all that went into it, and its form on disk.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "codegen/source.hpp"
#include "runtime/cache/compiler.hpp"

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

/// A field is "LENGTH\nBYTES\n".
void append_field(std::string& bytes, std::string_view field);
/// Takes one from the start of `bytes`. Nothing if it is malformed.
std::optional<std::string_view> take_field(std::string_view& bytes);

/// Appends a checksum of `bytes`.
std::string sealed(std::string bytes);
/// What was sealed. Nothing if it has changed since.
std::optional<std::string_view> unsealed(std::string_view bytes);

/// A line with the format's version, then the fields, sealed.
std::string serialize(const CacheEntry& entry);

/// Nothing if the bytes are damaged or of another version.
std::optional<CacheEntry> parse_cache_entry(std::string_view bytes);

}  // namespace ingot::runtime
