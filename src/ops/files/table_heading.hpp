// Finding a table's delimiter, and where its titles and column names end.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ingot/io.hpp"
#include "ops/files/table_cells.hpp"
#include "ops/files/table_rows.hpp"

namespace ingot::files::table {

/// The delimiter of a first line such as "sep=;", which Excel heeds.
std::optional<char> announced_delimiter(std::string_view text);

/// The delimiter that makes most of the first lines into rows of numbers.
char likeliest_delimiter(Place start, const LoadTextOptions& options);

/// What a cell holds by any notation that goes with `delimiter`.
CellKind kind_of(std::string_view cell, char delimiter, const LoadTextOptions& options);

struct Heading {
  /// The table's first row. A line that may be either a heading or a spoilt row counts as a row,
  /// so that reading it fails and no row is ever dropped in silence.
  Place end;
  /// The most cells in any line of names.
  int64_t names = 0;
};

/// Nothing if no line holds a number.
std::optional<Heading> find_heading(Place start, char delimiter, const LoadTextOptions& options);

}  // namespace ingot::files::table
