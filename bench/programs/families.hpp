// What the files of programs share.
#pragma once

#include "programs.hpp"

namespace ingot::bench::programs {

inline const auto in = slice(1, -1), lo = slice(_, -2), hi = slice(2, _);
inline const auto head = slice(_, -1), tail = slice(1, _);

/// Numbers in [0, 0.954) that have the same bits in every library.
Array noise(const Shape& shape, int seed);

/// `count` arrays of noise, with seeds from 1.
Arrays noises(int count, const Shape& shape, double scale = 1);

std::vector<Program> stencils();
std::vector<Program> sweeps();
std::vector<Program> flows();
std::vector<Program> linear_algebra();
std::vector<Program> statistics();
std::vector<Program> others();

}  // namespace ingot::bench::programs
