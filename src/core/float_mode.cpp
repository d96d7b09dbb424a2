#include "core/float_mode.hpp"

#include <cfenv>

namespace ingot {
namespace {

using Registers = DefaultFloatMode::Registers;

#if defined(__x86_64__)

constexpr uint16_t flag_bits = 0x3f;

Registers read_registers() {
  Registers now{.sse = __builtin_ia32_stmxcsr()};
  asm volatile("fnstcw %0" : "=m"(now.x87_control));
  asm volatile("fnstsw %0" : "=a"(now.x87_flags));
  now.x87_flags &= flag_bits;
  return now;
}

/// With the same flags, so that most callers need no write.
Registers with_default_mode(const Registers& now) {
  return {0x1f80 | (now.sse & flag_bits), 0x37f, now.x87_flags};
}

void change_registers(const Registers& now, const Registers& wanted) {
  if (now.x87_control != wanted.x87_control || now.x87_flags != wanted.x87_flags) {
    std::fenv_t x87;
    std::fegetenv(&x87);
    x87.__control_word = wanted.x87_control;
    x87.__status_word = wanted.x87_flags;
    std::fesetenv(&x87);
  }
  __builtin_ia32_ldmxcsr(wanted.sse);
}

#else

Registers read_registers() {
  Registers now;
  asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(now.control), "=r"(now.flags));
  return now;
}

Registers with_default_mode(const Registers& now) { return {0, now.flags}; }

void change_registers(const Registers& /*now*/, const Registers& wanted) {
  asm volatile("msr fpcr, %0\n msr fpsr, %1" : : "r"(wanted.control), "r"(wanted.flags));
}

#endif

/// The ones inside it have nothing to do.
constinit thread_local DefaultFloatMode* outermost_mode = nullptr;

}  // namespace

void DefaultFloatMode::enter() {
  outermost_mode = this;
  callers_ = read_registers();
  const Registers wanted = with_default_mode(callers_);
  if (wanted != callers_) change_registers(callers_, wanted);
}

void DefaultFloatMode::leave() {
  outermost_mode = nullptr;
  const Registers now = read_registers();
  if (now != callers_) change_registers(now, callers_);
}

DefaultFloatMode::DefaultFloatMode() {
  if (outermost_mode == nullptr) enter();
}

DefaultFloatMode::~DefaultFloatMode() {
  if (outermost_mode == this) leave();
}

DefaultFloatMode::Suspended::Suspended() : outer_(outermost_mode) {
  if (outer_ != nullptr) outer_->leave();
}

DefaultFloatMode::Suspended::~Suspended() {
  if (outer_ != nullptr) outer_->enter();
}

}  // namespace ingot
