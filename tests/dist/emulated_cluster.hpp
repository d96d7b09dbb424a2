// Several emulated GPUs on one machine, and a stand-in for NCCL between them.
#pragma once

#include "dist/nccl_library.hpp"

namespace ingot::emulator {

inline constexpr int most_gpus = 4;

/// Makes cuda:0 and those after it emulated GPUs, each at its own place on the bus.
void install_gpus(int count);

/// For the ranks of MPI_COMM_WORLD. It copies on the stream that it is given, so the emulator
/// checks its addresses, its context and its races as it does any copy's.
const dist::Nccl* nccl();

/// From now on that NCCL reports an asynchronous error on this rank.
void break_network();

}  // namespace ingot::emulator
