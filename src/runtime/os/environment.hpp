// Settings from environment variables. An empty variable counts as unset; a bad one is a
// ValueError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::runtime {

std::optional<std::string> environment_text(const char* name);

std::optional<int> environment_integer(const char* name, int lowest, int highest);

/// A count of threads in another library's variable, such as OMP_NUM_THREADS: the first of a list.
/// Judging a bad value is left to that library.
std::optional<int> thread_setting(const char* name);

/// A size as parse_bytes reads it.
std::optional<int64_t> environment_bytes(const char* name);

/// The non-empty parts of a colon-separated list such as PATH.
std::vector<std::string> environment_list(const char* name);

/// Decimal digits and nothing else.
std::optional<int64_t> parse_count(std::string_view text);

/// "4096", "500M", "2GB" or "2 GiB". Every unit is a power of 1,024.
std::optional<int64_t> parse_bytes(std::string_view text);

/// "100 bytes" or "1.5 GiB".
std::string format_bytes(int64_t bytes);

}  // namespace ingot::runtime
