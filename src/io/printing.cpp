// Arrays as text, laid out as NumPy's str() does.
#include "io/printing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/shape.hpp"
#include "eval/host_wait.hpp"
#include "ingot/fmt.hpp"
#include "ingot/io.hpp"
#include "io/float_text.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

/// Every one is set.
constinit thread_local PrintOptions print_options{
    .precision = 8, .threshold = 1000, .edgeitems = 3, .linewidth = 75, .suppress = false};

using ops::Words;

/// Stands among an axis's indices for the ones that are left out.
constexpr int64_t gap = -1;

bool is_summarised(const Shape& shape) {
  return rank(shape) > 0 && element_count(shape) > *print_options.threshold;
}

std::vector<int64_t> shown_indices(const Shape& shape, int axis) {
  const int64_t extent = shape[axis];
  const int64_t edge_items = *print_options.edgeitems;
  const bool has_gap = is_summarised(shape) && extent - edge_items > edge_items;
  std::vector<int64_t> indices;
  for (int64_t index = 0; index < extent; ++index) {
    if (has_gap && index == edge_items) {
      indices.push_back(gap);
      index = extent - edge_items;
    }
    indices.push_back(index);
  }
  return indices;
}

template <class Number>
Words lone_inexact_words(const Array& a) {
  Words words;
  for (const Number number : a.to_vector<Number>()) words.push_back(text::alone(number, a.dtype()));
  return words;
}

template <class Number>
Words inexact_words(const Array& a) {
  if (a.ndim() == 0) return lone_inexact_words<Number>(a);
  const std::vector<Number> numbers = a.to_vector<Number>();
  return text::aligned(numbers, a.dtype(), {*print_options.precision, *print_options.suppress});
}

Words right_aligned(Words words) {
  const size_t width = std::ranges::max(words, {}, &std::string::size).size();
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

/// By a replacement field of fmt's, such as "{:.3f}".
template <class Number>
std::string formatted(std::string_view field, Number number) {
  // NumPy shows no sign on a NaN.
  if constexpr (std::floating_point<Number>)
    number = std::isnan(number) ? std::abs(number) : number;
  return fmt::format(fmt::runtime(field), number);
}

template <class Number>
Words plain_words(const Array& a, std::string_view field = "{}") {
  Words words;
  for (const Number number : a.to_vector<Number>()) words.push_back(formatted(field, number));
  return right_aligned(std::move(words));
}

template <class Part>
Words complex_words(const Array& a, std::string_view field) {
  Words real_parts;
  Words imaginary_parts;
  for (const std::complex<Part> number : a.to_vector<std::complex<Part>>()) {
    real_parts.push_back(formatted(field, number.real()));
    std::string text = formatted(field, number.imag());
    const size_t start = text.find_first_not_of(' ');
    if (text[start] != '+' && text[start] != '-') {
      text.replace(start - std::min<size_t>(start, 1), std::min<size_t>(start, 1), "+");
    }
    imaginary_parts.push_back(text.insert(text.find_last_not_of(' ') + 1, "j"));
  }
  Words words = right_aligned(std::move(real_parts));
  auto word = words.begin();
  for (const std::string& part : right_aligned(std::move(imaginary_parts))) *word++ += part;
  return words;
}

Words bool_words(const Array& a) {
  const char* true_word = a.ndim() == 0 ? "True" : " True";
  Words words;
  for (const bool value : a.to_vector<bool>()) words.emplace_back(value ? true_word : "False");
  return words;
}

/// Each element's text, all of one width.
Words default_words(const Array& a) {
  if (is_complex(a.dtype())) return inexact_words<std::complex<double>>(a);
  if (is_floating(a.dtype())) return inexact_words<double>(a);
  if (is_signed(a.dtype())) return plain_words<int64_t>(a);
  return is_unsigned(a.dtype()) ? plain_words<uint64_t>(a) : bool_words(a);
}

/// The same by a format specification. Integers and bools take a float's too, as in Python.
Words specified_words(const Array& a, std::string_view specification) {
  const std::string field = fmt::format("{{:{}}}", specification);
  const Dtype dtype = a.dtype();
  const bool asks_for_float =
      std::string_view("aAeEfFgG").find(specification.back()) != std::string_view::npos;
  try {
    if (dtype == complex64) return complex_words<float>(a, field);
    if (dtype == complex128) return complex_words<double>(a, field);
    if (is_floating(dtype) && dtype != float64) return plain_words<float>(a, field);
    if (dtype == float64 || asks_for_float) return plain_words<double>(a, field);
    return is_signed(dtype) ? plain_words<int64_t>(a, field) : plain_words<uint64_t>(a, field);
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error&) {
    // It is a fmt::format_error, whose header g++ 13 warns about.
    fail<ValueError>("format: {} is no format for {}", field, dtype);
  }
}

/// Sets the shown elements' words in nested brackets, and wraps the lines.
class Typesetter {
 public:
  Typesetter(const Shape& shape, const Words& words) : shape_(shape), next_(words.begin()) {
    set_axis(0);
  }

  const std::string& text() const { return text_; }

 private:
  void set_axis(int axis) {
    const int inner_axes = rank(shape_) - axis - 1;
    text_ += '[';
    for (const int64_t index : shown_indices(shape_, axis)) {
      if (inner_axes == 0) {
        set_word(index == gap ? std::string_view("...") : *next_++, index == 0);
        continue;
      }
      if (index != 0) break_line(inner_axes, axis + 1);
      if (index == gap) {
        text_ += "...";
      } else {
        set_axis(axis + 1);
      }
    }
    text_ += ']';
  }

  /// Every line keeps room for all the closing brackets.
  void set_word(std::string_view word, bool starts_row) {
    if (!starts_row) {
      text_ += ' ';
      const size_t column = text_.size() - line_start_;
      const size_t end = column + word.size() + shape_.size();
      if (std::cmp_greater(end, *print_options.linewidth)) break_line(1, rank(shape_));
    }
    text_ += word;
  }

  void break_line(int newlines, int indent) {
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_.append(newlines, '\n');
    line_start_ = text_.size();
    text_.append(indent, ' ');
  }

  Shape shape_;
  Words::const_iterator next_;
  std::string text_;
  size_t line_start_ = 0;
};

}  // namespace

void ops::check_print_options(std::string_view operation, const PrintOptions& options) {
  const auto check = [&](std::string_view name, std::optional<int64_t> value, int64_t least) {
    if (!value || *value >= least) return;
    fail<ValueError>("{}: {} must be at least {}, not {}", operation, name, least, *value);
  };
  check("precision", options.precision, 0);
  check("threshold", options.threshold, 0);
  check("edgeitems", options.edgeitems, 1);
  check("linewidth", options.linewidth, 0);
}

PrintScope::PrintScope(const PrintOptions& options) : outer_(print_options) {
  ops::check_print_options("PrintScope", options);
  print_options = {.precision = options.precision.value_or(*outer_.precision),
                   .threshold = options.threshold.value_or(*outer_.threshold),
                   .edgeitems = options.edgeitems.value_or(*outer_.edgeitems),
                   .linewidth = options.linewidth.value_or(*outer_.linewidth),
                   .suppress = options.suppress.value_or(*outer_.suppress)};
}

PrintScope::~PrintScope() { print_options = outer_; }

Array ops::shown_elements(const Array& a) {
  if (!is_summarised(a.shape())) return a;
  std::vector<int64_t> positions{0};
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const std::vector<int64_t> indices = shown_indices(a.shape(), axis);
    for (const int64_t outer : std::exchange(positions, {})) {
      for (const int64_t index : indices) {
        if (index != gap) positions.push_back(outer * a.shape(axis) + index);
      }
    }
  }
  return record::gather("to_string", a,
                        record::from_host(positions.data(), positions.size(), int64, a.device()));
}

Words ops::element_words(const Array& a, std::string_view specification) {
  const DefaultFloatMode float_mode;
  return specification.empty() ? default_words(a) : specified_words(a, specification);
}

Words ops::lone_words(const Array& a) {
  const DefaultFloatMode float_mode;
  if (is_complex(a.dtype())) return lone_inexact_words<std::complex<double>>(a);
  if (is_floating(a.dtype())) return lone_inexact_words<double>(a);
  Words words = default_words(a);
  for (std::string& word : words) word.erase(0, word.find_first_not_of(' '));
  return words;
}

std::string ops::typeset(const Shape& shape, const Words& words) {
  return rank(shape) == 0 ? words[0] : Typesetter(shape, words).text();
}

std::string detail::format_array(const Array& a, std::string_view specification) {
  const evaluation::HostCall call("format");
  if (a.size() == 0) return "[]";
  return ops::typeset(a.shape(), ops::element_words(ops::shown_elements(a), specification));
}

std::string to_string(const Array& a, const PrintOptions& options) {
  ops::check_print_options("to_string", options);
  const PrintScope scope(options);
  const evaluation::HostCall call("to_string");
  return detail::format_array(a, "");
}

std::ostream& operator<<(std::ostream& stream, const Array& a) { return stream << to_string(a); }

}  // namespace ingot
