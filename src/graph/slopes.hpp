// What the recorder must know of a row's derivatives: which there are, and which values they read.
// It is worked out from their text, so the two cannot disagree.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ingot::graph {

struct Slopes {
  static constexpr int most_operands = 3;
  /// Among the bits of `reads`, after one for each operand.
  static constexpr unsigned result_bit = 1U << most_operands;

  /// From a list such as "(g * b, g * a)", and the operands' names: "a, b".
  static consteval Slopes of(std::string_view derivatives, std::string_view operands) {
    Slopes slopes{.is_missing = derivatives == "(none)"};
    derivatives = derivatives.substr(1, derivatives.size() - 2);
    for (int operand = 0; operand < most_operands && !slopes.is_missing; ++operand) {
      const std::string_view derivative = item(derivatives, operand);
      slopes.is_flat[operand] = derivative.empty() || derivative == "flat";
      if (mentions(derivative, "result")) slopes.reads[operand] |= result_bit;
      for (int other = 0; other < most_operands; ++other) {
        if (mentions(derivative, item(operands, other))) slopes.reads[operand] |= 1U << other;
      }
    }
    return slopes;
  }

  bool is_missing = false;
  std::array<bool, most_operands> is_flat = {};
  std::array<uint8_t, most_operands> reads = {};

 private:
  /// Of a list with commas. It is empty past the end.
  static consteval std::string_view item(std::string_view list, int index) {
    size_t start = 0;
    int depth = 0;
    for (size_t at = 0; at < list.size(); ++at) {
      depth += static_cast<int>(list[at] == '(') - static_cast<int>(list[at] == ')');
      if (list[at] != ',' || depth > 0) continue;
      if (index-- == 0) return list.substr(start, at - start);
      start = at + std::string_view(", ").size();
    }
    return index == 0 ? list.substr(start) : std::string_view();
  }

  static consteval bool mentions(std::string_view text, std::string_view name) {
    const auto is_in_name = [](char letter) {
      return letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    };
    size_t start = 0;
    for (size_t at = 0; at <= text.size(); ++at) {
      if (at < text.size() && is_in_name(text[at])) continue;
      if (at > start && text.substr(start, at - start) == name) return true;
      start = at + 1;
    }
    return false;
  }
};

}  // namespace ingot::graph
