// Finding a table in a text: its delimiter, and where its heading ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/fail.hpp"
#include "io/table/rows.hpp"

namespace ingot::files::table {

using enum CellKind;

struct Layout : Dialect {
  /// The first line that may be a row. One that is spoilt counts, so that reading it fails.
  Place start = {};
  /// The most cells in a line of the heading.
  int64_t names = 0;
  /// Whether there is one name for each column.
  bool is_named = false;
  /// Whether the names are like "Depth, m", which may be one name.
  bool has_spaced_names = false;
  /// How many columns on the left have no name.
  int64_t unnamed = INT64_MAX;

  /// Stops at the first row for which `test` is false.
  bool all_rows(const auto& test) const {
    RowScanner rows(start, *this);
    for (int64_t left = options.max_rows.value_or(INT64_MAX); left > 0; --left) {
      const Row* row = rows.next();
      if (row == nullptr) break;
      if (!test(*row)) return false;
    }
    return true;
  }
};

/// Nothing if no line holds a number.
std::optional<Layout> find_layout(std::string_view text, const LoadTextOptions& options);

/// Moves the table's start past titles, names and units.
void skip_heading(Layout& table);

/// The names may also be in a comment, or in a line that skiprows leaves out.
void note_line_above(Layout& table, std::string_view text);

/// An IoError if the text shows a second meaning that no option has ruled out.
void refuse_if_ambiguous(const Layout& table, std::string_view context);

[[noreturn]] inline void refuse_row(std::string_view context, const Row& row,
                                    std::string_view cause) {
  fail<IoError>("{}: line {}: {}", context, row.start.line, cause);
}

}  // namespace ingot::files::table
