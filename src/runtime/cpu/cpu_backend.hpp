// The back end that runs generated C++ on the host's threads. Its work is done when a call returns.
#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace ingot::runtime {

std::unique_ptr<Backend> make_cpu_backend();

}  // namespace ingot::runtime
