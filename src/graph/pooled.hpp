// Recycled memory for the small objects that every operation makes.
#pragma once

#include <cstddef>
#include <new>

namespace ingot::graph {

/// Gives `Derived` a bounded free list, so that steady-state recording never calls malloc.
/// Objects are made and deleted under the graph's Lock.
template <class Derived>
class Pooled {
 public:
  static void* operator new(size_t bytes) {
    if (free_list == nullptr) return ::operator new(bytes);
    FreeBlock* block = free_list;
    free_list = block->next;
    --free_count;
    return block;
  }

  static void operator delete(void* memory) {
    if (free_count == most_free) return ::operator delete(memory);
    free_list = new (memory) FreeBlock{free_list};
    ++free_count;
  }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

#ifdef __SANITIZE_ADDRESS__
  static constexpr int most_free = 0;  // Recycling would hide a use after free.
#else
  static constexpr int most_free = 4096;
#endif
  static inline FreeBlock* free_list = nullptr;
  static inline int free_count = 0;
};

}  // namespace ingot::graph
