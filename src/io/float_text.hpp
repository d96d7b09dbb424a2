// Floating-point numbers as NumPy prints them. Each number is a value of `dtype`, widened.
#pragma once

#include <complex>
#include <span>
#include <string>
#include <vector>

#include "ingot/dtype.hpp"

namespace ingot::text {

/// See PrintOptions.
struct Style {
  int precision;
  bool suppress;
};

/// An array's elements: all in one notation and of one width, with their points aligned.
std::vector<std::string> aligned(std::span<const double> numbers, Dtype dtype, Style style);
std::vector<std::string> aligned(std::span<const std::complex<double>> numbers, Dtype dtype,
                                 Style style);

/// A 0-d array's element, with as many digits as tell it from its neighbours.
std::string alone(double number, Dtype dtype);
std::string alone(std::complex<double> number, Dtype dtype);

}  // namespace ingot::text
