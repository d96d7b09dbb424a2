#include "ops/files/table_rows.hpp"

#include <algorithm>

namespace ingot::files::table {
namespace {

constexpr size_t npos = std::string_view::npos;

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }

bool starts_like_number(std::string_view text) { return text.find_first_of("+-.0123456789") == 0; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace

void Place::skip_line() {
  rest.remove_prefix(std::find_if(rest.begin(), rest.end(), is_line_end) - rest.begin());
  rest.remove_prefix(std::min<size_t>(rest.size(), rest.starts_with("\r\n") ? 2 : 1));
  ++line;
}

const Row* RowScanner::next() {
  while (!place_.rest.empty()) {
    scan_row();
    // A table of one column can tell an empty cell from a blank line only by quoting it.
    if (row_.text == "\"\"") row_.filled = 1;
    if (row_.filled > 0) return &row_;
  }
  return nullptr;
}

void RowScanner::scan_row() {
  std::string_view& rest = place_.rest;
  row_.start = place_;
  row_.cells.clear();
  row_.filled = 0;
  for (bool has_cell = true; has_cell;) {
    rest.remove_prefix(after_padding(0));
    const bool is_over = rest.empty() || is_line_end(rest[0]) || is_at_comment();
    if (is_over && delimiter_ == blanks) break;
    row_.cells.push_back(is_over ? "" : take_cell());
    if (!row_.cells.back().empty()) row_.filled = std::ssize(row_.cells);
    has_cell = delimiter_ == blanks || rest.starts_with(delimiter_);
    if (has_cell && delimiter_ != blanks) rest.remove_prefix(1);
  }
  row_.text = trimmed({row_.start.rest.data(), rest.data()});
  place_.skip_line();
}

std::string_view RowScanner::take_cell() {
  const size_t length = quoted_length();
  if (length == 0) return take_plain_cell();
  const std::string_view cell = place_.rest.substr(1, length - 2);
  place_.line += std::max(std::count(cell.begin(), cell.end(), '\n'),
                          std::count(cell.begin(), cell.end(), '\r'));
  place_.rest.remove_prefix(after_padding(length));
  return trimmed(cell);
}

std::string_view RowScanner::take_plain_cell() {
  const std::string_view rest = place_.rest;
  const auto is_comment_after_number = [&](size_t at) {
    return rest[at] == '#' && at >= 2 && is_blank(rest[at - 1]) &&
           static_cast<uint8_t>(trimmed(rest.substr(0, at)).back()) <= '9';
  };
  size_t length = 0;
  while (length < rest.size() && !ends_cell(rest[length]) && !is_comment_after_number(length)) {
    ++length;
  }
  place_.rest.remove_prefix(length);
  return trimmed(rest.substr(0, length));
}

/// Of the quoted cell that starts here, or 0. Quotes that do not enclose a whole cell are ordinary
/// characters, so that a stray one cannot swallow rows.
size_t RowScanner::quoted_length() const {
  const std::string_view rest = place_.rest;
  if (!rest.starts_with('"')) return 0;
  size_t close = rest.find('"', 1);
  while (close != npos && rest.substr(close).starts_with("\"\"")) close = rest.find('"', close + 2);
  if (close == npos) return 0;
  const size_t next = delimiter_ == blanks ? close + 1 : after_padding(close + 1);
  return next == rest.size() || ends_cell(rest[next]) || rest[next] == '#' ? close + 1 : 0;
}

/// At the start of a cell. After a delimiter, "#5" is a cell and "# 5" a comment.
bool RowScanner::is_at_comment() const {
  const std::string_view rest = place_.rest;
  if (!rest.starts_with('#') || starts_with_spreadsheet_error(rest)) return false;
  return row_.cells.empty() || delimiter_ == blanks || rest.starts_with("# ");
}

bool RowScanner::ends_cell(char c) const {
  return c == delimiter_ || is_line_end(c) || (c == '\t' && delimiter_ == blanks);
}

size_t RowScanner::after_padding(size_t position) const {
  const std::string_view rest = place_.rest;
  const auto is_padding = [&](char c) { return c == ' ' || (c == '\t' && delimiter_ != '\t'); };
  while (position < rest.size() && is_padding(rest[position])) ++position;
  return position;
}

bool starts_with_spreadsheet_error(std::string_view text) {
  constexpr size_t longest = 32;
  text = text.substr(0, longest);
  const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n,;|"));
  for (const std::string_view known : {"#N/A", "#n/a", "#NV", "#N/D", "#N/B", "#I/T", "#Н/Д"}) {
    if (word == known) return true;
  }
  const std::string_view after = text.substr(word.size());
  const bool is_prose = after.size() > 1 && after[0] == ' ' && after[1] >= 'A';
  // Access and its reports write these. With more words they start a comment.
  for (const std::string_view known :
       {"#Error", "#Deleted", "#Div/0!", "#Name?", "#Num!", "#Size!", "#Type!"}) {
    if (word == known) return !is_prose;
  }
  // Each language has its own words, such as #VALUE!, #WERT! and #NAME?.
  const bool has_lower_case = word.find_first_of("abcdefghijklmnopqrstuvwxyz") != npos;
  if (word.size() <= 3 || word[0] != '#' || has_lower_case) return false;
  if (word.back() == '!' || word.back() == '?') return true;
  // Others, such as #YOK and a narrow column's #####, show by standing beside a number.
  return !starts_like_number(word.substr(1)) && after.find_first_of(",;\t|") == 0 &&
         starts_like_number(after.substr(1));
}

}  // namespace ingot::files::table
