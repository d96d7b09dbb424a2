#include "graph/user_syntax.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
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

/// Of the token or the comment that `text` starts with. Operators count letter by letter.
size_t token_length(std::string_view text) {
  if (text.starts_with("//")) return length_through(text, "\n", 2);
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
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

/// Views into `text`, without the comments and the directives whose arithmetic is not C++'s.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const bool is_condition = text.starts_with("#if") || text.starts_with("#elif");
    const size_t length = is_condition ? length_through(text, "\n", 0) : token_length(text);
    const bool is_blank = std::isspace(static_cast<unsigned char>(text.front())) != 0;
    if (!is_condition && !is_blank && !text.starts_with("//") && !text.starts_with("/*")) {
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

bool is_nonzero_number(std::string_view token) {
  return is_digit(token.front()) && std::strtod(std::string(token).c_str(), nullptr) != 0;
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
  for (size_t index = 0; index + 1 < tokens.size(); ++index) {
    const std::string_view sign = tokens[index];
    const std::string_view next = tokens[index + 1];
    const bool is_declared = index > 0 && tokens[index - 1] == "operator";
    if ((sign != "/" && sign != "%") || is_declared || is_nonzero_number(next)) continue;
    const std::string_view last = next == "=" ? next : sign;
    const auto end = static_cast<size_t>(last.data() - text.data()) + 1;
    result.append(text.substr(copied, end - copied)).append(" IngotChecked() ").append(last);
    copied = end;
  }
  return result.append(text.substr(copied));
}

}  // namespace ingot::graph
