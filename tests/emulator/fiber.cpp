#include "emulator/fiber.hpp"

#include <sys/mman.h>

#include <new>

// A suspended fiber is its stack pointer, above which lie the registers that a call preserves and
// the address to return to.
#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .globl ingot_switch_fiber
  .type ingot_switch_fiber, @function
ingot_switch_fiber:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  ret
  .popsection
)");
#elif defined(__aarch64__)
asm(R"(
  .pushsection .text
  .globl ingot_switch_fiber
  .type ingot_switch_fiber, %function
  .macro each_pair operation
  \operation x19, x20, [sp, 0]
  \operation x21, x22, [sp, 16]
  \operation x23, x24, [sp, 32]
  \operation x25, x26, [sp, 48]
  \operation x27, x28, [sp, 64]
  \operation x29, x30, [sp, 80]
  \operation d8, d9, [sp, 96]
  \operation d10, d11, [sp, 112]
  \operation d12, d13, [sp, 128]
  \operation d14, d15, [sp, 144]
  .endm
ingot_switch_fiber:
  sub sp, sp, 160
  each_pair stp
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  each_pair ldp
  add sp, sp, 160
  ret
  .popsection
)");
#endif

namespace ingot::emulator {
namespace {

#if defined(__x86_64__)
// The last word stands for the return address of `main`, which aligns its frame.
constexpr size_t frame_words = 8;
constexpr size_t return_address_word = 6;
#elif defined(__aarch64__)
constexpr size_t frame_words = 20;
constexpr size_t return_address_word = 11;
#endif

constexpr size_t stack_bytes = size_t{1} << 20;
constexpr size_t stack_guard_bytes = size_t{64} << 10;

}  // namespace

FiberStacks::FiberStacks(size_t count)
    : count_(count),
      memory_(static_cast<std::byte*>(mmap(nullptr, count * stack_bytes, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (memory_ == MAP_FAILED) throw std::bad_alloc();
  for (size_t index = 0; index < count; ++index) {
    mprotect(memory_ + index * stack_bytes, stack_guard_bytes, PROT_NONE);
  }
}

FiberStacks::~FiberStacks() { munmap(memory_, count_ * stack_bytes); }

void* FiberStacks::start(size_t index, void (*main)()) const {
  // Staggered, or every stack's top would compete for the same lines of the cache.
  std::byte* top = memory_ + (index + 1) * stack_bytes - index % 64 * 320;
  auto* frame = reinterpret_cast<void (**)()>(top) - frame_words;
  frame[return_address_word] = main;
  return frame;
}

}  // namespace ingot::emulator
