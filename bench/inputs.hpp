// Pseudo-random inputs, made on the default device.
#pragma once

#include <cstdint>
#include <ingot/ingot.hpp>
#include <vector>

namespace ingot::bench {

using Arrays = std::vector<Array>;

struct Input {
  enum class Distribution { normal, positive, below };

  Distribution distribution;
  Shape shape;
  Dtype dtype;
  std::int64_t limit = 0;  ///< Of Distribution::below.
};

inline Input normal(const Shape& shape, Dtype dtype = float32) {
  return {Input::Distribution::normal, shape, dtype};
}

/// Uniform on [0.5, 1.5).
inline Input positive(const Shape& shape, Dtype dtype = float32) {
  return {Input::Distribution::positive, shape, dtype};
}

/// Uniform integers on [0, limit).
inline Input below(std::int64_t limit, const Shape& shape, Dtype dtype = int32) {
  return {Input::Distribution::below, shape, dtype, limit};
}

/// An evaluated array. The same seed gives the same values, and each is exact in float32.
Array generate(const Input& input, std::uint32_t seed);

/// Each input, with its position as its seed.
Arrays generate(const std::vector<Input>& inputs);

/// Evaluated arrays of no particular values: enough to plan with, and no kernel runs.
Arrays placeholders(const std::vector<Input>& inputs);

}  // namespace ingot::bench
