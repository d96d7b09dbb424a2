// Puts the text of users' functions into generated source, and finds it again in a compiler's
// errors.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graph/user_function.hpp"

namespace ingot::codegen {

/// The struct that holds the function: an accumulator, or one with the static member `apply`.
/// Its name depends on the function alone, so that the disk cache finds its kernels in any process.
std::string user_struct_name(graph::UserFunctionId id);

/// Whether the function reports to `user::error_flag`, which its kernel must then set.
bool may_divide_by_zero(graph::UserFunctionId id);

/// Defines those structs, for the place after `lines_before` lines of a source.
std::string define_user_functions(std::span<const graph::UserFunctionId> ids, size_t lines_before);

/// What a compiler said of a source with these functions, led by the user's line that it objects
/// to.
std::string quote_user_line(std::span<const graph::UserFunctionId> ids, std::string_view message);

}  // namespace ingot::codegen
