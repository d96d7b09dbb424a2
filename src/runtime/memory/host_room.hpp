// Makes the CPU's pool of freed blocks give way to whatever else needs the host's memory.
#pragma once

#include <cstdint>

#include "runtime/memory/memory_pool.hpp"

namespace ingot::runtime {

/// From now on the functions below empty `pool`, which lives for ever, and so does an operator new
/// that would otherwise fail. The program's own new-handler comes after that.
void reclaim_on_demand(MemoryPool& pool);

// These empty the pool if `bytes` do not fit beside it, and tell whether they then fit. They go
// before the work, since libraries hang or abort when an allocation fails, and Linux kills.

/// For memory that is mapped but mostly stays untouched, as a stack does.
bool make_address_room(int64_t bytes);
/// For memory that will be written to.
bool make_room(int64_t bytes);

/// Less than this is not worth asking the system about, and this much is left free beside a block.
inline constexpr int64_t slack_bytes = int64_t{16} << 20;

/// Whether `bytes` more may be written to.
bool memory_is_available(int64_t bytes);

}  // namespace ingot::runtime
