#include "graph/routine.hpp"

#include <array>

namespace ingot::graph {

std::string_view name(Routine routine) {
  static constexpr std::array names{"cumsum",   "cumprod", "matmul",  "conv",       "count_tiles",
                                    "compress", "sort",    "argsort", "count_bins", "last_writers"};
  static_assert(names.size() == static_cast<size_t>(Routine::last_writers) + 1);
  return names[static_cast<size_t>(routine)];
}

void pack(const ScanShape& shape, Parameters& parameters) {
  for (const int64_t word : {shape.outer, shape.length, shape.inner}) parameters.push_back(word);
}

ScanShape unpack_scan_shape(Words words) { return {words[0], words[1], words[2]}; }

}  // namespace ingot::graph
