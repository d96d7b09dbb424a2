// Tables with two meanings. Each check needs evidence in the text, or the usual meaning stands.
#include <algorithm>
#include <charconv>
#include <functional>

#include "io/access.hpp"
#include "io/table/layout.hpp"

namespace ingot::files::table {
namespace {

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// ---- Is a comma or a space inside a number?

/// How many cells a row has if every delimiter that can be part of a number is.
int64_t fewest_cells(const Row& row, char decimal) {
  constexpr size_t longest_number = 40;
  int64_t count = 0;
  for (int64_t next = 0; next < row.filled; ++count) {
    std::string_view cell = row.cells[next++];
    for (; next < row.filled; ++next) {
      const std::string_view joined(cell.data(), row.cells[next].data() + row.cells[next].size());
      if (joined.size() > longest_number || !is_number(joined, {decimal, true})) break;
      cell = joined;
    }
    if (!is_number(cell, {decimal, true}) && is_number(cell, {})) return row.filled;
  }
  return count;
}

/// Whether the digits after the delimiters look like the rest of a number: they start with a zero,
/// or are equally many in a long column under a name like "Depth, m".
bool digits_suggest_one_column(const Layout& table, const Row& first) {
  constexpr int64_t rows_beyond_chance = 8;
  const auto is_padded = [](std::string_view cell) {
    return cell.starts_with('0') && cell.find_first_of("0123456789", 1) == 1;
  };
  int64_t even_rows = 0;
  const bool has_padding = !table.all_rows([&](const Row& row) {
    const bool is_even = row.cells.size() > 1 && row.cells[1].size() == first.cells[1].size();
    even_rows = is_even ? even_rows + 1 : INT64_MIN;
    return std::none_of(row.cells.begin() + 1, row.cells.end(), is_padded);
  });
  return has_padding || (table.has_spaced_names && even_rows >= rows_beyond_chance);
}

void check_delimiter(const Layout& table, const Row& first, std::string_view context) {
  const bool has_commas = table.delimiter == ',';
  if (table.options.delimiter || (!has_commas && table.delimiter != blanks)) return;
  const auto can_have = [&](int64_t columns) {
    const auto suits = [&](char decimal) {
      return table.options.decimal.value_or(decimal) == decimal &&
             table.all_rows([&](const Row& row) { return fewest_cells(row, decimal) <= columns; });
    };
    return columns < first.filled && (suits('.') || suits(','));
  };

  const bool lacks_names = table.names < first.filled;
  const bool is_hinted = lacks_names && (has_commas ? table.names > 0
                                                    : (table.names == 1 && first.filled == 2) ||
                                                          contains(first.text, ","));
  if ((lacks_names || table.has_spaced_names) && can_have(1) &&
      (is_hinted || digits_suggest_one_column(table, first))) {
    refuse_row(context, first,
               fmt::format("'{}' may be one number or {}; set delimiter to '{}' to split it, "
                           "or to ';' to keep it whole",
                           printable(first.text), first.filled, table.delimiter));
  }

  // As in "1,5, 2,5".
  const auto is_spaced = [](std::string_view cell) { return *(cell.begin() - 1) == ' '; };
  const int64_t listed = 1 + std::count_if(first.cells.begin() + 1, first.cells.end(), is_spaced);
  const int64_t columns = std::max(table.names, listed);
  if (has_commas && columns > 1 && can_have(columns)) {
    refuse_row(
        context, first,
        fmt::format(
            "'{}' may be {} cells or {}; set delimiter to ',' if no comma is part of a number",
            printable(first.text), columns, first.filled));
  }
}

// ---- Is the first row the columns' names?

/// Whether a word of the first row stands above a column of numbers or dates.
bool has_name_above_numbers(const Layout& table, const Row& first) {
  std::vector<int64_t> columns;
  for (int64_t column = 0; column < first.filled; ++column) {
    if (table.kind(first.cells[column]) == word) columns.push_back(column);
  }
  int64_t rows = 0;
  return table.all_rows([&](const Row& row) {
    if (rows++ == 0) return true;
    std::erase_if(columns, [&](int64_t column) {
      if (column >= row.filled) return true;
      const CellKind kind = table.kind(row.cells[column]);
      return (kind != number && kind != doubtful) || row.cells[column].starts_with('#');
    });
    return !columns.empty();
  }) && rows > 1;
}

std::optional<int64_t> whole_number(std::string_view cell) {
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(cell.begin(), cell.end(), value);
  return error == std::errc() && stop == cell.end() ? std::optional(value) : std::nullopt;
}

bool is_quoted(const Row& row, std::string_view cell) {
  return cell.data() > row.text.data() && *(cell.data() - 1) == '"';
}

/// Whether `value` could share a column with what looks like a year. Round or old ones are more
/// often amounts.
bool is_near(int64_t value, int64_t year) {
  if (year % 100 == 0 || year < 1900) return value >= year / 2 && value / 2 <= year;
  return value >= year - 150 && value - 150 <= year;
}

/// A number of the first row, and counts of the numbers below it.
struct Column {
  int64_t index = 0;
  std::optional<int64_t> name;
  int64_t numbers = 0;
  int64_t fractions = 0;
  int64_t near = 0;
  int64_t quoted = 0;

  bool has_fractions() const { return fractions > 0 && 2 * fractions >= numbers; }
};

std::vector<Column> sample_columns(const Layout& table, const Row& first) {
  std::vector<Column> columns;
  for (int64_t index = 0; index < first.filled; ++index) {
    if (table.kind(first.cells[index]) != number) continue;
    columns.push_back({index, whole_number(first.cells[index])});
  }
  RowScanner rows(first.start, table);
  rows.next();
  for (int left = 100; left > 0; --left) {
    const Row* row = rows.next();
    if (row == nullptr) break;
    for (Column& column : columns) {
      if (column.index >= row->filled) break;
      const std::string_view cell = row->cells[column.index];
      if (table.kind(cell) != number || cell.find_first_of("0123456789") == cell.npos) continue;
      const auto value = whole_number(cell);
      ++column.numbers;
      column.fractions += !value;
      column.near += value && column.name && is_near(*value, *column.name);
      column.quoted += is_quoted(*row, cell);
    }
  }
  return columns;
}

/// A first row may be names if it is unlike the next: it has years, or whole numbers that rise
/// above fractions, or quotes, or no number at all, or a corner above pandas' index.
bool may_be_names(const Layout& table, const Row& first, const Row& second) {
  const std::vector<Column> columns = sample_columns(table, first);
  const int64_t count = std::ssize(columns);
  const auto all = [&](const auto& test) {
    return count > 0 && std::all_of(columns.begin(), columns.end(), test);
  };
  const auto rise_by = [&](int64_t least, int64_t most) {
    const auto breaks = [&](const Column& a, const Column& b) {
      const auto step = static_cast<long double>(*b.name) - static_cast<long double>(*a.name);
      return step < least || step > most;
    };
    return count > 1 && all([](const Column& c) { return c.name.has_value(); }) &&
           std::adjacent_find(columns.begin(), columns.end(), breaks) == columns.end();
  };
  const bool are_rising = rise_by(1, INT64_MAX);
  const bool are_in_order = are_rising || rise_by(INT64_MIN, -1);
  const bool are_successive = rise_by(1, 1);
  const bool are_positions = are_successive && columns[0].name == 0;
  const bool may_be_years = all(
      [&](const Column& c) { return c.name >= (are_in_order ? 1500 : 1900) && c.name <= 2100; });
  const auto is_lower = [](std::string_view cell) { return cell >= "a" && cell < "{"; };
  const bool is_like_rows = is_lower(first.cells[0]) == is_lower(second.cells[0]) &&
                            all([](const Column& c) { return 2 * c.near > c.numbers; });
  const bool are_years = may_be_years && !is_like_rows;
  const bool is_above_fractions = all([](const Column& c) { return c.has_fractions(); });
  const bool is_above_some_fractions =
      count > 0 && !all([](const Column& c) { return !c.has_fractions(); });

  const auto is_quoted_alone = [&](const Column& c) {
    const std::string_view cell = first.cells[c.index];
    return is_quoted(first, cell) && !contains(cell, ",") && c.numbers > 0 && c.quoted == 0;
  };
  if (all(is_quoted_alone)) return true;
  if (first.cells.size() == 1) return false;

  const bool has_corner = first.cells[0].empty();
  const bool has_words = table.count_cells(first, word) > 0;
  if (!has_corner && !has_words) {
    // As pandas names columns.
    return !table.is_named && are_positions && is_above_some_fractions &&
           (table.delimiter == ',' || table.delimiter == ';');
  }
  if (table.is_named) return are_years && are_in_order;
  const CellKind label = table.kind(second.cells[0]);
  const bool has_index =
      are_positions || second.cells[0] == "0" || label == word || label == doubtful;
  const bool are_numbered =
      are_successive && (may_be_years || (count > 2 && is_above_some_fractions));
  return are_years || are_numbered || (are_rising && is_above_fractions) ||
         (has_corner && has_index) || (has_words && table.count_values(first) == 0) ||
         has_name_above_numbers(table, first);
}

void check_first_row(const Layout& table, const Row& first, std::string_view context) {
  RowScanner rows(first.start, table);
  rows.next();
  const Row* second = rows.next();
  if (table.options.skiprows || second == nullptr || !second->lines_up_with(first)) return;
  if (!may_be_names(table, first, *second)) return;
  refuse_row(context, first,
             fmt::format("'{}' may be a row or the columns' names; set skiprows to {} to "
                         "read it, or to {} to leave it out",
                         printable(first.text), first.start.line - 1, first.start.line));
}

// ---- Is a label a comment?

/// "# 12", or "#12" where other rows start with a number, may be a row that was commented out.
/// "#version 2" may be a setting if it has no names above it and no such label among the other
/// rows.
void check_labels(const Layout& table, std::string_view context) {
  if (table.options.comments || !contains(table.start.rest, "#")) return;
  if (table.options.usecols.empty() && table.model.filled > 1) return;
  const bool has_labels = table.kind(table.model.cells[0]) != number;
  const bool may_be_settings = !table.is_named && table.all_rows([&](const Row& row) {
    return row.start.line < table.model.start.line || !row.text.starts_with('#');
  });
  table.all_rows([&](const Row& row) {
    const std::string_view label = row.cells[0];
    if (row.text.starts_with('#') && !is_spreadsheet_error(label) && table.kind(label) != missing &&
        (!has_labels || may_be_settings || label.starts_with("# "))) {
      refuse_row(context, row,
                 fmt::format("'{}' may be a comment or a row; set comments to \"#\" to leave it "
                             "out, or to \"\" to read it",
                             printable(row.text)));
    }
    return true;
  });
}

}  // namespace

void refuse_if_ambiguous(const Layout& table, std::string_view context) {
  const Row first = *RowScanner(table.start, table).next();
  check_labels(table, context);
  check_delimiter(table, first, context);
  if (table.count_values(first)) check_first_row(table, first, context);
}

}  // namespace ingot::files::table
