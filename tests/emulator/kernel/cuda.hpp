// CUDA's keywords and intrinsics, for CUDA text that a host compiler compiles.
#pragma once

#include "tests/emulator/kernel/interface.hpp"

namespace ingot::emulator {

// Kept out of .bss, which must hold only shared memory so that the emulator can poison it.
__attribute__((section(".data"))) static Block* block;

struct Dimensions {
  unsigned x;
  unsigned y;
  unsigned z;
};

static Thread& wait_as(ThreadState state, int line) {
  Thread& self = block->threads[block->current_thread];
  self.state = state;
  self.line = line;
  block->switch_fiber(&self.stack_pointer, block->scheduler_stack_pointer);
  return self;
}

static unsigned own_lane() { return block->current_thread % warp_size; }

static unsigned exchange(unsigned mask, unsigned value, unsigned source_lane, int line) {
  Thread& self = block->threads[block->current_thread];
  self.mask = mask;
  self.offered = value;
  self.source_lane = source_lane;
  return wait_as(ThreadState::at_warp_barrier, line).received;
}

template <class Arguments, void (*kernel)(Arguments)>
void fiber_main() {
  while (block->unstarted != block->unstarted_end) {
    block->current_thread = *block->unstarted++;
    kernel(*static_cast<const Arguments*>(block->arguments));
    block->threads[block->current_thread].state = ThreadState::exited;
  }
  wait_as(ThreadState::exited, 0);
}

}  // namespace ingot::emulator

// The linker defines them.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __shared__ static

#define threadIdx (::ingot::emulator::Dimensions{::ingot::emulator::block->current_thread, 0, 0})
#define blockIdx (::ingot::emulator::Dimensions{::ingot::emulator::block->index, 0, 0})
#define blockDim (::ingot::emulator::Dimensions{::ingot::emulator::block->size, 1, 1})
#define gridDim (::ingot::emulator::Dimensions{::ingot::emulator::block->grid_size, 1, 1})

inline void __syncthreads(int line = __builtin_LINE()) {
  ingot::emulator::wait_as(ingot::emulator::ThreadState::at_block_barrier, line);
}

inline void __syncwarp(unsigned mask = ~0U, int line = __builtin_LINE()) {
  ingot::emulator::exchange(mask, 0, ingot::emulator::own_lane(), line);
}

/// Blocks run one at a time on one host thread, so all writes are already in order.
inline void __threadfence() {}

// A shuffle works within groups of `width` lanes. A lane whose source lies beyond its group, or
// for __shfl_xor_sync in a later group, keeps its own value.

inline unsigned __shfl_sync(unsigned mask, unsigned value, int source, int width = 32,
                            int line = __builtin_LINE()) {
  const unsigned group = ingot::emulator::own_lane() & -width;
  return ingot::emulator::exchange(mask, value, group | (source & (width - 1)), line);
}

inline unsigned __shfl_down_sync(unsigned mask, unsigned value, unsigned delta, int width = 32,
                                 int line = __builtin_LINE()) {
  const unsigned lane = ingot::emulator::own_lane();
  const bool inside = lane % width + delta < static_cast<unsigned>(width);
  return ingot::emulator::exchange(mask, value, inside ? lane + delta : lane, line);
}

inline unsigned __shfl_up_sync(unsigned mask, unsigned value, unsigned delta, int width = 32,
                               int line = __builtin_LINE()) {
  const unsigned lane = ingot::emulator::own_lane();
  return ingot::emulator::exchange(mask, value, lane % width >= delta ? lane - delta : lane, line);
}

inline unsigned __shfl_xor_sync(unsigned mask, unsigned value, int lane_mask, int width = 32,
                                int line = __builtin_LINE()) {
  const unsigned lane = ingot::emulator::own_lane();
  const unsigned source = lane ^ lane_mask;
  const bool inside = source <= (lane | (width - 1));
  return ingot::emulator::exchange(mask, value, inside ? source : lane, line);
}

/// For a whole warp only.
inline unsigned __ballot_sync(unsigned mask, bool vote, int line = __builtin_LINE()) {
  unsigned votes = static_cast<unsigned>(vote) << ingot::emulator::own_lane();
  for (int distance = 1; distance < 32; distance *= 2) {
    votes |= __shfl_xor_sync(mask, votes, distance, 32, line);
  }
  return votes;
}

inline int __popc(unsigned bits) {
  int count = 0;
  for (; bits != 0; bits &= bits - 1) ++count;
  return count;
}

// `decltype(T())` leaves the pointer alone to decide the type, as CUDA's overloads do.

template <class T>
T atomicExch(T* address, decltype(T()) value) {
  const T old = *address;
  *address = value;
  return old;
}

template <class T>
T atomicAdd(T* address, decltype(T()) value) {
  return atomicExch(address, *address + value);
}

/// In global memory, the hardware flushes subnormal operands and results to zero.
inline float atomicAdd(float* address, float value) {
  const auto flushed = [](float x) { return __builtin_fabsf(x) < 0x1p-126F ? x * 0 : x; };
  return atomicExch(address, flushed(flushed(*address) + flushed(value)));
}

template <class T>
T atomicMax(T* address, decltype(T()) value) {
  return atomicExch(address, *address < value ? value : *address);
}

template <class T>
T atomicMin(T* address, decltype(T()) value) {
  return atomicExch(address, value < *address ? value : *address);
}

template <class T>
T atomicCAS(T* address, decltype(T()) expected, decltype(T()) value) {
  return atomicExch(address, *address == expected ? value : *address);
}

inline unsigned atomicInc(unsigned* address, unsigned limit) {
  return atomicExch(address, *address >= limit ? 0 : *address + 1);
}

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(static_cast<unsigned long long>(a) * b >> 32);
}

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(static_cast<__uint128_t>(a) * b >> 64);
}

template <class T>
T __ldcg(const T* address) {
  return *address;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
