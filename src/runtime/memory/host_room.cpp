#include "runtime/memory/host_room.hpp"

#include <sys/mman.h>

#include <atomic>
#include <new>

#include "runtime/os/system_limits.hpp"

namespace ingot::runtime {
namespace {

constinit std::atomic<MemoryPool*> host_pool = nullptr;
constinit std::atomic<std::new_handler> programs_new_handler = nullptr;

bool empty_host_pool() {
  MemoryPool* pool = host_pool;
  return pool != nullptr && pool->try_to_empty();
}

/// When it returns, operator new tries again.
void handle_failed_new() {
  if (empty_host_pool()) return;
  const std::new_handler next = programs_new_handler;
  if (next == nullptr) throw std::bad_alloc();
  next();
}

/// A trial heeds `ulimit -v`, `ulimit -d` and strict overcommit alike.
bool can_map(int64_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

}  // namespace

void reclaim_on_demand(MemoryPool& pool) {
  if (host_pool.exchange(&pool) == nullptr) {
    programs_new_handler = std::set_new_handler(handle_failed_new);
  }
}

bool make_address_room(int64_t bytes) {
  return can_map(bytes) || (empty_host_pool() && can_map(bytes));
}

bool make_room(int64_t bytes) {
  return make_address_room(bytes) &&
         (memory_is_available(bytes) || (empty_host_pool() && memory_is_available(bytes)));
}

bool memory_is_available(int64_t bytes) {
  const int64_t page_tables = bytes / 512;
  return bytes <= system_limits().available_bytes() - page_tables - 2 * slack_bytes;
}

}  // namespace ingot::runtime
