// Keeps exit() from destroying a library while another thread is inside it.
#pragma once

#include <sys/types.h>

#include <atomic>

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

 private:
  std::atomic<int> inside_ = 0;
  std::atomic<pid_t> closed_by_ = 0;
};

}  // namespace ingot::runtime
