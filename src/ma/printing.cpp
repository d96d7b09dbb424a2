// Masked arrays as text, laid out as numpy.ma's str() does.
#include "io/printing.hpp"

#include <algorithm>
#include <ostream>

#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "ma/parts.hpp"

namespace ingot {

std::string detail::format_array(const ma::MaskedArray& m, std::string_view specification) {
  const evaluation::HostCall call("format");
  if (!ma::has_mask(m)) return format_array(m.data(), specification);
  const ma::MaskedArray shown = ma::view_both(m, ops::shown_elements);
  evaluate_for_host(shown);
  const std::vector<bool> is_masked = shown.mask().to_vector<bool>();
  if (std::ranges::count(is_masked, true) == 0) return format_array(m.data(), specification);

  // What lies under the mask must not widen the columns.
  ops::Words words = specification.empty() ? ops::lone_words(shown.data())
                                           : ops::element_words(shown.filled(0), specification);
  for (size_t index = 0; index < words.size(); ++index) {
    if (!is_masked[index]) continue;
    words[index] = fmt::format("{:>{}}", "--", specification.empty() ? 0 : words[index].size());
  }
  return ops::typeset(m.shape(), words);
}

std::string ma::to_string(const MaskedArray& m, const PrintOptions& options) {
  ops::check_print_options("to_string", options);
  const PrintScope scope(options);
  const evaluation::HostCall call("to_string");
  return detail::format_array(m, "");
}

std::ostream& ma::operator<<(std::ostream& stream, const MaskedArray& m) {
  return stream << to_string(m);
}

}  // namespace ingot
