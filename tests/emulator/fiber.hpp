// Fibers that switch with no system call. Only generated code runs on their stacks, so sanitizers
// see a switch as an ordinary call that returns.
#pragma once

#include <cstddef>

/// Stores the running fiber in `*save` and carries on with `resume`.
extern "C" void ingot_switch_fiber(void** save, void* resume);

namespace ingot::emulator {

class FiberStacks {
 public:
  explicit FiberStacks(size_t count);
  FiberStacks(FiberStacks&&) = delete;
  ~FiberStacks();

  /// A fiber on stack `index` that starts in `main`, which must not return.
  void* start(size_t index, void (*main)()) const;

 private:
  size_t count_;
  std::byte* memory_;
};

}  // namespace ingot::emulator
