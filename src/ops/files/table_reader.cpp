#include <algorithm>
#include <numeric>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/record.hpp"
#include "ops/files/access.hpp"
#include "ops/files/encoding.hpp"
#include "ops/files/table.hpp"
#include "ops/files/table_heading.hpp"
#include "ops/files/user_files.hpp"

namespace ingot {
namespace files::table {
namespace {

std::string_view mark_name(char decimal) { return decimal == '.' ? "point" : "comma"; }

std::string count_of(int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

/// The last line of `text` that is not blank, even if it is a comment.
std::string_view last_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  text.remove_prefix(text.find_last_of("\r\n") + 1);
  return text.substr(std::min(text.size(), text.find_first_not_of("# ")));
}

/// Whether the cells are "0", "1", "2", ..., as pandas names columns.
bool counts_from_zero(std::span<const std::string_view> cells) {
  int64_t next = 0;
  return !cells.empty() && std::all_of(cells.begin(), cells.end(), [&](std::string_view cell) {
    return cell == std::to_string(next++);
  });
}

/// How many of a row's commas may be marks for thousands, as the first in "1,234.5,2" may.
int64_t commas_before_groups(const Row& row) {
  int64_t commas = 0;
  for (size_t cell = 1; cell < row.cells.size(); ++cell) {
    // A group may start with a zero, though a number with groups may not.
    std::string before(row.cells[cell - 1]);
    if (cell > 1 && before.size() == 3 && before[0] == '0') before[0] = '1';
    const bool is_adjacent =
        row.cells[cell].data() == row.cells[cell - 1].data() + before.size() + 1;
    if (is_adjacent && is_number(fmt::format("{},{}", before, row.cells[cell]), {})) ++commas;
  }
  return commas;
}

/// Goes through the rows a few times, each in linear time: to measure them, to rule out a second
/// meaning, to find the decimal mark and to convert them.
class TableReader {
 public:
  TableReader(std::string_view text, const LoadTextOptions& options, std::string_view context)
      : text_(text), options_(options), context_(context) {
    if (!options_.delimiter) options_.delimiter = announced_delimiter(text);
  }

  Array read() {
    find_rows();
    measure();
    choose_columns();
    refuse_if_commas_are_ambiguous();
    refuse_if_first_row_is_ambiguous();
    find_notation();
    return convert_rows();
  }

 private:
  // ---- Rows and columns

  /// Stops early when `visit` returns false, and says whether it got to the end.
  bool for_each_row(const auto& visit) const {
    RowScanner rows(heading_.end, delimiter_);
    for (int64_t left = options_.max_rows.value_or(INT64_MAX); left > 0; --left) {
      const Row* row = rows.next();
      if (row == nullptr) break;
      if (!visit(*row)) return false;
    }
    return true;
  }

  Row first_row() const { return *RowScanner(heading_.end, delimiter_).next(); }

  void find_rows() {
    Place start{text_};
    while (start.line <= options_.skiprows.value_or(0) && !start.rest.empty()) start.skip_line();
    delimiter_ = options_.delimiter ? *options_.delimiter : likeliest_delimiter(start, options_);
    const std::optional<Heading> heading =
        options_.skiprows ? Heading{start} : find_heading(start, delimiter_, options_);
    if (!heading || RowScanner(heading->end, delimiter_).next() == nullptr) {
      fail<IoError>("{}: it holds no row of numbers", context_);
    }
    heading_ = *heading;
  }

  /// Empty cells at the ends of the rows are a column only if it has a name.
  void measure() {
    int64_t fewest_cells = INT64_MAX;
    int64_t widest_line = 0;
    int64_t narrowest_line = 0;
    for_each_row([&](const Row& row) {
      const int64_t cells = std::ssize(row.cells);
      if (rows_ == 0) refuse_if_any_word(row);
      if (cells < width_) refuse_ragged(row, cells, widest_line, width_);
      if (row.filled > fewest_cells) refuse_ragged(row, row.filled, narrowest_line, fewest_cells);
      if (row.filled > width_) std::tie(width_, widest_line) = std::tie(row.filled, row.start.line);
      if (cells < fewest_cells)
        std::tie(fewest_cells, narrowest_line) = std::tie(cells, row.start.line);
      ++rows_;
      return true;
    });
    width_ = std::max(width_, std::min(heading_.names, fewest_cells));
  }

  void choose_columns() {
    columns_ = options_.usecols;
    if (columns_.empty()) {
      columns_.resize(width_);
      std::iota(columns_.begin(), columns_.end(), 0);
    }
    for (int64_t& column : columns_) {
      if (column < -width_ || column >= width_) {
        fail<IndexError>("{}: usecols has {}, and the table has {}", context_, column,
                         count_of(width_, "column"));
      }
      if (column < 0) column += width_;
    }
  }

  // ---- Second meanings

  bool may_be_one_column() const {
    if (options_.delimiter || (delimiter_ != ',' && delimiter_ != blanks)) return false;
    const auto is_number_with = [&](std::string_view text, char decimal) {
      return options_.decimal.value_or(decimal) == decimal && is_number(text, {decimal, true});
    };
    return for_each_row([&](const Row& row) {
      return is_number_with(row.text, '.') || is_number_with(row.text, ',') ||
             is_missing(row.text, options_.missing);
    });
  }

  /// Whether what follows the commas is more like the rest of a number than like whole numbers.
  bool commas_seem_inside_numbers() const {
    constexpr int64_t rows_beyond_chance = 8;
    const auto digits_after_comma = [](const Row& row) {
      return std::min(row.cells[1].find('.'), row.cells[1].size());
    };
    const auto has_leading_zero = [](std::string_view cell) {
      return cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9';
    };
    const size_t digits = digits_after_comma(first_row());
    bool are_alike = width_ == 2;
    const bool lacks_leading_zeros = for_each_row([&](const Row& row) {
      are_alike &= digits_after_comma(row) == digits;
      return std::none_of(row.cells.begin() + 1, row.cells.end(), has_leading_zero);
    });
    return !lacks_leading_zeros || (are_alike && (digits == 3 || rows_ >= rows_beyond_chance));
  }

  /// Whether every row is like "1,5, 2,5", where a list's commas have a space after them.
  bool may_be_list_of_decimal_commas() const {
    return width_ % 2 == 0 && width_ > 2 && for_each_row([&](const Row& row) {
             RowScanner words({row.text}, blanks);
             const Row* list = words.next();
             if (list == nullptr) return false;
             const std::vector<std::string_view>& cells = list->cells;
             return 2 * std::ssize(cells) == width_ &&
                    std::all_of(cells.begin(), cells.end(), [](std::string_view cell) {
                      if (cell.ends_with(',')) cell.remove_suffix(1);
                      return cell.find(',') != cell.npos && is_number(cell, {','});
                    });
           });
  }

  std::string_view line_above() const {
    return last_line({text_.data(), first_row().start.rest.data()});
  }

  bool has_name_for_each_column() const {
    if (heading_.names >= width_) return true;
    RowScanner above({line_above()}, delimiter_);
    const Row* row = above.next();
    return row != nullptr && row->filled == width_;
  }

  /// Commas separate cells, as in any CSV file, unless the heading or the digits speak against it.
  bool has_reason_for_one_column() const {
    if (has_name_for_each_column()) {
      // "Depth, m" is one name.
      return delimiter_ == ',' && line_above().find(", ") != std::string_view::npos &&
             commas_seem_inside_numbers();
    }
    if (delimiter_ == blanks) {
      return (heading_.names == 1 && width_ == 2) ||
             heading_.end.rest.find(',') != std::string_view::npos;
    }
    return heading_.names > 0 || options_.skiprows.value_or(0) > 0 || commas_seem_inside_numbers();
  }

  void refuse_if_commas_are_ambiguous() const {
    if (options_.delimiter || width_ == 1) return;
    const Row row = first_row();
    if (may_be_one_column() && has_reason_for_one_column()) {
      refuse(row, fmt::format("'{}' may be one number or {}; set delimiter to '{}' to split it, "
                              "or to ';' to keep it whole",
                              printable(row.text), width_, delimiter_));
    }
    if (has_name_for_each_column()) return;
    if (delimiter_ == ',' && options_.decimal != '.' && may_be_list_of_decimal_commas()) {
      refuse(row, fmt::format("'{}' may be {} numbers or {}; set delimiter to ',' if no comma is "
                              "decimal",
                              printable(row.text), width_ / 2, width_));
    }
    if (delimiter_ != ',' || heading_.names <= 1) return;
    if (!options_.decimal && heading_.end.rest.find('.') == std::string_view::npos) {
      refuse(row, fmt::format("it has {} cells under {} names, so some commas may be decimal; "
                              "set delimiter to ',' if none is",
                              width_, heading_.names));
    }
    const int64_t surplus = width_ - heading_.names;
    if (for_each_row([&](const Row& each) { return commas_before_groups(each) >= surplus; })) {
      refuse(row, fmt::format("it has {} cells under {} names, so some commas may mark thousands; "
                              "set delimiter to ',' if none does",
                              width_, heading_.names));
    }
  }

  void refuse_if_first_row_is_ambiguous() const {
    if (options_.skiprows || heading_.names >= width_ || rows_ == 1 || width_ == 1) return;
    RowScanner rows(heading_.end, delimiter_);
    const Row first = *rows.next();
    const bool has_corner = first.cells[0].empty();
    if (!counts_from_zero(std::span(first.cells).first(width_).subspan(has_corner ? 1 : 0))) return;
    const std::span second = std::span(rows.next()->cells).first(width_);
    const auto has_point = [](std::string_view cell) { return cell.find('.') != cell.npos; };
    if (has_corner || std::all_of(second.begin(), second.end(), has_point)) {
      refuse(first, fmt::format("'{}' may be a row or the columns' names; set skiprows to {} to "
                                "read it, or to {} to leave it out",
                                printable(first.text), first.start.line - 1, first.start.line));
    }
  }

  /// A file has one decimal mark: that of the first number which can be read in only one way.
  void find_notation() {
    notation_ = {options_.decimal.value_or('.'), delimiter_ == ';' || options_.delimiter};
    if (options_.decimal) return;
    std::optional<std::pair<Row, int64_t>> ambiguous;
    const bool is_undecided = for_each_row([&](const Row& row) {
      for (const int64_t column : columns_) {
        const std::string_view cell = row.cells[column];
        const bool has_comma = cell.find(',') != std::string_view::npos;
        if (!has_comma && cell.find('.') == std::string_view::npos) continue;
        const bool suits_point = is_number(cell, {'.', notation_.has_spaces});
        if (suits_point != is_number(cell, {',', notation_.has_spaces})) {
          notation_.decimal = suits_point ? '.' : ',';
          decimal_line_ = row.start.line;
          return false;
        }
        // Semicolons come from countries where 1.234 is a whole number. Elsewhere it is not.
        if (suits_point && !ambiguous && (has_comma || delimiter_ == ';'))
          ambiguous = {row, column};
      }
      return true;
    });
    if (is_undecided && ambiguous) {
      refuse_cell(ambiguous->first, ambiguous->second,
                  "may have three decimals or a mark for thousands; set decimal to '.' or ','");
    }
  }

  // ---- Values

  Array convert_rows() const {
    const Dtype dtype = options_.dtype;
    const int64_t item_bytes = itemsize(dtype);
    std::vector<std::byte> elements(rows_ * columns_.size() * item_bytes);
    std::byte* element = elements.data();
    for_each_row([&](const Row& row) {
      for (const int64_t column : columns_) {
        const std::string_view cell = row.cells[column];
        const bool is_absent = is_missing(cell, options_.missing);
        const Outcome outcome = parse_number(is_absent ? "nan" : cell, notation_, dtype, element);
        if (outcome == Outcome::not_a_number) refuse_not_a_number(row, column);
        if (outcome == Outcome::does_not_fit) {
          refuse_cell(
              row, column,
              fmt::format("{} {}", is_absent ? "means NaN, which does not fit" : "does not fit",
                          dtype));
        }
        element += item_bytes;
      }
      return true;
    });
    return record::from_host(elements.data(), result_shape(), dtype, default_device());
  }

  Shape result_shape() const {
    const int64_t columns = std::ssize(columns_);
    if (options_.ndmin == 2 || (rows_ > 1 && columns > 1)) return {rows_, columns};
    return options_.ndmin == 1 || rows_ * columns > 1 ? Shape(rows_ * columns) : Shape();
  }

  // ---- Messages

  [[noreturn]] void refuse(const Row& row, std::string_view cause) const {
    fail<IoError>("{}: line {}: {}", context_, row.start.line, cause);
  }

  [[noreturn]] void refuse_cell(const Row& row, int64_t column, std::string_view fault) const {
    fail<IoError>("{}: line {}, cell {}: '{}' {}", context_, row.start.line, column + 1,
                  printable(row.cells[column]), fault);
  }

  [[noreturn]] void refuse_not_a_number(const Row& row, int64_t column) const {
    const std::string_view cell = row.cells[column];
    const char decimal = notation_.decimal;
    if (is_number(cell, {decimal == '.' ? ',' : '.', notation_.has_spaces})) {
      const std::string origin =
          decimal_line_ ? fmt::format("line {} has", *decimal_line_) : "the options give";
      refuse_cell(row, column,
                  fmt::format("does not suit the decimal {} that {}", mark_name(decimal), origin));
    }
    if (is_number(cell, {'.', true}) || is_number(cell, {',', true})) {
      refuse_cell(row, column, "may be one number or several; set delimiter");
    }
    const bool is_first = row.start.line == first_row().start.line;
    refuse_cell(row, column,
                is_first ? "is not a number; set skiprows to leave out a heading, usecols to "
                           "leave out a column, or missing to read a word as NaN"
                         : "is not a number; set missing to read it as NaN, or max_rows to leave "
                           "out a footer");
  }

  /// A word explains more than a row's length does.
  void refuse_if_any_word(const Row& row) const {
    if (!options_.usecols.empty()) return;
    for (int64_t column = 0; column < row.filled; ++column) {
      const CellKind kind = kind_of(row.cells[column], delimiter_, options_);
      if (kind == CellKind::word || kind == CellKind::doubtful) refuse_not_a_number(row, column);
    }
  }

  [[noreturn]] void refuse_ragged(const Row& row, int64_t cells, int64_t other_line,
                                  int64_t other_cells) const {
    refuse_if_any_word(row);
    refuse(row,
           fmt::format(
               "it has {}, and line {} has {}{}", count_of(cells, "cell"), other_line, other_cells,
               may_be_one_column() ? "; set delimiter to ';' if each line is one number" : ""));
  }

  std::string_view text_;
  LoadTextOptions options_;
  std::string_view context_;

  char delimiter_ = blanks;
  Heading heading_;
  int64_t rows_ = 0;
  int64_t width_ = 0;
  std::vector<int64_t> columns_;
  Notation notation_;
  std::optional<int64_t> decimal_line_;
};

void check_options(const LoadTextOptions& options, std::string_view context) {
  check_punctuation(options.delimiter.value_or(blanks), options.decimal.value_or('.'), context);
  if (options.skiprows.value_or(0) < 0) {
    fail<ValueError>("{}: skiprows is {}, and may not be negative", context, *options.skiprows);
  }
  if (options.max_rows.value_or(1) < 1) {
    fail<ValueError>("{}: max_rows is {}, and must be positive", context, *options.max_rows);
  }
  if (options.ndmin < 0 || options.ndmin > 2) {
    fail<ValueError>("{}: ndmin is {}, not 0, 1 or 2", context, options.ndmin);
  }
}

}  // namespace

void check_punctuation(char delimiter, char decimal, std::string_view context) {
  if (std::string_view(" \t,;:|&~^").find(delimiter) == std::string_view::npos) {
    fail<ValueError>("{}: the delimiter is '{}', not a space, a tab or one of , ; : | & ~ ^",
                     context, printable({&delimiter, 1}));
  }
  if (decimal != '.' && decimal != ',') {
    fail<ValueError>("{}: decimal is '{}', not '.' or ','", context, printable({&decimal, 1}));
  }
}

Array read(std::string bytes, const LoadTextOptions& options, std::string_view context) {
  const std::string text = decode_text(std::move(bytes), context);
  return TableReader(text, options, context).read();
}

}  // namespace files::table

Array loadtxt(const std::filesystem::path& path, const LoadTextOptions& options) {
  const std::string context = files::context_of("loadtxt", path);
  files::table::check_options(options, context);
  std::string bytes;
  files::read_file(path, context, [&](std::istream& stream, std::optional<int64_t> /*size*/) {
    bytes = files::read_up_to(files::source_of(stream));
  });
  return files::table::read(std::move(bytes), options, context);
}

}  // namespace ingot
