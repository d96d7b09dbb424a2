#include "programs.hpp"

#include <cmath>
#include <cstdint>

#include "families.hpp"

namespace ingot::bench::programs {

Array noise(const Shape& shape, int seed) {
  std::int64_t count = 1;
  for (const auto extent : shape) count *= extent;
  const Array i = arange(count, int64);
  const Array h = (i * 7919 + seed * 104729) % 1000003;
  return (((h * h + i) % 1000003).astype(float64) * 0x1p-20).reshape(shape);
}

Arrays noises(int count, const Shape& shape, double scale) {
  Arrays arrays;
  for (int seed = 1; seed <= count; ++seed) arrays.push_back(scale * noise(shape, seed));
  return arrays;
}

std::vector<Program> all() {
  std::vector<Program> found;
  for (const auto& family :
       {stencils(), sweeps(), flows(), linear_algebra(), statistics(), others()}) {
    found.insert(found.end(), family.begin(), family.end());
  }
  return found;
}

double checksum(const Arrays& results) {
  double total = 1;
  for (const Array& a : results) {
    const std::int64_t step = a.size() / 1000003 * 2 + 1;
    const auto values = ravel(a)(slice(_, _, step)).to_vector<double>();
    double part = 0;
    for (std::size_t i = 0; i < values.size(); ++i)
      part += (std::abs(values[i]) + values[i] / 2) * (1 + i % 13);
    total *= part / values.size();
  }
  return total;
}

}  // namespace ingot::bench::programs
