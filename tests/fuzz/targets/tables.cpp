// Text tables. An input is a line of options, a letter each, and then the file.
#include <algorithm>
#include <sstream>

#include "core/dtype.hpp"
#include "fuzz/targets/target.hpp"
#include "host/read.hpp"
#include "io/encoding.hpp"
#include "io/table/table.hpp"

namespace ingot::fuzz {
namespace {

LoadTextOptions table_options(std::string_view letters) {
  constexpr size_t most_letters = 8;
  LoadTextOptions options;
  for (const char letter : letters.substr(0, most_letters)) {
    if (std::string_view(" \t,;:|&~^").find(letter) != std::string_view::npos) {
      options.delimiter = letter;
    } else if (letter >= 'A' && letter < 'A' + std::ssize(dtype_table)) {
      options.dtype = static_cast<Dtype>(letter - 'A');
    } else if (letter >= '0' && letter <= '9') {
      options.usecols.push_back(letter - '5');
    } else if (letter == 'p' || letter == 'c') {
      options.decimal = letter == 'p' ? '.' : ',';
    } else if (letter == 's') {
      options.skiprows = options.skiprows.value_or(-1) + 1;
    } else if (letter == 'r') {
      options.max_rows = options.max_rows.value_or(0) + 1;
    } else if (letter == 'm') {
      options.missing = {"-", "-999"};
    } else if (letter == 'h' || letter == 'l') {
      options.comments = letter == 'h' ? "#" : "";
    } else if (letter == 'n') {
      options.ndmin = std::min(options.ndmin + 1, 2);
    }
  }
  return options;
}

/// The shape and every bit.
std::optional<std::string> read_table(const std::string& file, const LoadTextOptions& options) {
  // A cell takes at least a byte, and usecols may repeat one.
  const int64_t most_cells = (std::ssize(file) + 1) * (std::ssize(options.usecols) + 1);
  const ArrayBudget budget(most_cells * itemsize(options.dtype));
  return unless_refused<IoError, IndexError>([&] {
    std::istringstream stream(file);
    const std::string text =
        files::read_text(files::source_of(stream), {}, context, [](std::string_view) {});
    const Array table = files::table::read(text, options, context);
    require(table.dtype() == options.dtype && table.ndim() >= options.ndmin && table.size() > 0,
            "a table is as the options say, and not empty");
    std::string bytes(table.size() * itemsize(options.dtype), '\0');
    host::read_elements(table, bytes.data(), options.dtype);
    return to_string(table.shape()) + bytes;
  });
}

/// ASCII with LF, as Windows saves "Unicode text": UTF-16 with a mark, and CRLF.
std::string as_windows_saves(std::string_view text) {
  std::string bytes = "\xff\xfe";
  for (const char c : text) {
    if (c == '\n') bytes += {'\r', '\0'};
    bytes += {c, '\0'};
  }
  return bytes;
}

bool run_table(std::string_view input) {
  const std::string_view letters = input.substr(0, input.find('\n'));
  const std::string_view text = input.substr(std::min(letters.size() + 1, input.size()));
  const LoadTextOptions options = table_options(letters);
  const std::optional<std::string> table = read_table(std::string(text), options);
  const auto is_plain = [](uint8_t byte) { return byte != 0 && byte != '\r' && byte < 0x80; };
  const bool is_utf7 = text.starts_with("+/v");  // Its byte-order mark is in ASCII.
  if (!is_utf7 && std::all_of(text.begin(), text.end(), is_plain)) {
    require(read_table(as_windows_saves(text), options) == table,
            "the encoding and the line ends change nothing");
  }
  return table.has_value();
}

std::vector<std::string> table_seeds() {
  const auto with_dtype = [](Dtype dtype, const std::string& rest) {
    return static_cast<char>('A' + static_cast<int>(dtype)) + rest;
  };
  return {"\n1.5 -2\n1234.25 4e-3 # note\n",
          "\nRun 3,\n,\n\"x, in\n\"\"m\"\"\",y\nm,1/s\n1.5,NA\n\"1,234.25\",#N/A\n",
          "\nsep=;\nx;y\r\n1,5;\u22122\r\n1.234,25;1\u00a0234\r\n\x1a",
          "\n\ufeff#####\nx|y\nnan|-inf\n1'234|0.4D+01\n",
          "\n" + as_windows_saves("x\ty\n1\t\n\t2\n"),
          "\nx\n1\n\"\"\n3\n",
          "\n0,1\n1,20\n2,300\n",
          "mnn\n- 1\n-999 2\n",
          "sssrr64\nLog\nwhen,x,y\nJan 5,1,\n\"May, 6\",3,4\nTotal: 7\n",
          "6\ntag,x\n,mm\n#1,2.5\nA7,0.314-114\n# a,b\n",
          "h67\nAnn,1950,2010\n#Bob,1,2\nCy,1920,1960\n",
          ";c\n1,5\n2 000\n",
          with_dtype(int64, "\n9007199254740993 -9223372036854775808 1.2e1"),
          with_dtype(float16, "p\n65504,1e-9"),
          with_dtype(complex64, "\n(1e-1-2e+1j) 3 -4j")};
}

}  // namespace

Target table_target() { return {"table", run_table, table_seeds}; }

}  // namespace ingot::fuzz
