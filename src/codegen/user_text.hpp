// Puts the text of users' functions into generated source, and finds it again in a compiler's
// errors.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graph/user_function.hpp"
#include "schedule/kernel.hpp"

namespace ingot::codegen {

/// The struct that holds a user's `value`: an accumulator, or one with the static member `apply`.
/// Its name depends on its text alone, so that the disk cache finds its kernels in any process.
std::string user_struct_name(const schedule::Value& value);

/// Defines a kernel's structs, for the place after `lines_before` lines of its source.
std::string define_user_functions(const schedule::Kernel& kernel, size_t lines_before);

/// Whether the kernel must set `user::error_flags` before it runs any of their text.
bool has_checked_divisions(const schedule::Kernel& kernel);

/// What a compiler said of a source with these functions, led by the user's line that it objects
/// to.
std::string quote_user_line(std::span<const graph::UserFunctionId> ids, std::string_view message);

}  // namespace ingot::codegen
