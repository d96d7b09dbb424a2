// Convolutions as layers. convolution_peer.py has the same cases, by the same names.
#pragma once

#include <vector>

#include "nn.hpp"

namespace ingot::bench {

/// The three passes, in both layouts, of each convolution of ResNet-50 and of a depthwise one.
std::vector<Layer> convolution_layers(double scale);

}  // namespace ingot::bench
