#include "runtime/cache/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "runtime/cache/digest.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::runtime {
namespace {

using Clock = std::chrono::system_clock;

constexpr int64_t default_capacity = int64_t{1} << 30;
/// A larger file is damaged, and is not worth reading to find that out.
constexpr int64_t largest_entry = int64_t{1} << 28;
constexpr std::string_view entry_suffix = ".kernel";
constexpr std::string_view draft_suffix = ".draft";
/// A draft this old belongs to a process that died.
constexpr auto abandoned_draft_age = std::chrono::hours(1);

std::string default_folder() {
  if (auto folder = environment_text("INGOT_CACHE_DIR")) return *folder;
  const auto caches = environment_text("XDG_CACHE_HOME");
  if (caches && caches->starts_with('/')) return *caches + "/ingot";
  if (const auto home = environment_text("HOME")) return *home + "/.cache/ingot";
  return "";
}

std::string kernel_digest(const Recipe& recipe) {
  return Digest().add(recipe.source.text).add(recipe.options).text();
}

std::string entry_name(const Recipe& recipe) {
  const std::string build = Digest().add(recipe.target).add(recipe.compiler).text();
  return (kernel_digest(recipe) + "-" + build).append(entry_suffix);
}

/// The builds of one kernel share the start of their file names, so a prefix of that will not do.
std::string id_of(std::string_view file_name) {
  constexpr size_t length = 10;
  return Digest().add(file_name).text().substr(0, length);
}

/// The folder may hold files of the user's too, which must be left alone.
bool is_our_name(std::string_view name, std::string_view suffix) {
  constexpr size_t length = Digest::text_length;
  return name.size() == 2 * length + 1 + suffix.size() && name.ends_with(suffix) &&
         name.find_first_not_of(Digest::text_digits) == length && name[length] == '-' &&
         name.find_first_not_of(Digest::text_digits, length + 1) == 2 * length + 1;
}

std::optional<CacheEntry> read_entry(const File& folder, const std::string& name) {
  const File file = open_file(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0, folder.descriptor());
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0 || !is_trusted(status) ||
      status.st_size > largest_entry) {
    return std::nullopt;
  }
  return parse_cache_entry(file.read_all().value_or(""));
}

bool same_kernel(const Recipe& a, const Recipe& b) {
  return a.source.text == b.source.text && a.options == b.options;
}

std::vector<std::string> names_in(const File& folder, std::string_view suffix) {
  std::vector<std::string> names;
  const int descriptor = openat(folder.descriptor(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(descriptor < 0 ? nullptr : fdopendir(descriptor),
                                                   closedir);
  while (const dirent* item = stream ? readdir(stream.get()) : nullptr) {
    if (is_our_name(item->d_name, suffix)) names.emplace_back(item->d_name);
  }
  return names;
}

std::vector<DiskCache::Listing> list_files(const File& folder, std::string_view suffix) {
  std::vector<DiskCache::Listing> files;
  for (std::string& name : names_in(folder, suffix)) {
    struct stat status {};
    if (fstatat(folder.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode)) {
      continue;
    }
    const auto modified = Clock::from_time_t(status.st_mtim.tv_sec) +
                          std::chrono::nanoseconds(status.st_mtim.tv_nsec);
    files.push_back(
        {std::move(name), status.st_size, std::chrono::time_point_cast<Clock::duration>(modified)});
  }
  return files;
}

bool remove_file(const File& folder, const std::string& name) {
  return !folder || unlinkat(folder.descriptor(), name.c_str(), 0) == 0 || errno == ENOENT;
}

}  // namespace

std::string kernel_id(const Recipe& recipe) { return id_of(entry_name(recipe)); }

std::string DiskCache::Listing::id() const { return id_of(file_name); }

DiskCache::DiskCache(const std::string& folder, int64_t capacity)
    : folder_(absolute_path(folder)), capacity_(capacity) {}

DiskCache DiskCache::from_environment() {
  return {default_folder(), environment_bytes("INGOT_CACHE_SIZE").value_or(default_capacity)};
}

File DiskCache::open_folder() const {
  // All access goes through this descriptor, so the folder cannot be swapped after the check.
  File folder = open_file(folder_, O_RDONLY | O_DIRECTORY);
  struct stat status {};
  if (fstat(folder.descriptor(), &status) != 0 || !is_trusted(status)) return File();
  return folder;
}

std::optional<CacheEntry> DiskCache::find(const Recipe& recipe) const {
  auto entry = read_entry(open_folder(), entry_name(recipe));
  const bool matches = entry && same_kernel(entry->recipe, recipe) &&
                       entry->recipe.target == recipe.target &&
                       entry->recipe.compiler == recipe.compiler;
  return matches ? std::move(entry) : std::nullopt;
}

std::vector<CacheEntry> DiskCache::find_other_builds(const Recipe& recipe) const {
  const File folder = open_folder();
  const std::string prefix = kernel_digest(recipe);
  std::vector<std::string> names = names_in(folder, entry_suffix);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  std::sort(names.begin(), names.end());

  std::vector<CacheEntry> entries;
  for (const std::string& name : names) {
    auto entry = read_entry(folder, name);
    if (entry && same_kernel(entry->recipe, recipe)) entries.push_back(std::move(*entry));
  }
  return entries;
}

void DiskCache::touch(const Recipe& recipe) const {
  utimensat(open_folder().descriptor(), entry_name(recipe).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

bool DiskCache::store(const CacheEntry& entry) {
  const std::string bytes = serialize(entry);
  if (folder_.empty() || std::ssize(bytes) > capacity_) return false;
  make_private_folders(folder_);
  const File folder = open_folder();
  Draft draft(folder, kernel_digest(entry.recipe) + "-", draft_suffix, S_IRUSR | S_IWUSR);
  // There is no fsync: the checksum catches what a power cut leaves behind.
  if (!draft.file() || !draft.file().write_all(bytes) || !draft.commit(entry_name(entry.recipe))) {
    return false;
  }
  enforce_capacity(std::ssize(bytes));
  return true;
}

/// Measuring takes a call for each entry, so it happens only now and then. Pruning leaves room for
/// what this process writes until the next time.
void DiskCache::enforce_capacity(int64_t added_bytes) {
  if ((allowance_ -= added_bytes) >= 0) return;
  const int64_t headroom = std::min(capacity_ - lasting_capacity(), capacity_ - added_bytes);
  prune(capacity_ - headroom);
  allowance_ = headroom;
}

std::vector<DiskCache::Listing> DiskCache::list() const {
  return list_files(open_folder(), entry_suffix);
}

std::optional<CacheEntry> DiskCache::read(const Listing& listing) const {
  auto entry = read_entry(open_folder(), listing.file_name);
  return entry && entry_name(entry->recipe) == listing.file_name ? std::move(entry) : std::nullopt;
}

bool DiskCache::remove(const Listing& listing) const {
  return remove_file(open_folder(), listing.file_name);
}

bool DiskCache::holds(const Listing& listing) const {
  struct stat status {};
  return fstatat(open_folder().descriptor(), listing.file_name.c_str(), &status,
                 AT_SYMLINK_NOFOLLOW) == 0;
}

void DiskCache::remove_abandoned_drafts() const {
  const File folder = open_folder();
  for (const Listing& draft : list_files(folder, draft_suffix)) {
    if (Clock::now() - draft.last_use > abandoned_draft_age) remove_file(folder, draft.file_name);
  }
}

void DiskCache::prune(int64_t bytes) const {
  remove_abandoned_drafts();
  const File folder = open_folder();
  std::vector<Listing> entries = list_files(folder, entry_suffix);
  std::sort(entries.begin(), entries.end(),
            [](const Listing& a, const Listing& b) { return a.last_use < b.last_use; });
  int64_t total = 0;
  for (const Listing& entry : entries) total += entry.bytes;
  for (const Listing& entry : entries) {
    if (total <= bytes) break;
    remove_file(folder, entry.file_name);
    total -= entry.bytes;
  }
}

DiskCache& process_disk_cache() {
  static auto* const cache = new DiskCache(DiskCache::from_environment());
  return *cache;
}

}  // namespace ingot::runtime
