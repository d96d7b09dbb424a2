#include "runtime/cache/entry.hpp"

#include <array>

#include "runtime/cache/digest.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::runtime {
namespace {

constexpr std::string_view signature = "ingot kernel 1\n";

/// The entry's strings in their order on disk. The compile time follows them.
template <class Entry>
auto text_fields(Entry& entry) {
  auto& [source, options, target, compiler] = entry.recipe;
  return std::array{&source.name,        &target,      &compiler,       &options,
                    &source.description, &source.text, &entry.code.ptx, &entry.code.binary};
}

}  // namespace

void append_field(std::string& bytes, std::string_view field) {
  bytes.append(std::to_string(field.size())).append("\n").append(field).append("\n");
}

std::optional<std::string_view> take_field(std::string_view& bytes) {
  const size_t line_end = bytes.find('\n');
  if (line_end == std::string_view::npos) return std::nullopt;
  const auto length = parse_count(bytes.substr(0, line_end));
  bytes.remove_prefix(line_end + 1);
  if (!length || *length >= std::ssize(bytes)) return std::nullopt;
  const std::string_view field = bytes.substr(0, *length);
  bytes.remove_prefix(field.size() + 1);
  return field;
}

std::string sealed(std::string bytes) {
  bytes += Digest().add(bytes).text();
  return bytes;
}

std::optional<std::string_view> unsealed(std::string_view bytes) {
  if (bytes.size() < Digest::text_length) return std::nullopt;
  const std::string_view body = bytes.substr(0, bytes.size() - Digest::text_length);
  if (!bytes.ends_with(Digest().add(body).text())) return std::nullopt;
  return body;
}

std::string serialize(const CacheEntry& entry) {
  std::string bytes(signature);
  for (const std::string* field : text_fields(entry)) append_field(bytes, *field);
  append_field(bytes, std::to_string(entry.compile_time.count()));
  return sealed(std::move(bytes));
}

std::optional<CacheEntry> parse_cache_entry(std::string_view bytes) {
  std::string_view body = unsealed(bytes).value_or("");
  if (!body.starts_with(signature)) return std::nullopt;
  body.remove_prefix(signature.size());

  CacheEntry entry;
  for (std::string* field : text_fields(entry)) {
    const auto text = take_field(body);
    if (!text) return std::nullopt;
    *field = *text;
  }
  const auto microseconds = parse_count(take_field(body).value_or(""));
  if (!microseconds || !body.empty()) return std::nullopt;
  entry.compile_time = std::chrono::microseconds(*microseconds);
  return entry;
}

}  // namespace ingot::runtime
