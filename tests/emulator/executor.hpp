// Runs a grid on the calling thread, in an order that exposes missing barriers.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "emulator/fiber.hpp"
#include "emulator/guarded_memory.hpp"
#include "emulator/kernel/interface.hpp"

namespace ingot::emulator {

/// Each warp runs as far as it can before the next starts, and each thread likewise. Even blocks
/// run first and take their threads upwards; then odd blocks and their threads run downwards.
class Executor {
 public:
  explicit Executor(GuardedMemory& memory);

  /// Throws a Fault that names the kernel, and the thread where one is to blame.
  void run(const KernelInfo& kernel, unsigned blocks, unsigned threads, const void* arguments);

 private:
  void run_grid();
  void run_block(unsigned index);
  void start_warp(unsigned warp);
  void run_shuffles(unsigned warp);
  bool try_shuffle(unsigned warp, unsigned mask);
  bool open_block_barrier();
  void resume(unsigned thread);
  void check_red_zones() const;

  /// The thread or warp to run at position `step` of `count`.
  unsigned in_order(unsigned step, unsigned count) const;
  unsigned lanes_in(unsigned warp) const;
  std::string describe_signal(int signal, const void* address) const;

  GuardedMemory& memory_;
  FiberStacks stacks_{largest_block};
  size_t stacks_used_ = 0;
  const KernelInfo* kernel_ = nullptr;
  Block block_{};
  std::array<Thread, largest_block> threads_{};
  std::array<unsigned, warp_size> start_order_{};
};

}  // namespace ingot::emulator
