// The steps from an array to its text: choosing elements, making words of them, and setting those.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ingot/io.hpp"

namespace ingot::ops {

using Words = std::vector<std::string>;

/// Throws a ValueError for a number that is out of range.
void check_print_options(std::string_view operation, const PrintOptions& options);

// These follow this thread's PrintScope.

/// The elements that are printed, in row-major order.
Array shown_elements(const Array& a);

/// Each element's text, all of one width, by a format specification unless that is empty.
Words element_words(const Array& a, std::string_view specification);

/// Each element's text as it would be on its own.
Words lone_words(const Array& a);

/// The words of the shown elements in nested brackets, with the lines wrapped.
std::string typeset(const Shape& shape, const Words& words);

}  // namespace ingot::ops
