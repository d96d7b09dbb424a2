#include "io/npy_header.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "io/access.hpp"

namespace ingot::files::npy {
namespace {

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's kind and size, such as "f4".
std::string type_code(Dtype dtype) {
  constexpr std::string_view letter_of_kind = "buifc";
  return fmt::format("{}{}", letter_of_kind[static_cast<size_t>(info(dtype).kind)],
                     itemsize(dtype));
}

class HeaderParser {
 public:
  HeaderParser(std::string_view text, std::string_view context) : rest_(text), context_(context) {}

  Header parse() {
    std::optional<std::string_view> description;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    parse_list("{", "}", [&] {
      const std::string_view key = parse_string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) refuse<NotNumbers>("it holds records, and Ingot has no structured dtypes");
        description = parse_string();
      } else if (key == "fortran_order") {
        fortran_order = parse_bool();
      } else if (key == "shape") {
        shape = parse_shape();
      } else {
        refuse(fmt::format("its header has the unknown key '{}'", printable(key)));
      }
    });
    skip_space();
    if (!rest_.empty()) refuse_syntax("the end");
    if (!description) refuse("its header lacks 'descr'");
    if (!fortran_order) refuse("its header lacks 'fortran_order'");
    if (!shape) refuse("its header lacks 'shape'");

    const bool swapped = description->starts_with(native_order == '<' ? '>' : '<');
    return {dtype_named(*description), *shape, *fortran_order, swapped};
  }

 private:
  template <class ErrorType = IoError>
  [[noreturn]] void refuse(std::string_view cause) const {
    fail<ErrorType>("{}: {}", context_, cause);
  }

  [[noreturn]] void refuse_syntax(std::string_view expected) const {
    refuse(fmt::format("its header is malformed: expected {} at \"{}\"", expected,
                       printable(rest_.substr(0, rest_.find_last_not_of(" \n") + 1))));
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse_syntax(fmt::format("'{}'", token));
  }

  /// Items between commas; a comma may also follow the last.
  void parse_list(std::string_view open, std::string_view close, const auto& parse_item) {
    expect(open);
    while (!accept(close)) {
      parse_item();
      if (!accept(",")) {
        expect(close);
        return;
      }
    }
  }

  std::string_view parse_string() {
    skip_space();
    const bool quoted = rest_.starts_with('\'') || rest_.starts_with('"');
    const size_t close = quoted ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (close == std::string_view::npos) refuse_syntax("a string");
    const std::string_view text = rest_.substr(1, close - 1);
    rest_.remove_prefix(close + 1);
    return text;
  }

  bool parse_bool() {
    if (accept("True")) return true;
    if (accept("False")) return false;
    refuse_syntax("True or False");
  }

  Shape parse_shape() {
    Shape shape;
    parse_list("(", ")", [&] {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) refuse_syntax("an extent");
      if (rank(shape) == Shape::max_dimensions) {
        refuse(fmt::format("it has more than {} dimensions", Shape::max_dimensions));
      }
      shape.push_back(extent);
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 wrote its long integers so.
    });
    return shape;
  }

  Dtype dtype_named(std::string_view description) const {
    const std::string_view code =
        description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
    for (size_t index = 0; index < dtype_table.size(); ++index) {
      const auto dtype = static_cast<Dtype>(index);
      if (dtype != bfloat16 && type_code(dtype) == code) return dtype;
    }
    const std::string cause = fmt::format("it holds {} ('{}'), for which Ingot has no dtype",
                                          contents(code), printable(description));
    if (code.find_first_of("SUOMmV") == 0) refuse<NotNumbers>(cause);
    refuse(cause);
  }

  static std::string_view contents(std::string_view code) {
    switch (code.empty() ? ' ' : code[0]) {
      case 'S':
      case 'U': return "strings";
      case 'O': return "Python objects";
      case 'M':
      case 'm': return "dates or durations";
      case 'V': return "raw bytes";
      default: return "elements";
    }
  }

  std::string_view rest_;
  std::string_view context_;
};

}  // namespace

Header parse_header(std::string_view text, std::string_view context) {
  const Header header = HeaderParser(text, context).parse();
  try {
    check_shape(context, header.shape, header.dtype);
  } catch (const ShapeError& error) {
    throw IoError(error.what());
  }
  return header;
}

std::string format_header(Dtype dtype, const Shape& shape) {
  return fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                     itemsize(dtype) == 1 ? '|' : native_order, type_code(dtype), shape);
}

}  // namespace ingot::files::npy
