// Calls every public function of the table of elementwise operations.
#pragma once

#include <ingot/elementwise.hpp>
#include <map>
#include <string>

namespace ingot::test {

/// The result of each, by its name, on as many of the operands as it takes. `second` must hold
/// integers, for ldexp.
template <class T>
std::map<std::string, T> call_every_function(const T& first, const T& second, const T& third) {
  std::map<std::string, T> results;
#define INGOT_FUNCTION(name, ...)                                                \
  results.emplace(#name, INGOT_BY_ARITY(__VA_ARGS__, name(first, second, third), \
                                        name(first, second), name(first), ));
#include "ingot/elementwise.def"
  return results;
}

}  // namespace ingot::test
