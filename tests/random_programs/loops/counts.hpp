// Integers that change from turn to turn, each with the C++ that computes it.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "random_programs/eager/numbers.hpp"

namespace ingot::random_programs::loops {

using Counters = std::map<std::string, int64_t>;

/// `code` as the operand of an operator.
inline std::string enclosed(const std::string& code) {
  int depth = 0;
  for (const char letter : code) {
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if (letter == ' ' && depth == 0) return "(" + code + ")";
  }
  return code;
}

struct Count {
  std::string code;
  std::function<int64_t(const Counters&)> value;
  std::optional<int64_t> constant;

  Count(int64_t number = 0)
      : code(std::to_string(number)), value([=](auto&) { return number; }), constant(number) {}
  Count(std::string text, std::function<int64_t(const Counters&)> compute)
      : code(std::move(text)), value(std::move(compute)) {}

  static Count named(const std::string& name) {
    return {name, [=](const Counters& counters) {
              eager::require(counters.contains(name), "no such counter");
              return counters.at(name);
            }};
  }

  static Count of(const Count& a, const char* symbol, const Count& b, auto operation) {
    if (a.constant && b.constant) return int64_t{operation(*a.constant, *b.constant)};
    return {fmt::format("{} {} {}", enclosed(a.code), symbol, enclosed(b.code)),
            [=](const Counters& at) -> int64_t { return operation(a.value(at), b.value(at)); }};
  }

  friend Count operator+(const Count& a, const Count& b) {
    return b.constant == 0 ? a : of(a, "+", b, std::plus<>());
  }
  friend Count operator-(const Count& a, const Count& b) {
    return b.constant == 0 ? a : of(a, "-", b, std::minus<>());
  }
  friend Count operator*(const Count& a, const Count& b) {
    return b.constant == 1 ? a : of(a, "*", b, std::multiplies<>());
  }
  friend Count operator/(const Count& a, const Count& b) { return of(a, "/", b, std::divides<>()); }
  friend Count operator%(const Count& a, const Count& b) { return of(a, "%", b, std::modulus<>()); }
  friend Count operator<(const Count& a, const Count& b) { return of(a, "<", b, std::less<>()); }
  friend Count equals(const Count& a, const Count& b) { return of(a, "==", b, std::equal_to<>()); }
};

}  // namespace ingot::random_programs::loops
