// The back end that runs generated C++ on the host's threads. Its work is done when a call returns.
#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace ingot::runtime {

/// Where kernels run. Those with a user's text are compiled in any case.
enum class Tier : uint8_t { either, interpreted, compiled };

/// As INGOT_TIER says.
Tier tier_of_process();

std::unique_ptr<Backend> make_cpu_backend(Tier tier = tier_of_process());

}  // namespace ingot::runtime
