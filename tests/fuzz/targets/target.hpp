// A parser, with what must hold of it for every input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/errors.hpp"

namespace ingot::fuzz {

struct Target {
  std::string_view name;
  /// Says whether the parser accepted the input. Any exception is a finding.
  bool (*run)(std::string_view input);
  /// Inputs that it accepts.
  std::vector<std::string> (*seeds)();
};

Target npy_target();
Target npz_target();
Target safetensors_target();
Target table_target();
Target entry_target();
Target archive_target();
Target cubin_target();
Target einsum_target();

std::vector<Target> all_targets();

// ---- What the targets share

/// Given to each parser, to start its messages.
inline constexpr std::string_view context = "fuzz";

void require(bool holds, std::string_view property);

/// What `parse` returns, or nothing if it throws one of `Refusals` with a message that starts
/// right.
template <class... Refusals>
auto unless_refused(const auto& parse, std::string_view start = context)
    -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error& error) {
    if (((dynamic_cast<const Refusals*>(&error) == nullptr) && ...)) throw;
    require(std::string_view(error.what()).starts_with(start), "a message names its operation");
    return std::nullopt;
  }
}

/// Puts new arrays on the CPU, and lets them take only `bytes` together.
class ArrayBudget {
 public:
  explicit ArrayBudget(int64_t bytes);
  ArrayBudget(ArrayBudget&&) = delete;
  ~ArrayBudget();

 private:
  DeviceScope device_{Device::cpu()};
};

/// The dtype, the shape and every bit, as a .npy file.
std::string npy_bytes(const Array& a);

}  // namespace ingot::fuzz
