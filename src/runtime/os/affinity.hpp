// The cores that the process may use, which are more than a pinned thread's.
#pragma once

#include <sched.h>

#include <array>

namespace ingot::runtime {

/// Room for the 8,192 cores that Linux supports.
using CoreMask = std::array<cpu_set_t, 8>;

/// How many the process had when Ingot was loaded, as taskset or mpirun chose them.
int process_core_count();

/// While it lives, this thread and those that it starts may run on all of them.
class Unpinned {
 public:
  Unpinned();
  Unpinned(Unpinned&&) = delete;
  ~Unpinned();

 private:
  CoreMask own_;
};

}  // namespace ingot::runtime
