// Compares the derivatives of a program with finite differences, along one random direction.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "random_programs/probe.hpp"

namespace ingot::random_programs {

struct SlopeCheck {
  enum class Verdict : uint8_t {
    agrees,
    differs,
    // The others check nothing.
    flat,           ///< No output varies smoothly with an input.
    invalid,        ///< Moving the inputs changes a count, and so a shape or an index is wrong.
    no_derivative,  ///< As the library says.
    not_finite,     ///< Zero times an infinite slope, which no difference can show.
  };

  Verdict verdict;
  std::string details = {};
};

/// Checks grad, and then grad and jvp with checkpoints around random stretches of statements. The
/// program's floats must have double precision. An output counts only where its differences on the
/// two sides agree, which they do not at a jump or a kink, or where rounding swamps them.
SlopeCheck check_slopes(const std::function<void(Probe&)>& program, uint64_t seed);

}  // namespace ingot::random_programs
