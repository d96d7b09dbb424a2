#include "runtime/os/environment.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <limits>

#include "core/fail.hpp"
#include "core/float_mode.hpp"

namespace ingot::runtime {
namespace {

constexpr std::string_view unit_prefixes = "KMGTPE";
constexpr int bits_per_prefix = 10;

/// The power of two that a unit such as "MiB" stands for.
std::optional<int> unit_shift(std::string unit) {
  for (char& letter : unit) {
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  if (unit.empty() || unit == "B") return 0;
  const size_t prefix = unit_prefixes.find(unit.front());
  const std::string rest = unit.substr(1);
  if (prefix == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "IB")) {
    return std::nullopt;
  }
  return bits_per_prefix * (static_cast<int>(prefix) + 1);
}

}  // namespace

std::optional<std::string> environment_text(const char* name) {
  // Variables choose the code that runs, so a setuid program must not heed them.
  const char* value = secure_getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int> environment_integer(const char* name, int lowest, int highest) {
  const auto text = environment_text(name);
  if (!text) return std::nullopt;
  const auto value = parse_count(*text);
  if (!value || *value < lowest || *value > highest) {
    fail<ValueError>("{}: '{}' is not an integer from {} to {}", name, *text, lowest, highest);
  }
  return static_cast<int>(*value);
}

std::optional<int> thread_setting(const char* name) {
  const int64_t count = std::strtoll(environment_text(name).value_or("").c_str(), nullptr, 10);
  if (count < 1 || count > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(count);
}

std::optional<int64_t> environment_bytes(const char* name) {
  const auto text = environment_text(name);
  if (!text) return std::nullopt;
  const auto bytes = parse_bytes(*text);
  if (!bytes) fail<ValueError>("{}: '{}' is not a size such as 4096, 500M or 2GiB", name, *text);
  return bytes;
}

std::vector<std::string> environment_list(const char* name) {
  const std::string text = environment_text(name).value_or("");
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(':', start), text.size());
    if (end > start) parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::optional<int64_t> parse_count(std::string_view text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || text.front() == '-') return std::nullopt;
  return value;
}

std::optional<int64_t> parse_bytes(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  std::string_view unit = text.substr(digits);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const auto count = parse_count(text.substr(0, digits));
  const auto shift = unit_shift(std::string(unit));
  if (!count || !shift || *count > (std::numeric_limits<int64_t>::max() >> *shift)) {
    return std::nullopt;
  }
  return *count << *shift;
}

std::string format_bytes(int64_t bytes) {
  if (bytes < (1 << bits_per_prefix)) return fmt::format("{} bytes", bytes);
  const DefaultFloatMode float_mode;
  const int power = (63 - std::countl_zero(static_cast<uint64_t>(bytes))) / bits_per_prefix;
  const auto unit = static_cast<double>(int64_t{1} << (power * bits_per_prefix));
  return fmt::format("{:.1f} {}iB", static_cast<double>(bytes) / unit, unit_prefixes[power - 1]);
}

}  // namespace ingot::runtime
