// record::compress, which finds the selected positions on the host.
#include <vector>

#include "eval/record.hpp"

namespace ingot::record {

Array compress(const Array& values, const Array& mask) {
  const std::vector<uint8_t> is_selected = mask.to_vector<uint8_t>();
  std::vector<int64_t> positions;
  for (int64_t position = 0; position < std::ssize(is_selected); ++position) {
    if (is_selected[position] != 0) positions.push_back(position);
  }
  return gather("index", values,
                from_host(positions.data(), {positions.size()}, int64, mask.device()));
}

}  // namespace ingot::record
