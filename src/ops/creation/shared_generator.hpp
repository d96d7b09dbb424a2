// The generator that the free functions of ingot::random draw from.
#pragma once

#include <functional>

#include "ingot/random.hpp"

namespace ingot::random {

/// What `draw` gives. No other thread uses the generator meanwhile.
Array with_shared_generator(const std::function<Array(Generator&)>& draw);

}  // namespace ingot::random
