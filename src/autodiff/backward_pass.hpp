// Reverse mode: walks a tape from its results to its arguments, recording each derivative.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "autodiff/playback.hpp"

namespace ingot::autodiff {

/// A finished call of a function.
struct Recording {
  std::shared_ptr<record::GradientTape> tape;
  std::vector<record::TapedArray> arguments = {};
  std::vector<record::TapedArray> results = {};
};

/// The gradients of the arguments. `gradients` have the shapes and devices of the results.
std::vector<Array> pull_back(std::string_view operation, const Recording& recording,
                             const std::vector<Array>& gradients, TapeUse use);

}  // namespace ingot::autodiff
