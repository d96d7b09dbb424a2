// Cache entries, exported archives, and the cubins that `ingot cache show` looks into.
#include <elf.h>

#include <filesystem>

#include "fuzz/targets/target.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/os/subprocess.hpp"
#include "tools/archive_format.hpp"
#include "tools/binary.hpp"

namespace ingot::fuzz {
namespace {

using runtime::CacheEntry;

/// With the right checksum in place of its last bytes, so that a change gets past the check.
std::string resealed(std::string_view bytes) {
  constexpr size_t length = runtime::Digest::text_length;
  if (bytes.size() < length) return std::string(bytes);
  return runtime::sealed(std::string(bytes.substr(0, bytes.size() - length)));
}

std::vector<CacheEntry> sample_entries() {
  const auto entry = [](const std::string& text) {
    return CacheEntry{{{text, text, text}, text, text, text}, {text, text}};
  };
  return {entry(""), entry("../../x"), entry("/x\n3\n")};
}

bool run_entry(std::string_view input) {
  const std::string bytes = resealed(input);
  require(bytes == input || !runtime::parse_cache_entry(input), "a wrong checksum is refused");
  const std::optional<CacheEntry> entry = runtime::parse_cache_entry(bytes);
  if (!entry) return false;
  const std::string written = serialize(*entry);
  require(written.size() <= bytes.size(), "an entry holds no more than its file");
  require(serialize(runtime::parse_cache_entry(written).value()) == written,
          "a written entry reads as it was");
  return true;
}

std::vector<std::string> entry_seeds() {
  std::vector<std::string> seeds;
  for (const CacheEntry& entry : sample_entries()) seeds.push_back(serialize(entry));
  return seeds;
}

// ---- Archives

std::string with_entries_resealed(std::string archive) {
  std::string_view fields = std::string_view(archive).substr(archive.find('\n') + 1);
  while (const auto field = runtime::take_field(fields)) {
    resealed(*field).copy(archive.data() + (field->data() - archive.data()), field->size());
  }
  return archive;
}

/// Stores them as `ingot cache import` does, in a cache that lies deep in an empty folder.
void require_stored_inside(const std::vector<CacheEntry>& entries) {
  const runtime::ScratchFolder scratch;
  runtime::DiskCache cache(scratch.path("a/b/cache"), INT64_MAX);
  for (const CacheEntry& entry : entries) {
    require(cache.store(entry) && cache.find(entry.recipe), "an imported entry is found");
  }
  size_t files = 0;
  for (const auto& item : std::filesystem::recursive_directory_iterator(scratch.path(""))) {
    files += item.is_directory() ? 0 : 1;
  }
  require(files == cache.list().size(), "an archive makes only the cache's own files");
}

bool run_archive(std::string_view input) {
  const auto parse = [](std::string_view bytes) {
    return unless_refused<IoError>([&] { return tool::parse_archive(bytes, context); });
  };
  const std::string bytes = resealed(with_entries_resealed(std::string(input)));
  require(bytes == input || !parse(input), "a wrong checksum is refused");
  const auto entries = parse(bytes);
  if (entries) require_stored_inside(*entries);
  return entries.has_value();
}

std::vector<std::string> archive_seeds() {
  tool::ArchiveWriter writer;
  std::vector<std::string> seeds{tool::ArchiveWriter().finish()};
  for (const CacheEntry& entry : sample_entries()) {
    writer.add(entry);
    seeds.push_back(tool::ArchiveWriter(writer).finish());
  }
  return seeds;
}

// ---- Cubins

bool run_cubin(std::string_view input) {
  const std::optional<tool::GpuResources> resources = tool::gpu_resources(input);
  require(!resources || resources->shared_bytes >= 0, "a size is not negative");
  return resources.has_value();
}

template <class Record>
std::string bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

std::vector<std::string> cubin_seeds() {
  using namespace std::string_literals;
  const std::string names = "\0.nv.info\0.nv.shared.k\0"s;
  const std::string info = "\x04\x2f\x08\0\1\0\0\0\x20\0\0\0\x04\x12\x08\0\1\0\0\0\x10\0\0\0"s;
  constexpr size_t start = sizeof(Elf64_Ehdr) + 3 * sizeof(Elf64_Shdr);
  const Elf64_Ehdr header{
      .e_ident = ELFMAG, .e_machine = EM_CUDA, .e_shoff = sizeof(Elf64_Ehdr), .e_shnum = 3};
  return {bytes_of(header) + bytes_of(Elf64_Shdr{.sh_offset = start}) +
          bytes_of(
              Elf64_Shdr{.sh_name = 1, .sh_offset = start + names.size(), .sh_size = info.size()}) +
          bytes_of(Elf64_Shdr{.sh_name = 10, .sh_size = 400}) + names + info};
}

}  // namespace

Target entry_target() { return {"entry", run_entry, entry_seeds}; }
Target archive_target() { return {"archive", run_archive, archive_seeds}; }
Target cubin_target() { return {"cubin", run_cubin, cubin_seeds}; }

}  // namespace ingot::fuzz
