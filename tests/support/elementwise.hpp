// Calls every public function of the table of elementwise operations.
#pragma once

#include <ingot/elementwise.hpp>
#include <ingot/errors.hpp>
#include <map>
#include <string>

namespace ingot::test {

/// The result of each, by its name, on as many of the operands as it takes. `second` must hold
/// integers, for ldexp. A function that refuses `first` gets it as integers too.
template <class T>
std::map<std::string, T> call_every_function(const T& first, const T& second, const T& third) {
  std::map<std::string, T> results;
  const auto call = [&](const char* name, const auto& function) {
    try {
      results.emplace(name, function(first));
    } catch (const TypeError&) {
      results.emplace(name, function(first.astype(int32)));
    }
  };
#define INGOT_FUNCTION(name, ...)                                                           \
  call(#name, [&](const T& a) {                                                             \
    return INGOT_BY_ARITY(__VA_ARGS__, name(a, second, third), name(a, second), name(a), ); \
  });
#include "ingot/elementwise.def"
  return results;
}

}  // namespace ingot::test
