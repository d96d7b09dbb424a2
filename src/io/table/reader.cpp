#include <algorithm>
#include <numeric>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "io/access.hpp"
#include "io/encoding.hpp"
#include "io/table/layout.hpp"
#include "io/table/table.hpp"
#include "io/user_files.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace files::table {
namespace {

std::string_view mark_name(char decimal) { return decimal == '.' ? "point" : "comma"; }

std::string count_of(int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

/// Goes through the rows a few times, each in linear time: to measure them, to rule out a second
/// meaning, to find the decimal mark and to convert them.
class TableReader {
 public:
  TableReader(const Layout& table, std::string_view context) : table_(table), context_(context) {}

  Array read() {
    measure();
    choose_columns();
    refuse_if_ambiguous(table_, context_);
    find_notation();
    return convert_rows();
  }

 private:
  /// Empty cells at the ends of the rows are a column only if it has a name.
  void measure() {
    // A number of cells, and the line that has them.
    std::pair widest{table_.model.filled, table_.model.start.line};
    std::pair narrowest{std::ssize(table_.model.cells), table_.model.start.line};
    const std::optional<int64_t> model_note = note_start(table_.model);
    if (table_.delimiter == '\t' && !options_.delimiter) indent_ = table_.unnamed;
    table_.all_rows([&](const Row& row) {
      ++rows_;
      indent_ = std::min(indent_, row.indent());
      const int64_t cells = std::ssize(row.cells);
      const bool is_ragged = cells < widest.first || row.filled > narrowest.first;
      if (is_ragged && model_note && note_start(row) == model_note) return true;
      if (cells < widest.first) refuse_ragged(row, cells, widest);
      if (row.filled > narrowest.first) refuse_ragged(row, row.filled, narrowest);
      if (row.filled > widest.first) widest = {row.filled, row.start.line};
      if (cells < narrowest.first) narrowest = {cells, row.start.line};
      return true;
    });
    width_ = std::clamp(table_.names, widest.first, narrowest.first);
  }

  /// The first word to the right of usecols, or the row's end. A note from there has any length.
  std::optional<int64_t> note_start(const Row& row) const {
    const std::vector<int64_t>& chosen = options_.usecols;
    if (chosen.empty()) return std::nullopt;
    const auto [least, most] = std::minmax_element(chosen.begin(), chosen.end());
    if (*least < 0 || *most >= row.filled) return std::nullopt;
    int64_t column = *most + 1;
    while (column < row.filled && table_.kind(row.cells[column]) != word) ++column;
    return column;
  }

  void choose_columns() {
    columns_ = options_.usecols;
    if (indent_ > 0 &&
        std::any_of(columns_.begin(), columns_.end(), [](int64_t column) { return column >= 0; })) {
      refuse_row(context_, table_.model,
                 "its first tab may be an indent or end an empty column; set delimiter to ' ' for "
                 "usecols to count from the first number, or to a tab");
    }
    if (columns_.empty()) {
      columns_.resize(width_ - indent_);
      std::iota(columns_.begin(), columns_.end(), indent_);
    }
    for (int64_t& column : columns_) {
      if (column < -width_ || column >= width_) {
        fail<IndexError>("{}: usecols has {}, and the table has {}", context_, column,
                         count_of(width_, "column"));
      }
      if (column < 0) column += width_;
    }
  }

  /// A file has one decimal mark: that of the first number which can be read in only one way.
  void find_notation() {
    notation_ = {options_.decimal.value_or('.'), table_.delimiter == ';' || options_.delimiter};
    if (options_.decimal) return;
    // Semicolons come from countries where 1.234 is a whole number, unless "%.3f" wrote every cell.
    const auto has_point = [](std::string_view cell) { return cell.find('.') != cell.npos; };
    const std::span model = std::span(table_.model.cells).first(table_.model.filled);
    const bool points_may_group =
        table_.delimiter == ';' && !std::all_of(model.begin(), model.end(), has_point);
    std::optional<std::pair<Row, int64_t>> ambiguous;
    const bool is_undecided = table_.all_rows([&](const Row& row) {
      for (const int64_t column : columns_) {
        const std::string_view cell = row.cells[column];
        const bool has_comma = cell.find(',') != std::string_view::npos;
        if (!has_comma && !has_point(cell)) continue;
        const bool suits_point = is_number(cell, {'.', notation_.has_spaces});
        if (suits_point != is_number(cell, {',', notation_.has_spaces})) {
          notation_.decimal = suits_point ? '.' : ',';
          decimal_line_ = row.start.line;
          return false;
        }
        if (suits_point && !ambiguous && (has_comma || points_may_group)) ambiguous = {row, column};
      }
      return true;
    });
    if (is_undecided && ambiguous) {
      refuse_cell(ambiguous->first, ambiguous->second,
                  "may have three decimals or a mark for thousands; set decimal to '.' or ','");
    }
  }

  Array convert_rows() const {
    const Dtype dtype = options_.dtype;
    const int64_t item_bytes = itemsize(dtype);
    std::vector<std::byte> elements(rows_ * columns_.size() * item_bytes);
    std::byte* element = elements.data();
    table_.all_rows([&](const Row& row) {
      for (const int64_t column : columns_) {
        const std::string_view cell = row.cells[column];
        const bool is_absent = is_missing(cell, options_.missing);
        const Outcome outcome = parse_number(is_absent ? "nan" : cell, notation_, dtype, element);
        if (outcome == Outcome::not_a_number) refuse_not_a_number(row, column);
        if (outcome == Outcome::does_not_fit) {
          refuse_cell(row, column,
                      fmt::format("{}does not fit {}; set dtype",
                                  is_absent ? "means NaN, which " : "", dtype));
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
      refuse_cell(
          row, column,
          fmt::format(
              "does not suit the decimal {} that {}; set decimal, or missing to read it as NaN",
              mark_name(decimal), origin));
    }
    if (is_number(cell, {'.', true}) || is_number(cell, {',', true})) {
      refuse_cell(row, column, "may be one number or several; set delimiter");
    }
    refuse_cell(row, column,
                "is not a number; set missing to read it as NaN, usecols to leave out its "
                "column, or skiprows or max_rows to leave out a heading or a footer");
  }

  [[noreturn]] void refuse_ragged(const Row& row, int64_t cells,
                                  std::pair<int64_t, int64_t> other) const {
    refuse_row(
        context_, row,
        fmt::format("it has {}, and line {} has {}; set delimiter if '{}' is split wrongly, or "
                    "skiprows or max_rows to leave out a heading or a footer",
                    count_of(cells, "cell"), other.second, other.first, printable(row.text)));
  }

  const Layout& table_;
  const LoadTextOptions& options_ = table_.options;
  std::string_view context_;

  int64_t rows_ = 0;
  int64_t width_ = 0;
  /// Tabs that start every line, and make no column.
  int64_t indent_ = 0;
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

Array read(std::string_view text, LoadTextOptions options, std::string_view context) {
  const DefaultFloatMode float_mode;
  // DOS's end of file, which instruments still write.
  // A DOS file may end in Ctrl-Z, which ICU decodes as 0x1c in IBM's code pages.
  if (text.ends_with('\x1a') || text.ends_with('\x1c')) text.remove_suffix(1);
  // Excel heeds such a first line.
  const bool is_announced = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  if (is_announced && !options.delimiter) options.delimiter = text[4];
  const std::optional<Layout> table = find_layout(text, options);
  if (!table) fail<IoError>("{}: it holds no row of numbers", context);
  return TableReader(*table, context).read();
}

}  // namespace files::table

Array loadtxt(const std::filesystem::path& path, const LoadTextOptions& options) {
  const std::string context = files::context_of("loadtxt", path);
  files::table::check_options(options, context);
  std::string text;
  files::read_file(path, context, [&](std::istream& stream, std::optional<int64_t> size) {
    // A device or a pipe may never end.
    const auto check_start = [&](std::string_view start) {
      if (size || start.find_first_of("0123456789") != start.npos) return;
      if (start.find("nan") != start.npos) return;
      fail<IoError>("{}: its first {} bytes hold no number", context, files::chunk_bytes);
    };
    text = files::read_text(files::source_of(stream), options.encoding, context, check_start);
  });
  return files::table::read(text, options, context);
}

}  // namespace ingot
