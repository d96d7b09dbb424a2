// The little that must be known of the C++ in a user's function, which its tokens tell.
#pragma once

#include <string>
#include <string_view>

namespace ingot::graph {

/// Whether the text is statements rather than an expression, which may hold a lambda that returns.
bool is_statements(std::string_view text);

/// The text with the marker `ingot_checked` in each division that might be an integer's by zero, on
/// the same lines. runtime_kernels/user_division.hpp says what that does.
std::string with_checked_divisions(std::string_view text);

/// False only if every value that the text computes from floats is a float.
bool can_make_integers(std::string_view text);

}  // namespace ingot::graph
