#include "runtime/cpu/host_memory.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <cstdlib>
#include <limits>
#include <memory>

namespace ingot::runtime {
namespace {

constexpr int64_t small_alignment = 64;
constexpr int64_t huge_page_bytes = int64_t{2} << 20;

size_t whole_pages(int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
}

/// Linux grants more than this, and kills the process that goes on to use it.
int64_t memory_and_swap_bytes() {
  struct sysinfo system {};
  if (sysinfo(&system) != 0) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>((system.totalram + system.totalswap) * system.mem_unit);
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

int64_t HostMemory::physical_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

std::byte* HostMemory::acquire(int64_t bytes) {
  if (bytes >= huge_page_bytes) {
    const bool fits = (mapped_bytes_ += bytes) <= memory_and_swap_bytes();
    std::byte* block = fits ? map_huge_pages(whole_pages(bytes)) : nullptr;
    if (block == nullptr) mapped_bytes_ -= bytes;
    return block;
  }
  void* block = nullptr;
  if (posix_memalign(&block, small_alignment, bytes) != 0) return nullptr;
  return static_cast<std::byte*>(block);
}

void HostMemory::release(std::byte* block, int64_t bytes) noexcept {
  if (bytes >= huge_page_bytes) {
    munmap(block, whole_pages(bytes));
    mapped_bytes_ -= bytes;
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
