// The workloads of masked arrays, with their checks.
#include <ingot/ma.hpp>

#include "sampling.hpp"
#include "workloads.hpp"

namespace ingot::bench {
namespace {

using std::int64_t;

/// The inputs are two matrices and then their masks. The results are values and then their mask.
Computation masked_mean_of_products(int axis) {
  return [axis](const Arrays& inputs, const Finish& finish) {
    const ma::MaskedArray a = ma::masked_array(inputs[0], inputs[2]);
    const ma::MaskedArray b = ma::masked_array(inputs[1], inputs[3]);
    const ma::MaskedArray result = ma::mean(a * b, axis);
    return finish({result.data(), result.mask()});
  };
}

void check_masked_mean(int axis, const Arrays& inputs, const Arrays& results) {
  constexpr int64_t sampled_lines = 16;
  const int64_t lines = inputs[0].shape(1 - axis);
  expect_layout(results[0], {lines}, float32);
  expect_layout(results[1], {lines}, bool_);
  for (const int64_t line : sample_positions(lines, sampled_lines)) {
    const auto read = [&](const Array& matrix) {
      return (axis == 0 ? matrix(_, line) : matrix(line)).to_vector<double>();
    };
    const auto a = read(inputs[0]), b = read(inputs[1]);
    const auto lacks_a = read(inputs[2]), lacks_b = read(inputs[3]);
    double total = 0;
    double count = 0;
    for (size_t k = 0; k < a.size(); ++k) {
      if (lacks_a[k] != 0 || lacks_b[k] != 0) continue;
      total += a[k] * b[k];
      count += 1;
    }
    expect_near(results[1](line).item<double>(), count == 0 ? 1 : 0, {}, line);
    if (count > 0) expect_near(results[0](line).item<double>(), total / count, {1e-6}, line);
  }
}

}  // namespace

std::vector<Workload> masked_workloads(double scale) {
  const int64_t rows = shrink(32768, scale);
  const Input values = normal({rows, 4096});
  const Input mask = below(2, {rows, 4096}, bool_);
  const auto along = [&](const char* name, int axis) {
    return Workload{name,
                    masked_mean_of_products(axis),
                    std::bind_front(check_masked_mean, axis),
                    {values, values, mask, mask},
                    10 * rows * 4096};
  };
  return {along("masked_mean_rows", 1), along("masked_mean_columns", 0)};
}

}  // namespace ingot::bench
