#include "graph/user_syntax.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <span>
#include <vector>

namespace ingot::graph {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// The length of `text` up to and including the first `end` from `start` on.
size_t length_through(std::string_view text, std::string_view end, size_t start) {
  const size_t found = text.find(end, start);
  return found == text.npos ? text.size() : found + end.size();
}

/// Of the token or the comment that `text` starts with. Other operators count letter by letter.
size_t token_length(std::string_view text) {
  if (text.starts_with("//")) return length_through(text, "\n", 2);
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  if (text.starts_with("...")) return 3;
  const char first = text.front();
  size_t length = 1;
  if (first == '"' || first == '\'') {
    while (length < text.size() && text[length] != first) length += text[length] == '\\' ? 2 : 1;
    return std::min(length + 1, text.size());
  }
  const auto continues = [&](char letter) {
    return is_in_word(letter) || (is_digit(first) && (letter == '.' || letter == '\''));
  };
  while (is_in_word(first) && length < text.size() && continues(text[length])) ++length;
  return length;
}

/// Views into `text`, without the comments.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const size_t length = token_length(text);
    const bool is_blank = std::isspace(static_cast<unsigned char>(text.front())) != 0;
    if (!is_blank && !text.starts_with("//") && !text.starts_with("/*")) {
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

bool is_nonzero_number(std::string_view token) {
  return is_digit(token.front()) && std::strtod(std::string(token).c_str(), nullptr) != 0;
}

/// Whether the text declares `name : width`. No reference can be bound to one.
bool is_bit_field(std::span<const std::string_view> tokens, std::string_view name) {
  for (size_t index = 1; index + 2 < tokens.size(); ++index) {
    if (tokens[index] == name && tokens[index + 1] == ":" && is_digit(tokens[index + 2].front()) &&
        (is_in_word(tokens[index - 1].front()) || tokens[index - 1] == ",")) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_statements(std::string_view text) {
  const std::vector<std::string_view> tokens = tokens_of(text);
  bool has_return = false;
  int depth = 0;
  for (const std::string_view token : tokens) {
    if (token == "return" && depth == 0) return true;
    has_return |= token == "return";
    depth += static_cast<int>(token == "{") - static_cast<int>(token == "}");
  }
  return has_return && (tokens.back() == "}" || tokens.back() == ";");
}

std::string with_checked_divisions(std::string_view text) {
  const std::vector<std::string_view> tokens = tokens_of(text);
  std::string result;
  size_t copied = 0;
  for (size_t index = 1; index + 2 <= tokens.size(); ++index) {
    const std::string_view left = tokens[index - 1];
    const std::string_view sign = tokens[index];
    if ((sign != "/" && sign != "%") || left == "operator" || left == "...") continue;
    const bool assigns = tokens[index + 1] == "=" && index + 2 < tokens.size();
    const std::string_view right = tokens[index + (assigns ? 2 : 1)];
    if (right == "..." || right == "{" || (!assigns && is_nonzero_number(right))) continue;
    const auto start = static_cast<size_t>(sign.data() - text.data());
    if (assigns) {
      result.append(text.substr(copied, start + 2 - copied))
          .append(is_bit_field(tokens, left) ? " ~ingot_checked =" : " !ingot_checked =");
      copied = start + 2;
    } else {
      result.append(text.substr(copied, start - copied)).append("/ !ingot_checked ");
      copied = start;
    }
  }
  return result.append(text.substr(copied));
}

bool can_make_integers(std::string_view text) {
  // Comparisons give bools, and a choice or a macro may pick among whole numbers.
  constexpr std::array sources{"<",      ">",        "!",     "?",     "#",        "&",
                               "|",      "short",    "long",  "bool",  "auto",     "decltype",
                               "sizeof", "enum",     "isnan", "isinf", "isfinite", "signbit",
                               "signed", "unsigned", "not",   "and",   "or",       "char"};
  const auto is_source = [&](std::string_view token) {
    const bool is_sized =
        (token[0] == 'i' || token[0] == 'u') && token.size() > 1 && is_digit(token[1]);
    return is_sized || token.starts_with("int") || token.starts_with("uint") ||
           std::ranges::find(sources, token) != sources.end();
  };
  return text.find("==") != text.npos || std::ranges::any_of(tokens_of(text), is_source);
}

}  // namespace ingot::graph
