// Splitting the text of a table into rows and cells.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/io.hpp"
#include "io/table/cells.hpp"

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

  /// How many empty cells it starts with.
  int64_t indent() const {
    int64_t count = 0;
    while (count + 1 < filled && cells[count].empty()) ++count;
    return count;
  }

  /// Whether it has the length of `other`, give or take empty cells at the end.
  bool lines_up_with(const Row& other) const {
    return filled <= std::ssize(other.cells) && other.filled <= std::ssize(cells);
  }
};

/// How a file is written.
struct Dialect {
  const LoadTextOptions& options;
  char delimiter = blanks;
  /// A row to compare other lines with. It has no cells until one is found.
  Row model = {};
  /// Whether rows have labels such as #12. Any line that starts so is then a row, even a bad one.
  bool has_hash_labels = false;

  /// By any notation that goes with the delimiter.
  CellKind kind(std::string_view cell) const;
  int64_t count_cells(const Row& row, CellKind wanted) const;
  /// The filled cells among those to be read. Nothing if one of them cannot be.
  std::optional<int64_t> count_values(const Row& row) const;
};

/// Gives the rows in turn, leaving out comments and rows with nothing in them.
class RowScanner {
 public:
  RowScanner(Place start, const Dialect& dialect) : place_(start), dialect_(dialect) {}

  /// Null at the end. The row is valid until the next call.
  const Row* next();

 private:
  void scan_row();
  bool scan_marked_line();
  std::string_view take_cell();
  size_t plain_length() const;
  size_t quoted_length() const;
  bool is_comment_at(size_t position, size_t length) const;
  bool ends_cell(char c) const;
  size_t after_padding(size_t position) const;

  Place place_;
  const Dialect& dialect_;
  const char delimiter_ = dialect_.delimiter;
  const std::string marker_ = dialect_.options.comments.value_or("#");
  Row row_;
};

}  // namespace ingot::files::table
