#include "ops/files/table_heading.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace ingot::files::table {
namespace {

/// Where two delimiters suit a file equally, the earlier is meant: tabs beside empty cells are
/// also blanks, and commas beside semicolons are decimal.
constexpr std::array delimiters{'\t', ';', ',', blanks, '|'};
constexpr int sampled_lines = 1000;

/// How many cells there are of each kind.
class Census {
 public:
  void add(CellKind kind) { ++counts_[static_cast<size_t>(kind)]; }
  int64_t operator[](CellKind kind) const { return counts_[static_cast<size_t>(kind)]; }
  bool is_readable() const { return (*this)[CellKind::doubtful] + (*this)[CellKind::word] == 0; }

 private:
  std::array<int64_t, 5> counts_{};
};

Census count_cells(const Row& row, char delimiter, const LoadTextOptions& options) {
  Census census;
  for (const std::string_view cell : row.cells) census.add(kind_of(cell, delimiter, options));
  return census;
}

/// Of the columns that are to be read. One that the row lacks counts as doubtful.
Census count_used_cells(const Row& row, char delimiter, const LoadTextOptions& options) {
  if (options.usecols.empty()) return count_cells(row, delimiter, options);
  Census census;
  for (int64_t column : options.usecols) {
    if (column < 0) column += row.filled;
    const bool exists = column >= 0 && column < std::ssize(row.cells);
    census.add(exists ? kind_of(row.cells[column], delimiter, options) : CellKind::doubtful);
  }
  return census;
}

// ---- The delimiter

struct Evidence {
  int64_t numeric_rows = 0;
  /// Rows of several cells, with a number among them.
  int64_t split_rows = 0;
};

Evidence gather_evidence(Place sample, char delimiter, const LoadTextOptions& options) {
  Evidence evidence;
  RowScanner rows(sample, delimiter);
  while (const Row* row = rows.next()) {
    const Census census = count_cells(*row, delimiter, options);
    if (census.is_readable()) ++evidence.numeric_rows;
    if (row->cells.size() > 1 && census[CellKind::number] > 0) ++evidence.split_rows;
  }
  // A comma that is known to be decimal separates cells only where nothing else makes sense.
  if (delimiter == options.decimal) evidence.split_rows = 0;
  return evidence;
}

Place first_lines(Place start) {
  Place end = start;
  for (int line = 0; line < sampled_lines && !end.rest.empty(); ++line) end.skip_line();
  start.rest.remove_suffix(end.rest.size());
  return start;
}

// ---- The heading

/// A title, or the names or units of columns.
bool is_names(const Census& census) {
  return census[CellKind::word] > 0 && census[CellKind::number] == 0;
}

/// The first row whose columns can all be read. Failing that, the last that is not all names.
std::optional<Row> find_typical_row(Place start, char delimiter, const LoadTextOptions& options) {
  std::optional<Row> spoilt;
  bool is_under_names = false;
  RowScanner rows(start, delimiter);
  while (const Row* row = rows.next()) {
    const Census all = count_cells(*row, delimiter, options);
    const Census used = count_used_cells(*row, delimiter, options);
    // With only some columns in use, a title that is padded with delimiters seems all NaN.
    const bool may_be_title = is_names(all) && !is_under_names && used[CellKind::missing] == 0;
    const bool may_be_blank = all[CellKind::empty] == std::ssize(row->cells);
    if (used.is_readable() && !may_be_title && !may_be_blank) return *row;
    if (!is_names(all)) spoilt = *row;
    is_under_names |= is_names(used);
  }
  return spoilt;
}

/// Whether a line that is not all names may be a row of a table of `width` columns.
bool may_be_row(const Row& row, const Census& census, int64_t width, char delimiter,
                const LoadTextOptions& options) {
  return census.is_readable() || kind_of(row.cells[0], delimiter, options) == CellKind::number ||
         2 * (census[CellKind::number] + census[CellKind::doubtful]) >= width;
}

}  // namespace

std::optional<char> announced_delimiter(std::string_view text) {
  const bool is_announced = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  return is_announced ? std::optional(text[4]) : std::nullopt;
}

char likeliest_delimiter(Place start, const LoadTextOptions& options) {
  const Place sample = first_lines(start);
  std::array<Evidence, delimiters.size()> evidence;
  int64_t most_split = 0;
  for (size_t index = 0; index < delimiters.size(); ++index) {
    evidence[index] = gather_evidence(sample, delimiters[index], options);
    most_split = std::max(most_split, evidence[index].split_rows);
  }
  // Titles split at spaces and commas too, so a few more split rows prove nothing.
  const auto merit = [&](const Evidence& e) {
    return std::tuple(e.numeric_rows, 2 * e.split_rows >= most_split);
  };
  const auto is_worse = [&](const Evidence& a, const Evidence& b) { return merit(a) < merit(b); };
  return delimiters[std::max_element(evidence.begin(), evidence.end(), is_worse) -
                    evidence.begin()];
}

CellKind kind_of(std::string_view cell, char delimiter, const LoadTextOptions& options) {
  return classify(cell, delimiter == ';' || delimiter == '\t' || options.delimiter.has_value(),
                  options.missing);
}

std::optional<Heading> find_heading(Place start, char delimiter, const LoadTextOptions& options) {
  const std::optional<Row> typical = find_typical_row(start, delimiter, options);
  if (!typical) return std::nullopt;

  // Anything may stand above a name for every column, and only more names below.
  Heading heading{typical->start};
  RowScanner rows(start, delimiter);
  for (const Row* row = rows.next(); row->start.line < typical->start.line; row = rows.next()) {
    const Census census = count_cells(*row, delimiter, options);
    if (is_names(census)) {
      heading.names = std::max(heading.names, row->filled);
      if (row->filled >= typical->filled) heading.end = typical->start;
    } else if (row->start.line < heading.end.line &&
               (heading.names >= typical->filled ||
                may_be_row(*row, census, typical->filled, delimiter, options))) {
      heading.end = row->start;
    }
  }
  return heading;
}

}  // namespace ingot::files::table
