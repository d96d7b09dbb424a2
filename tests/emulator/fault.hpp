// How the emulator's parts report what a GPU would refuse, or silently get wrong.
#pragma once

#include <stdexcept>

namespace ingot::emulator {

/// The driver table turns it into an error code whose text is this message.
struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace ingot::emulator
