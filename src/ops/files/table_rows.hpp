// Splitting the text of a table into rows and cells.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ingot::files::table {

/// The delimiter that stands for any run of spaces and tabs.
inline constexpr char blanks = ' ';

/// The text from some line on.
struct Place {
  std::string_view rest;
  int64_t line = 1;

  /// Lines end with LF, CRLF or CR.
  void skip_line();
};

struct Row {
  Place start;
  /// Without its comment and the blanks around it.
  std::string_view text;
  /// Without their quotes and the blanks around them.
  std::vector<std::string_view> cells;
  /// How many cells there are, up to the last that is not empty.
  int64_t filled = 0;
};

/// Gives the rows in turn, leaving out comments and rows with nothing in them.
class RowScanner {
 public:
  RowScanner(Place start, char delimiter) : place_(start), delimiter_(delimiter) {}

  /// Null at the end. The row is valid until the next call.
  const Row* next();

 private:
  void scan_row();
  std::string_view take_cell();
  std::string_view take_plain_cell();
  size_t quoted_length() const;
  bool is_at_comment() const;
  bool ends_cell(char c) const;
  size_t after_padding(size_t position) const;

  Place place_;
  char delimiter_;
  Row row_;
};

/// Whether `text` starts with something like #DIV/0! or #N/A, which is a cell and not a comment.
bool starts_with_spreadsheet_error(std::string_view text);

}  // namespace ingot::files::table
