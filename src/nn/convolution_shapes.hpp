// Checks the shapes and options of a convolution, and works out the shape that they leave open.
// A Convolution has the channels first, whatever the options say of the given shapes.
// `operation` names the caller in error messages.
#pragma once

#include <string_view>

#include "ingot/convolution.hpp"
#include "routines/convolution/convolution.hpp"

namespace ingot::nn {

/// The forward pass over an input of that shape.
routines::Convolution convolution_from(std::string_view operation, const Shape& input,
                                       const Shape& weight, Dtype dtype,
                                       const ConvOptions& options);

/// The pass that gives the input's gradient, from an output of that shape.
routines::Convolution convolution_to(std::string_view operation, const Shape& output,
                                     const Shape& weight, Dtype dtype,
                                     const ConvTransposeOptions& options);

}  // namespace ingot::nn
