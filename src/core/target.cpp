#include "core/target.hpp"

#include <charconv>

#include "core/fail.hpp"

namespace ingot {

std::string Target::name() const {
  return is_gpu() ? fmt::format("sm_{}", compute_capability) : "cpu";
}

Target Target::named(std::string_view name) {
  if (name == "cpu") return {};
  constexpr std::string_view prefix = "sm_";
  constexpr int oldest_capability = 50;
  constexpr int h100_multiprocessors = 132;
  if (name.starts_with(prefix)) {
    int capability = 0;
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + prefix.size(), end, capability);
    if (parsed.ptr == end && capability >= oldest_capability) {
      return {.compute_capability = capability,
              .multiprocessors = h100_multiprocessors,
              .has_cub = true};
    }
  }
  fail<ValueError>("explain: the target '{}' is neither 'cpu' nor a GPU such as 'sm_90'", name);
}

}  // namespace ingot
