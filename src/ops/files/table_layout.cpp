#include "ops/files/table_layout.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace ingot::files::table {
namespace {

/// The delimiter that makes most of the first lines into rows of numbers.
char likeliest_delimiter(Place sample, const LoadTextOptions& options) {
  Place end = sample;
  for (int line = 0; line < 1000 && !end.rest.empty(); ++line) end.skip_line();
  sample.rest.remove_suffix(end.rest.size());

  struct Candidate {
    char delimiter;
    int64_t numeric_rows = 0;
    /// Rows of several cells, with a number among them.
    int64_t split_rows = 0;
  };
  // The earlier wins a tie: tabs beside empty cells are also blanks, and commas beside semicolons
  // are decimal.
  std::array<Candidate, 5> candidates{{{'\t'}, {';'}, {','}, {blanks}, {'|'}}};
  int64_t most_split = 0;
  for (auto& [delimiter, numeric_rows, split_rows] : candidates) {
    const Dialect dialect{options, delimiter};
    for (RowScanner rows(sample, dialect); const Row* row = rows.next();) {
      if (dialect.count_cells(*row, word) + dialect.count_cells(*row, doubtful) == 0)
        ++numeric_rows;
      const bool is_split = row->cells.size() > 1 && delimiter != options.decimal;
      if (is_split && dialect.count_cells(*row, number) > 0) ++split_rows;
    }
    most_split = std::max(most_split, split_rows);
  }
  // Titles split at spaces and commas too, so a few more split rows prove nothing.
  const auto merit = [&](const Candidate& c) {
    return std::pair(c.numeric_rows, 2 * c.split_rows >= most_split);
  };
  const auto is_worse = [&](const Candidate& a, const Candidate& b) { return merit(a) < merit(b); };
  return std::max_element(candidates.begin(), candidates.end(), is_worse)->delimiter;
}

/// The first line that surely is a row. Failing that, the last that is not all words.
Row find_model(Place start, const Dialect& dialect) {
  Row model;
  for (RowScanner rows(start, dialect); const Row* row = rows.next();) {
    if (!row->text.starts_with('#') && dialect.count_values(*row) > 0) return *row;
    if (dialect.count_cells(*row, word) < row->filled) model = *row;
  }
  return model;
}

/// The words that a title, names or units have where the rows have numbers or dates. None if the
/// line has a number or a date of its own.
std::vector<std::string_view> heading_words(const Row& line, const Dialect& dialect) {
  std::vector<std::string_view> words;
  if (dialect.count_cells(line, number) > 0) return {};
  for (size_t column = 0; column < std::min(line.cells.size(), dialect.model.cells.size());
       ++column) {
    const CellKind kind = dialect.kind(line.cells[column]);
    const CellKind below = dialect.kind(dialect.model.cells[column]);
    const bool has_digit = line.cells[column].find_first_of("0123456789") != std::string_view::npos;
    if (kind == doubtful && below == doubtful && has_digit) return {};
    if (kind == word && below != word) words.push_back(line.cells[column]);
  }
  return words;
}

/// Whether such a line under the names may be data, and not units or further names. `stacked` lines
/// of words stand right above it, and the first of those may be a title.
bool may_be_data(const Row& line, std::span<const std::string_view> words, int64_t stacked,
                 const Layout& table) {
  if (std::all_of(words.begin(), words.end(), is_placeholder)) return true;
  // Above a single column, a title and a name are like a name and a stray word.
  if (!table.is_named || table.model.filled == 1) return false;
  if (std::any_of(words.begin(), words.end(), is_unit)) return false;
  if (!line.lines_up_with(table.model)) return 2 * line.filled <= table.model.filled;
  const bool has_label = table.count_cells(line, word) > std::ssize(words);
  const bool are_same = std::count(words.begin(), words.end(), words[0]) == std::ssize(words);
  const bool can_lack_label = words.size() > 1 || table.kind(table.model.cells[0]) == number;
  return stacked > 1 || has_label || (are_same && can_lack_label);
}

/// Moves the table's start past titles, names and units.
void skip_heading(Layout& table) {
  const Row& model = table.model;
  const auto numeric_cells = [&](const Row& row) {
    return table.count_cells(row, number) + table.count_cells(row, doubtful);
  };
  const int64_t numeric_columns = std::max<int64_t>(1, numeric_cells(model));
  int64_t stacked = 0;
  int64_t last_words = 0;
  RowScanner rows(std::exchange(table.start, model.start), table);
  for (const Row* line = rows.next(); line && line->start.line < model.start.line;
       line = rows.next()) {
    const std::vector<std::string_view> words = heading_words(*line, table);
    if (line->start.line != last_words + 1) stacked = 0;
    const bool is_under_names = table.names >= model.filled;
    const bool starts_with_number = table.kind(line->cells[0]) == number;
    if (!words.empty() && !(is_under_names && may_be_data(*line, words, stacked, table))) {
      table.names = std::max(table.names, line->filled);
      if (line->filled < model.filled) continue;
      table.is_named = line->lines_up_with(model);
      stacked = table.is_named ? stacked + 1 : 0;
      last_words = line->start.line;
      table.start = model.start;  // What seemed a spoilt row was a title, such as "Rate,100".
    } else if (is_under_names || starts_with_number || table.count_values(*line) ||
               2 * numeric_cells(*line) >= numeric_columns) {
      if (line->start.line < table.start.line) table.start = line->start;
      if (table.is_named && starts_with_number && line->lines_up_with(model)) return;
    }
  }
}

/// The names may also be in a comment, or in a line that skiprows leaves out.
void note_line_above(Layout& table, std::string_view text) {
  text = {text.data(), table.start.rest.data()};
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  text.remove_prefix(text.find_last_of("\r\n") + 1);
  const bool is_comment = text.starts_with('#');
  text.remove_prefix(std::min(text.size(), text.find_first_not_of("# ")));
  RowScanner above({text}, table);
  const Row* line = above.next();
  if (line == nullptr) return;
  const bool is_full = line->filled == table.model.filled;
  table.is_named |= is_full;
  table.names = std::max<int64_t>(table.names, is_full ? line->filled : is_comment ? 0 : 1);
  table.has_spaced_names = text.find(", ") != std::string_view::npos;
}

}  // namespace

std::optional<Layout> find_layout(std::string_view text, const LoadTextOptions& options) {
  Place start{text};
  while (start.line <= options.skiprows.value_or(0) && !start.rest.empty()) start.skip_line();
  Layout table{
      {options, options.delimiter ? *options.delimiter : likeliest_delimiter(start, options)},
      start};
  table.model = find_model(start, table);
  if (table.model.cells.empty()) return std::nullopt;
  if (!options.skiprows) skip_heading(table);
  note_line_above(table, text);
  return table;
}

}  // namespace ingot::files::table
