#include "emulator/executor.hpp"

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstring>

#include "core/fail.hpp"
#include "emulator/fault.hpp"

namespace ingot::emulator {
namespace {

constexpr ptrdiff_t most_shared_bytes = 48 << 10;
/// The linker may pad the section that stands for shared memory.
constexpr ptrdiff_t shared_padding = 64;
constexpr unsigned long most_argument_bytes = 4096;
constexpr unsigned most_blocks = 0x7fffffff;
constexpr unsigned poison_word = ~0U;

/// Where a signal from generated code lands.
struct Trap {
  sigjmp_buf landing;
  int signal;
  const void* address;
  bool armed;
};
thread_local Trap trap;

std::array<struct sigaction, NSIG> earlier_actions;

void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  if (!trap.armed) {
    // No kernel is running, so whoever handled this signal before gets it.
    sigaction(signal, &earlier_actions[signal], nullptr);
    raise(signal);
    return;
  }
  trap.signal = signal;
  trap.address = info->si_addr;
  siglongjmp(trap.landing, 1);
}

void catch_signals() {
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE}) {
    sigaction(signal, &action, &earlier_actions[signal]);
  }
}

void check_limits(const KernelInfo& kernel, unsigned blocks, unsigned threads) {
  if (blocks == 0 || blocks > most_blocks) fail<Fault>("a grid of {} blocks", blocks);
  if (threads == 0 || threads > kernel.most_threads) {
    fail<Fault>("a block of {} threads, where the limit is {}", threads, kernel.most_threads);
  }
  if (kernel.argument_bytes > most_argument_bytes) {
    fail<Fault>("{} bytes of arguments, where the limit is {}", kernel.argument_bytes,
                most_argument_bytes);
  }
  if (kernel.shared_end - kernel.shared_begin > most_shared_bytes + shared_padding) {
    fail<Fault>("more than {} bytes of static shared memory", most_shared_bytes);
  }
}

}  // namespace

Executor::Executor(GuardedMemory& memory) : memory_(memory) { catch_signals(); }

void Executor::run(const KernelInfo& kernel, unsigned blocks, unsigned threads,
                   const void* arguments) {
  kernel_ = &kernel;
  block_ = {.arguments = arguments,
            .grid_size = blocks,
            .size = threads,
            .threads = threads_.data(),
            .switch_fiber = ingot_switch_fiber};
  *kernel.block = &block_;
  try {
    check_limits(kernel, blocks, threads);
    run_grid();
    check_red_zones();
  } catch (const Fault& fault) {
    trap.armed = false;
    fail<Fault>("{}<<<{}, {}>>>: {}", kernel.name, blocks, threads, fault.what());
  }
}

void Executor::run_grid() {
  if (sigsetjmp(trap.landing, 0) != 0) {
    trap.armed = false;
    fail<Fault>("thread {} of block {}: {}", block_.current_thread, block_.index,
                describe_signal(trap.signal, trap.address));
  }
  trap.armed = true;
  for (unsigned even = 0; even < block_.grid_size; even += 2) run_block(even);
  for (unsigned pair = block_.grid_size / 2; pair > 0; --pair) run_block(2 * pair - 1);
  trap.armed = false;
}

std::string Executor::describe_signal(int signal, const void* address) const {
  if (signal == SIGFPE) return "an integer division that is undefined";
  if (signal == SIGILL || signal == SIGTRAP) {
    return "a misaligned access, or an index beyond a local or shared array";
  }
  return "an illegal access to " + memory_.describe(static_cast<const std::byte*>(address));
}

unsigned Executor::in_order(unsigned step, unsigned count) const {
  return block_.index % 2 == 0 ? step : count - 1 - step;
}

unsigned Executor::lanes_in(unsigned warp) const {
  const unsigned rest = block_.size - warp * warp_size;
  return rest < warp_size ? rest : warp_size;
}

void Executor::run_block(unsigned index) {
  block_.index = index;
  stacks_used_ = 0;
  std::memset(kernel_->shared_begin, poison_byte, kernel_->shared_end - kernel_->shared_begin);

  const unsigned warps = (block_.size + warp_size - 1) / warp_size;
  for (unsigned step = 0; step < warps; ++step) start_warp(in_order(step, warps));
  while (open_block_barrier()) {
    for (unsigned step = 0; step < warps; ++step) {
      const unsigned warp = in_order(step, warps);
      const unsigned lanes = lanes_in(warp);
      for (unsigned lane = 0; lane < lanes; ++lane)
        resume(warp * warp_size + in_order(lane, lanes));
      run_shuffles(warp);
    }
  }
}

void Executor::start_warp(unsigned warp) {
  const unsigned lanes = lanes_in(warp);
  for (unsigned step = 0; step < lanes; ++step) {
    start_order_[step] = warp * warp_size + in_order(step, lanes);
  }
  block_.unstarted = start_order_.data();
  block_.unstarted_end = start_order_.data() + lanes;
  while (block_.unstarted != block_.unstarted_end) {
    ingot_switch_fiber(&block_.scheduler_stack_pointer,
                       stacks_.start(stacks_used_, kernel_->fiber_main));
    if (threads_[block_.current_thread].state != ThreadState::exited) ++stacks_used_;
  }
  run_shuffles(warp);
}

void Executor::resume(unsigned thread) {
  if (threads_[thread].state != ThreadState::runnable) return;
  block_.current_thread = thread;
  ingot_switch_fiber(&block_.scheduler_stack_pointer, threads_[thread].stack_pointer);
}

/// Returns once every thread of the warp has exited or waits for the whole block.
void Executor::run_shuffles(unsigned warp) {
  const unsigned lanes = lanes_in(warp);
  const Thread* first = &threads_[size_t{warp} * warp_size];
  while (true) {
    const Thread* stuck = nullptr;
    unsigned lane = 0;
    for (; lane < lanes; ++lane) {
      const Thread& thread = first[lane];
      if (thread.state != ThreadState::at_warp_barrier) continue;
      if ((thread.mask >> lane & 1) != 0 && try_shuffle(warp, thread.mask)) break;
      stuck = &thread;
    }
    if (lane < lanes) continue;
    if (stuck == nullptr) return;
    fail<Fault>("thread {} of block {}: the mask {:#x} at line {} is not the lanes that get there",
                stuck - block_.threads, block_.index, stuck->mask, stuck->line);
  }
}

/// Every lane of the mask that exists and has not exited must arrive with that mask.
bool Executor::try_shuffle(unsigned warp, unsigned mask) {
  const unsigned lanes = lanes_in(warp);
  Thread* first = &threads_[size_t{warp} * warp_size];
  unsigned present = 0;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    const Thread& thread = first[lane];
    if ((mask >> lane & 1) == 0 || thread.state == ThreadState::exited) continue;
    if (thread.state != ThreadState::at_warp_barrier || thread.mask != mask) return false;
    present |= 1U << lane;
  }

  for (unsigned lane = 0; lane < lanes; ++lane) {
    if ((present >> lane & 1) == 0) continue;
    Thread& thread = first[lane];
    const bool defined = (present >> thread.source_lane & 1) != 0;
    thread.received = defined ? first[thread.source_lane].offered : poison_word;
    thread.state = ThreadState::runnable;
  }
  for (unsigned lane = 0; lane < lanes; ++lane) resume(warp * warp_size + in_order(lane, lanes));
  return true;
}

/// Makes the waiting threads runnable. Returns false if all have exited.
bool Executor::open_block_barrier() {
  if (stacks_used_ == 0) return false;
  const Thread* leader = nullptr;
  for (Thread* thread = block_.threads; thread != block_.threads + block_.size; ++thread) {
    if (thread->state == ThreadState::exited) continue;
    if (leader == nullptr) leader = thread;
    if (thread->line != leader->line) {
      fail<Fault>("threads {} and {} of block {} wait at different barriers, on lines {} and {}",
                  leader - block_.threads, thread - block_.threads, block_.index, leader->line,
                  thread->line);
    }
    thread->state = ThreadState::runnable;
  }
  return leader != nullptr;
}

/// A kernel reaches memory through the pointers among its arguments.
void Executor::check_red_zones() const {
  const auto* arguments = static_cast<const std::byte*>(block_.arguments);
  for (size_t word = 0; word < kernel_->argument_bytes / sizeof(void*); ++word) {
    const std::byte* address = nullptr;
    std::memcpy(&address, arguments + word * sizeof(void*), sizeof(void*));
    memory_.check_red_zones(address);
  }
}

}  // namespace ingot::emulator
