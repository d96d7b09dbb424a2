// Telling a table's titles, names and units from its first rows.
#include <algorithm>
#include <utility>

#include "io/table/layout.hpp"

namespace ingot::files::table {
namespace {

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

using Words = std::span<const std::string_view>;

bool all_are(Words words, const auto& test) {
  return std::all_of(words.begin(), words.end(), test);
}
bool any_is(Words words, const auto& test) { return std::any_of(words.begin(), words.end(), test); }

/// Whether a line has a word where the rows have their labels.
bool has_label(const Row& line, const Layout& table) {
  for (int64_t column = 0; column < std::min(line.filled, table.model.filled); ++column) {
    const std::string_view cell = line.cells[column];
    if (table.kind(cell) == word && table.kind(table.model.cells[column]) == word && !is_rule(cell))
      return true;
  }
  return false;
}

/// With no names above it, "T" or "site,error" is a line of names. "Mon,T" or "*** ***" may not be.
bool may_be_first_row(const Row& line, Words words, const Layout& table) {
  const auto is_code = [](std::string_view cell) {
    return is_placeholder(cell) && cell.find_first_of("aeiou") == cell.npos;
  };
  return line.lines_up_with(table.model) && all_are(words, is_code) &&
         (has_label(line, table) || !any_is(words, has_letter) ||
          (words.size() > 1 && words[0] == words[1]));
}

/// Whether a line under the names may be data, and not units or the names under a title.
bool may_be_data(const Row& line, Words words, bool is_under_units, const Layout& table) {
  if (has_label(line, table)) {
    // "Ann,A" has a grade, and "name,mm" a unit.
    return !all_are(words, [](std::string_view cell) {
      const size_t signs = cell.find_first_of("([") == 0 ? 2 : 0;
      return is_unit(cell) && (cell.size() > signs + 1 || !has_letter(cell));
    });
  }
  if (all_are(words, is_rule)) return false;
  if (is_under_units) return !all_are(words, is_unit);
  if (!line.lines_up_with(table.model)) {
    return !any_is(words, is_unit) && 2 * line.filled <= table.model.filled;
  }
  const auto is_sure_unit = [](std::string_view cell) {
    return is_unit(cell) && !is_placeholder(cell);
  };
  if (any_is(words, is_sure_unit)) return false;
  // Above a single column, a title and a name are like a name and a stray word.
  const bool can_lack_label =
      words.size() > 1 || (table.model.filled > 1 && table.kind(table.model.cells[0]) == number);
  return any_is(words, is_placeholder) ||
         (can_lack_label &&
          all_are(words, [&](std::string_view cell) { return cell == words[0]; }));
}

/// Whether a spoilt line starts as no title does. A title may start with a date.
bool starts_like_number(const Row& line, const Layout& table) {
  const std::string_view cell = line.cells[0];
  if (table.kind(cell) != doubtful) {
    return table.kind(cell) == number || (table.kind(cell) == word && is_placeholder(cell));
  }
  return cell.find_first_of("0123456789") != 0 || table.count_cells(line, number) > 0 ||
         table.kind(table.model.cells[0]) == doubtful;
}

/// Such as "% run 5", which savetxt writes when it is given other `comments`.
bool is_remark(const Row& line, const Layout& table) {
  const std::string_view mark = line.text.substr(0, line.text.find_first_not_of("%/!;*>@$=-"));
  const bool is_marked = line.text.find_first_of("%/!") == 0 ||
                         (!mark.empty() && line.text.substr(mark.size()).starts_with(' '));
  return is_marked && mark[0] != table.delimiter && has_letter(line.text) &&
         table.kind(table.model.cells[0]) != word && !table.count_values(line);
}

/// Whether a line has ", " as prose does, and the rows do not.
bool has_prose_comma(std::string_view text, const Layout& table) {
  return text.find(", ") != text.npos && table.model.text.find(", ") == text.npos;
}

/// Whether the line after this one has only blanks and delimiters.
bool is_set_apart(const Row& line, const Layout& table) {
  Place next = line.start;
  next.skip_line();
  const size_t first = next.rest.find_first_not_of(std::string(" \t") + table.delimiter);
  return first == next.rest.find_first_of("\r\n");
}

/// R quotes names and labels, and gives the labels' column no name.
bool has_names_as_r_writes(const Row& line, const Layout& table) {
  return line.filled + 1 == table.model.filled && (line.filled > 1 || table.delimiter == blanks) &&
         line.text.starts_with('"') && table.model.text.starts_with('"');
}

}  // namespace

void skip_heading(Layout& table) {
  const Row& model = table.model;
  const auto numeric_cells = [&](const Row& row) {
    return table.count_cells(row, number) + table.count_cells(row, doubtful);
  };
  const int64_t numeric_columns = std::max<int64_t>(1, numeric_cells(model));
  bool are_remarks = true;
  bool is_under_units = false;
  bool is_under_long_line = false;
  RowScanner rows(std::exchange(table.start, model.start), table);
  for (const Row* line = rows.next(); line && line->start.line < model.start.line;
       line = rows.next()) {
    const std::vector<std::string_view> words = heading_words(*line, table);
    const bool lines_up = line->lines_up_with(model);
    const bool is_under_names = table.names >= model.filled;
    if (!is_under_names && is_hashes(line->text)) continue;
    // A line that is too long for a row may be a second title, with the names to follow.
    const bool is_under_titles = std::exchange(is_under_long_line, line->filled > model.filled);
    are_remarks = are_remarks && is_remark(*line, table);
    const auto is_data = [&] {
      if (are_remarks) return false;
      if (words.empty()) {
        return is_under_names || table.kind(line->cells[0]) == number ||
               table.count_values(*line) || 2 * numeric_cells(*line) >= numeric_columns;
      }
      if (line->text.starts_with('#') && table.start.line < model.start.line) return true;
      if (!is_under_names) return may_be_first_row(*line, words, table);
      return all_are(words, is_placeholder) || (table.is_named && !(is_under_titles && lines_up) &&
                                                may_be_data(*line, words, is_under_units, table));
    };
    if (is_data()) {
      if (line->start.line < table.start.line) table.start = line->start;
      if (!is_under_names && lines_up && any_is(words, has_letter)) {
        // "Mon,T" may be the names, so only units can follow it.
        table.names = line->filled;
        table.is_named = true;
      }
      if (table.is_named && lines_up && starts_like_number(*line, table)) return;
    } else if (!words.empty()) {
      const bool is_from_r = has_names_as_r_writes(*line, table);
      table.names = std::max(table.names, line->filled + is_from_r);
      if (line->filled + is_from_r < model.filled) continue;
      is_under_units = table.is_named && all_are(words, is_unit);
      table.is_named = (lines_up || is_from_r) &&
                       !(has_prose_comma(line->text, table) && is_set_apart(*line, table));
      table.unnamed = std::min(table.unnamed, lines_up ? line->indent() : INT64_MAX);
      table.start = model.start;  // What seemed a spoilt row was a title, such as "Rate,100".
    }
  }
}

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
  const auto is_phrase = [](std::string_view cell) {
    return cell.find(' ') != cell.npos && cell.find_first_of("([/") == cell.npos;
  };
  const bool is_prose =
      is_comment && has_prose_comma(text, table) && any_is(line->cells, is_phrase);
  table.is_named |= is_full && !is_prose;
  if (is_full) table.unnamed = std::min(table.unnamed, line->indent());
  table.names = std::max<int64_t>(table.names, is_full ? line->filled : is_comment ? 0 : 1);
  table.has_spaced_names = text.find(", ") != std::string_view::npos;
}

}  // namespace ingot::files::table
