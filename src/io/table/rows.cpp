#include "io/table/rows.hpp"

#include <algorithm>

namespace ingot::files::table {
namespace {

constexpr size_t npos = std::string_view::npos;

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Whether the # that starts a line belongs to its first cell: a spreadsheet's error, or a label
/// that usecols leaves out.
bool is_row_despite_hash(const Row& row, const Dialect& dialect) {
  const std::string_view first = row.cells[0];
  const bool has_rest = row.filled > 1;
  // A spreadsheet pads a comment with empty cells.
  const bool may_be_label = has_rest || first.find(' ') == npos;
  if (dialect.has_hash_labels && may_be_label && first.find_first_not_of("# ") == 1) return true;
  if (!dialect.model.cells.empty() && !row.lines_up_with(dialect.model)) return false;
  if (is_spreadsheet_error(first)) return true;
  if (is_hashes(first)) {
    // Across several columns, or beside words, they are a banner.
    if (!has_rest) return dialect.model.filled == 1;
    const int64_t numbers = dialect.count_cells(row, CellKind::number);
    const int64_t hashes = std::count_if(row.cells.begin(), row.cells.end(), is_hashes);
    if (dialect.delimiter != blanks && (first.size() > 3 || hashes == row.filled)) return true;
    if (numbers > 0 && hashes == dialect.count_cells(row, CellKind::word)) return true;
  }
  if (first.find_first_not_of('#') == npos && (dialect.delimiter == blanks || !has_rest)) {
    return false;
  }
  return may_be_label && dialect.count_values(row);
}

}  // namespace

void Place::skip_line() {
  rest.remove_prefix(std::find_if(rest.begin(), rest.end(), is_line_end) - rest.begin());
  rest.remove_prefix(std::min<size_t>(rest.size(), rest.starts_with("\r\n") ? 2 : 1));
  ++line;
}

CellKind Dialect::kind(std::string_view cell) const {
  return classify(cell, delimiter == ';' || delimiter == '\t' || options.delimiter,
                  options.missing);
}

int64_t Dialect::count_cells(const Row& row, CellKind wanted) const {
  return std::count_if(row.cells.begin(), row.cells.end(),
                       [&](std::string_view cell) { return kind(cell) == wanted; });
}

std::optional<int64_t> Dialect::count_values(const Row& row) const {
  const std::vector<int64_t>& chosen = options.usecols;
  int64_t values = 0;
  for (int64_t index = 0; index < (chosen.empty() ? row.filled : std::ssize(chosen)); ++index) {
    int64_t column = chosen.empty() ? index : chosen[index];
    if (column < 0) column += std::max(row.filled, model.filled);
    if (column < 0 || column >= std::ssize(row.cells)) return std::nullopt;
    const CellKind cell = kind(row.cells[column]);
    if (cell == CellKind::word || cell == CellKind::doubtful) return std::nullopt;
    if (cell != CellKind::empty) ++values;
  }
  return values;
}

const Row* RowScanner::next() {
  while (!place_.rest.empty()) {
    if (!marker_.empty() && place_.rest.substr(after_padding(0)).starts_with(marker_)) {
      if (scan_marked_line()) return &row_;
      continue;
    }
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
    const std::string_view before = rest;
    const std::string_view cell = take_cell();
    if (delimiter_ == blanks && rest.size() == before.size()) break;
    row_.cells.push_back(cell);
    if (!cell.empty()) row_.filled = std::ssize(row_.cells);
    has_cell = delimiter_ == blanks || rest.starts_with(delimiter_);
    if (has_cell && delimiter_ != blanks) rest.remove_prefix(1);
  }
  row_.text = trimmed({row_.start.rest.data(), rest.data()});
  place_.skip_line();
}

/// Says whether a line that starts like a comment is a row. It scans that line alone, so that a
/// quote in a comment cannot swallow rows.
bool RowScanner::scan_marked_line() {
  const Place start = place_;
  Place end = start;
  end.skip_line();
  place_.rest.remove_suffix(end.rest.size());
  scan_row();
  row_.start = start;
  place_ = end;
  return row_.filled > 0 && is_row_despite_hash(row_, dialect_);
}

std::string_view RowScanner::take_cell() {
  const size_t quoted = quoted_length();
  if (quoted == 0) {
    const std::string_view cell = place_.rest.substr(0, plain_length());
    place_.rest.remove_prefix(cell.size());
    return trimmed(cell);
  }
  const std::string_view cell = place_.rest.substr(1, quoted - 2);
  place_.line += std::max(std::count(cell.begin(), cell.end(), '\n'),
                          std::count(cell.begin(), cell.end(), '\r'));
  place_.rest.remove_prefix(after_padding(quoted));
  return trimmed(cell);
}

size_t RowScanner::plain_length() const {
  const std::string_view rest = place_.rest;
  size_t length = 0;
  while (length < rest.size() && !ends_cell(rest[length])) ++length;
  const size_t marker = marker_.empty() ? npos : rest.substr(0, length).find(marker_);
  return marker != npos && is_comment_at(marker, length) ? marker : length;
}

/// Of the quoted cell that starts here, or 0. Quotes that do not enclose a whole cell are ordinary
/// characters, so that a stray one cannot swallow rows.
size_t RowScanner::quoted_length() const {
  const std::string_view rest = place_.rest;
  if (!rest.starts_with('"')) return 0;
  size_t close = rest.find('"', 1);
  while (close != npos && rest.substr(close).starts_with("\"\"")) close = rest.find('"', close + 2);
  if (close == npos) return 0;
  // Quotes that stand alone on different lines are ditto marks.
  const std::string_view inside = rest.substr(1, close - 1);
  if (!inside.empty() && ends_cell(inside.front()) && ends_cell(inside.back()) &&
      std::any_of(inside.begin(), inside.end(), is_line_end)) {
    return 0;
  }
  const size_t next = delimiter_ == blanks ? close + 1 : after_padding(close + 1);
  const bool is_at_marker = !marker_.empty() && rest.substr(next).starts_with(marker_);
  return next == rest.size() || ends_cell(rest[next]) || is_at_marker ? close + 1 : 0;
}

/// In the next cell, of `length`. "1.5 # note" and "# note" hold comments. "Run #5", "#5" after a
/// delimiter, a label "5#" and Microsoft's "1.#INF" do not.
bool RowScanner::is_comment_at(size_t position, size_t length) const {
  if (dialect_.options.comments) return true;
  const std::string_view cell = place_.rest.substr(0, length);
  if (position == 0) {
    return !row_.cells.empty() && !is_spreadsheet_error(cell) &&
           (delimiter_ == blanks || cell.starts_with("# "));
  }
  const bool is_apart =
      is_blank(cell[position - 1]) || (!row_.cells.empty() && cell[position - 1] != '.');
  const CellKind before = dialect_.kind(trimmed(cell.substr(0, position)));
  return is_apart && (before == CellKind::number || before == CellKind::missing);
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

}  // namespace ingot::files::table
