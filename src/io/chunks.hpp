// Brings an array to the host a piece at a time, so that saving it takes little memory.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "host/read.hpp"
#include "host/transfer.hpp"
#include "io/access.hpp"
#include "record/primitives.hpp"

namespace ingot::files {

/// Calls `take` with the bytes of successive elements, in row-major order and converted to `as`.
void for_each_chunk(const Array& a, Dtype as, const auto& take) {
  const int64_t limit = chunk_bytes / itemsize(as);
  std::string bytes(std::min(a.size(), limit) * itemsize(as), '\0');
  if (a.size() <= limit) {
    host::read_elements(a, bytes.data(), as);
    take(std::string_view(bytes));
    return;
  }
  // Computed once rather than for each piece. The copy leaves out what a view does not show.
  const Array stored = a.is_evaluated() ? a : a.copy().eval();
  for (int64_t index = 0; index < a.size();) {
    const graph::Layout box = host::leading_box(record::layout(stored), index, limit);
    host::read_elements(stored, box, bytes.data(), as);
    take(std::string_view(bytes).substr(0, element_count(box.shape) * itemsize(as)));
    index += element_count(box.shape);
  }
}

}  // namespace ingot::files
