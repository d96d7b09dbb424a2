#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "eval/host_wait.hpp"
#include "io/chunks.hpp"
#include "io/table/table.hpp"
#include "io/user_files.hpp"

namespace ingot {
namespace files::table {
namespace {

/// Appends the fewest digits that read back as `number`.
void append_digits(std::string& text, auto number) {
  std::array<char, 32> digits;
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void append_number(std::string& text, std::integral auto number,
                   const SaveTextOptions& /*options*/) {
  append_digits(text, number);
}

/// Always with a decimal mark or an exponent, and never in a way that can be read as thousands.
void append_number(std::string& text, double number, const SaveTextOptions& options) {
  const size_t start = text.size();
  append_digits(text, number);
  if (text.find_first_not_of("-0123456789", start) == std::string::npos) text += ".0";
  const size_t point = text.find('.', start);
  if (point == std::string::npos) return;
  text[point] = options.decimal;
  const bool may_mislead = options.decimal == ',' || options.delimiter == ';';
  if (may_mislead && text.size() - point == 4) text += '0';
}

void append_number(std::string& text, std::complex<double> number, const SaveTextOptions& options) {
  text += '(';
  append_number(text, number.real(), options);
  if (!std::signbit(number.imag())) text += '+';
  append_number(text, number.imag(), options);
  text += "j)";
}

/// `Number` holds every value of `a`, so the text is exact whichever dtype reads it.
template <class Number>
void write_rows(const Sink& sink, const Array& a, const SaveTextOptions& options) {
  const int64_t columns = a.ndim() == 2 ? a.shape(1) : 1;
  int64_t written = 0;
  std::string text;
  for_each_chunk(a, dtype_of<Number>(), [&](std::string_view bytes) {
    text.clear();
    for (size_t offset = 0; offset < bytes.size(); offset += sizeof(Number)) {
      Number number;
      std::memcpy(&number, bytes.data() + offset, sizeof(Number));
      append_number(text, number, options);
      text += ++written % columns == 0 ? '\n' : options.delimiter;
    }
    sink(text);
  });
}

std::string header_lines(const SaveTextOptions& options) {
  if (options.header.empty()) return "";
  std::string text = options.comments;
  for (const char c : options.header) {
    text += c;
    if (c == '\n') text += options.comments;
  }
  return text + '\n';
}

void write(const Sink& sink, const Array& a, const SaveTextOptions& options) {
  const DefaultFloatMode float_mode;
  sink(header_lines(options));
  switch (info(a.dtype()).kind) {
    case DtypeKind::boolean:
    case DtypeKind::unsigned_integer: return write_rows<uint64_t>(sink, a, options);
    case DtypeKind::signed_integer: return write_rows<int64_t>(sink, a, options);
    case DtypeKind::floating: return write_rows<double>(sink, a, options);
    case DtypeKind::complex: return write_rows<std::complex<double>>(sink, a, options);
  }
}

}  // namespace
}  // namespace files::table

void savetxt(const std::filesystem::path& path, const Array& a, const SaveTextOptions& options) {
  const std::string context = files::context_of("savetxt", path);
  if (a.ndim() != 1 && a.ndim() != 2) {
    fail<ShapeError>("{}: the array has shape {}, and a table has 1 or 2 dimensions", context,
                     a.shape());
  }
  files::table::check_punctuation(options.delimiter, options.decimal, context);
  if (options.delimiter == options.decimal) {
    fail<ValueError>("{}: a comma cannot be both the delimiter and the decimal mark", context);
  }
  const evaluation::HostCall call("savetxt");
  files::write_file(path, context, [&](std::ostream& stream) {
    files::table::write(files::sink_of(stream), a, options);
  });
}

}  // namespace ingot
