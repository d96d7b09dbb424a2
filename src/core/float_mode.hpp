// Keeps the caller's floating-point mode and Ingot's arithmetic apart.
#pragma once

#include <cstdint>

namespace ingot {

/// While one lives, this thread rounds to nearest, keeps subnormals and traps nothing, and so do
/// the threads that it starts. Afterwards the caller has its own mode and exception flags back.
/// Evaluation has one. So must any other function that computes with floats on the host.
class DefaultFloatMode {
 public:
  /// Gives the caller's mode back while it lives, for a user's callback.
  class Suspended {
   public:
    Suspended();
    Suspended(Suspended&&) = delete;
    ~Suspended();

   private:
    DefaultFloatMode* outer_;
  };

  // Both are out of line, since compilers move arithmetic across inline assembly.
  DefaultFloatMode();
  DefaultFloatMode(DefaultFloatMode&&) = delete;
  ~DefaultFloatMode();

  /// The registers that hold the mode and the flags. <cfenv> takes longer over them than it takes
  /// to record an operation.
  struct Registers {
    bool operator==(const Registers&) const = default;

#if defined(__x86_64__)
    uint32_t sse;
    uint16_t x87_control;
    uint16_t x87_flags;
#else
    uint64_t control;
    uint64_t flags;
#endif
  };

 private:
  void enter();
  void leave();

  Registers callers_;
};

}  // namespace ingot
