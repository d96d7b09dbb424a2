// What an emulated kernel and the emulator's scheduler share. Kernels have no system headers.
#pragma once

namespace ingot::emulator {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned largest_block = 1024;

enum class ThreadState : int { runnable, at_block_barrier, at_warp_barrier, exited };

/// One CUDA thread. It has a fiber only from its first barrier or shuffle.
struct Thread {
  ThreadState state;
  void* stack_pointer;
  /// The source line of the barrier or shuffle at which it waits.
  int line;
  /// A warp barrier is a shuffle from the thread's own lane.
  unsigned mask;
  unsigned source_lane;
  unsigned offered;
  unsigned received;
};

/// The block that is running.
struct Block {
  const void* arguments;
  unsigned grid_size;
  unsigned size;
  unsigned index;
  Thread* threads;
  unsigned current_thread;

  /// A new fiber runs these threads one after another, until one has to wait.
  const unsigned* unstarted;
  const unsigned* unstarted_end;

  void (*switch_fiber)(void** save, void* resume);
  void* scheduler_stack_pointer;
};

/// What a kernel's shared object says about itself.
struct KernelInfo {
  const char* name;
  /// From __launch_bounds__.
  unsigned most_threads;
  unsigned long argument_bytes;
  char* shared_begin;
  char* shared_end;
  /// Where the kernel looks for the running block.
  Block** block;
  /// The body of a new fiber. It never returns.
  void (*fiber_main)();
};

}  // namespace ingot::emulator
