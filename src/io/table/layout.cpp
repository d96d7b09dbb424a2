#include "io/table/layout.hpp"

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

/// It looks below the heading, where "#rate,100" is no label.
bool has_hash_labels(Layout table) {
  const LoadTextOptions& options = table.options;
  if (options.comments || options.usecols.empty() ||
      table.start.rest.find('#') == std::string::npos)
    return false;
  if (!options.skiprows) skip_heading(table);
  return !table.all_rows([&](const Row& row) {
    return !row.text.starts_with('#') || is_spreadsheet_error(row.cells[0]) ||
           is_hashes(row.cells[0]);
  });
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
  table.has_hash_labels = has_hash_labels(table);
  if (!options.skiprows) skip_heading(table);
  note_line_above(table, text);
  return table;
}

}  // namespace ingot::files::table
