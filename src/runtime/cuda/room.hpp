// The driver and its libraries allocate behind Ingot's back: for code, stacks and workspaces.
#pragma once

#include "ingot/errors.hpp"
#include "runtime/memory/memory_pool.hpp"

namespace ingot::runtime::cuda {

/// Runs `action`, which has done nothing if it throws OutOfMemory. The pool may be sitting on half
/// of the device's memory, so it is then emptied for a second try.
template <class Action>
auto with_room(MemoryPool& pool, const Action& action) {
  try {
    return action();
  } catch (const OutOfMemory&) {
    pool.release_pooled();
    return action();
  }
}

}  // namespace ingot::runtime::cuda
