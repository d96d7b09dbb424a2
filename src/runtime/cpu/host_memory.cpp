#include "runtime/cpu/host_memory.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "runtime/memory/host_room.hpp"
#include "runtime/os/system_limits.hpp"

namespace ingot::runtime {
namespace {

constexpr int64_t small_alignment = 64;
constexpr int64_t huge_page_bytes = int64_t{2} << 20;

size_t whole_pages(int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
}

/// Huge pages need aligned addresses, so this maps a little extra and cuts off both ends.
std::byte* map_huge_pages(size_t bytes) {
  size_t room = bytes + huge_page_bytes;
  void* const mapping =
      mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;

  void* aligned = mapping;
  auto* block = static_cast<std::byte*>(std::align(huge_page_bytes, bytes, aligned, room));
  if (block != mapping) munmap(mapping, block - static_cast<std::byte*>(mapping));
  munmap(block + bytes, room - bytes);
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

}  // namespace

int64_t HostMemory::capacity() {
  auto bytes = static_cast<rlim_t>(system_limits().memory_bytes());
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min(bytes, limit.rlim_cur);
  }
  return static_cast<int64_t>(bytes);
}

bool HostMemory::has_room_for(int64_t bytes) {
  if ((unchecked_bytes_ += bytes) < slack_bytes) return true;
  if (!memory_is_available(untouched_bytes() + bytes)) {
    unchecked_bytes_ -= bytes;
    return false;
  }
  unchecked_bytes_ = 0;
  return true;
}

/// A kernel writes all of its output, so one page in the middle stands for a block.
int64_t HostMemory::untouched_bytes() {
  int64_t total = 0;
  for (Untouched& entry : untouched_) {
    std::byte* block = entry.block;
    if (block == nullptr) continue;
    unsigned char is_resident = 0;
    mincore(block + whole_pages(entry.bytes / 2), 1, &is_resident);
    if (is_resident % 2 == 0) {
      total += entry.bytes;
    } else {
      entry.block.compare_exchange_strong(block, nullptr);
    }
  }
  return total;
}

std::byte* HostMemory::acquire(int64_t bytes) {
  if (!has_room_for(bytes)) return nullptr;
  if (bytes >= huge_page_bytes) {
    std::byte* block = map_huge_pages(whole_pages(bytes));
    Untouched& entry = untouched_[mappings_++ % untouched_.size()];
    entry.bytes = bytes;
    entry.block = block;
    return block;
  }
  void* block = nullptr;
  if (posix_memalign(&block, small_alignment, bytes) != 0) return nullptr;
  return static_cast<std::byte*>(block);
}

void HostMemory::release(std::byte* block, int64_t bytes) noexcept {
  if (bytes >= huge_page_bytes) {
    for (Untouched& entry : untouched_) {
      if (entry.block == block) entry.block = nullptr;
    }
    munmap(block, whole_pages(bytes));
  } else {
    std::free(block);
  }
}

void HostMemory::trim() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace ingot::runtime
