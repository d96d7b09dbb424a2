// Keeps exit() from destroying a library while another thread is inside it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>

namespace ingot::runtime {

/// It has no destructor, so it lasts through exit().
class ExitGate {
 public:
  /// While one that was granted lives, close() waits. A thread has one at a time.
  class Pass {
   public:
    explicit Pass(ExitGate& gate);
    Pass(Pass&&) = delete;
    ~Pass();

    bool is_granted() const { return gate_ != nullptr; }

   private:
    ExitGate* gate_;
  };

  /// Refuses other threads from now on, and waits for those that are inside.
  void close();

  /// Loads a library, and has exit() close the gate before it destroys any of the library's
  /// globals. Call it before taking a Pass. If the library does not load, it does nothing.
  void guard_library(const std::string& path);

 private:
  void close_at_exit();

  std::atomic<void*> guarded_ = nullptr;
  std::atomic<int> inside_ = 0;
  std::atomic<pid_t> closed_by_ = 0;
};

}  // namespace ingot::runtime
