// The interface of the CUB part: a shared object that nvcc builds, with the CUDA runtime linked in.
#pragma once

#include <cstddef>

#include "routines/scan/arguments.hpp"
#include "routines/sort/arguments.hpp"

namespace ingot::routines {

struct CubStatus {
  /// Null for success.
  const char* error = nullptr;
  /// The runtime loads a kernel at its first launch, which takes memory.
  bool is_out_of_memory = false;
};

/// A function starts work on `stream`, in the current context, and never waits for it. As in CUB
/// itself, with no `scratch` it only sets `scratch_bytes`.
template <class Arguments>
using CubFunction = CubStatus (*)(const Arguments* arguments, void* scratch, size_t* scratch_bytes,
                                  void* stream);

/// The part's one symbol, ingot_cub_part.
struct CubPart {
  CubFunction<SortArguments> sort;
  CubFunction<RunningSumArguments> running_sum;
};

}  // namespace ingot::routines
