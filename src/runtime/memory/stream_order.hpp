// Keeps the uses of an allocation in order across a GPU's streams. In a program that makes no
// stream, and on the CPU, each of these is one branch.
#pragma once

#include <atomic>
#include <utility>
#include <vector>

#include "core/allocation.hpp"

namespace ingot::runtime {

class Backend;

/// Whether any GPU has ever had a stream besides its main one.
inline std::atomic<bool> has_side_streams = false;

/// The number of this thread's stream on the back end's device.
int current_stream(const Backend& backend);

/// Makes this thread's stream wait for the work on others that the access must follow.
void await_uses(const Allocation& memory, Allocation::Access access);
/// Call it once the access has been submitted, even in part.
void note_use(const Allocation& memory, Allocation::Access access) noexcept;

/// Both of those, around the work that is submitted while it lives.
class OrderedUse {
 public:
  OrderedUse(const Allocation& memory, Allocation::Access access)
      : memory_(&memory), access_(access) {
    if (has_side_streams) await_uses(memory, access);
  }
  OrderedUse(OrderedUse&& other) noexcept
      : memory_(std::exchange(other.memory_, nullptr)), access_(other.access_) {}
  ~OrderedUse() {
    if (memory_ != nullptr && has_side_streams) note_use(*memory_, access_);
  }

 private:
  const Allocation* memory_;
  Allocation::Access access_;
};

/// Makes later accesses to `memory` follow the uses of `alias`, which has bytes in common with it.
void inherit_uses(const Allocation& memory, const Allocation& alias) noexcept;

/// Makes the host wait until the device is done with memory that had these uses.
void finish_uses(Device device, const std::vector<Allocation::Use>& uses) noexcept;

}  // namespace ingot::runtime
