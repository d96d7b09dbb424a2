// Arrays as text, laid out as NumPy's str() does with its default options.
#include <algorithm>
#include <complex>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "eval/host_wait.hpp"
#include "eval/record.hpp"
#include "ingot/io.hpp"
#include "ops/float_text.hpp"

namespace ingot {
namespace {

constexpr int64_t summary_threshold = 1000;
constexpr int64_t edge_items = 3;
constexpr size_t line_width = 75;

using Words = std::vector<std::string>;

/// Stands among an axis's indices for the ones that are left out.
constexpr int64_t gap = -1;

std::vector<int64_t> shown_indices(const Shape& shape, int axis) {
  const int64_t extent = shape[axis];
  const bool has_gap = element_count(shape) > summary_threshold && extent > 2 * edge_items;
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

/// The elements that are printed, in row-major order.
Array shown_elements(const Array& a) {
  if (a.size() <= summary_threshold) return a;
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

template <class Number>
Words inexact_words(const Array& a) {
  const std::vector<Number> numbers = a.to_vector<Number>();
  return a.ndim() == 0 ? Words{text::alone(numbers[0], a.dtype())}
                       : text::aligned(numbers, a.dtype());
}

template <class Number>
Words integer_words(const Array& a) {
  Words words;
  size_t width = 0;
  for (const Number number : a.to_vector<Number>()) {
    words.push_back(std::to_string(number));
    width = std::max(width, words.back().size());
  }
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

Words bool_words(const Array& a) {
  const char* true_word = a.ndim() == 0 ? "True" : " True";
  Words words;
  for (const bool value : a.to_vector<bool>()) words.emplace_back(value ? true_word : "False");
  return words;
}

/// Each element's text, all of one width.
Words element_words(const Array& a) {
  if (is_complex(a.dtype())) return inexact_words<std::complex<double>>(a);
  if (is_floating(a.dtype())) return inexact_words<double>(a);
  if (is_signed(a.dtype())) return integer_words<int64_t>(a);
  return is_unsigned(a.dtype()) ? integer_words<uint64_t>(a) : bool_words(a);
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
      if (column + word.size() + shape_.size() > line_width) break_line(1, rank(shape_));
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

std::string to_string(const Array& a) {
  const evaluation::HostCall call("to_string");
  if (a.size() == 0) return "[]";
  const Words words = element_words(shown_elements(a));
  return a.ndim() == 0 ? words[0] : Typesetter(a.shape(), words).text();
}

std::ostream& operator<<(std::ostream& stream, const Array& a) { return stream << to_string(a); }

}  // namespace ingot
