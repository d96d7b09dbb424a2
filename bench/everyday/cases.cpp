#include "cases.hpp"

#include <cstdint>

#include "inputs.hpp"

namespace ingot::bench::everyday {
namespace {

Array softmax_transposed(In m) {
  return exp(m.T() - max(m.T(), 1, {.keepdims = true})) /
         sum(exp(m.T() - max(m.T(), 1, {.keepdims = true})), 1, {.keepdims = true});
}

Array scatter_add_4(In positions, In values) {
  Array totals = zeros(4, values.dtype());
  add_at(totals, positions, values);
  return totals;
}

}  // namespace

std::vector<Case> one_liners() {
  constexpr std::int64_t mebi = 1 << 20;
  const Input floats{{1001}, {32 * mebi}, float32};
  const Input doubles{{1001}, {16 * mebi}, float64};
  const Input complexes{{1001}, {16 * mebi}, complex64};
  const Input labels{{1001}, {32 * mebi}, int32, 4};
  const Input matrix{{24, 4096}, {8192, 4096}, float32};
  const Input row{{4096}, {4096}, float32, 0, false};
  const Input columns{{40}, {4096}, int64, 4096, false};
  const Input wide{{5, 300}, {256, 131072}, float32};
  const Input tall{{5000, 8}, {4 * mebi, 8}, float32};
  const Input points{{500, 3}, {4 * mebi, 3}, float64};
  const Input rotation{{3, 3}, {3, 3}, float64, 0, false};
  const Input images{{2, 3, 4, 5}, {32, 64, 128, 128}, float32};
  const Input queries{{50, 128}, {16384, 128}, float32};
  const Input centres{{7, 128}, {1024, 128}, float32, 0, false};
  return {
      {"permute_nchw_nhwc", of(
                                [](In x) {
                                  return transpose(x, {0, 2, 3, 1}).reshape({-1}) + 0;
                                },
                                images)},
      {"softmax_transposed", of(softmax_transposed, matrix)},
      {"concatenate_columns", of(
                                  [](In x) {
                                    return concatenate({x, x * 2}, 1);
                                  },
                                  tall)},
      {"take_columns", of([](In m, In j) { return m(_, j) + 0; }, matrix, columns)},
      {"scatter_add_4", of(scatter_add_4, labels, floats)},
      {"histogram", of([](In x) { return histogram(x, 256, -4, 4).first; }, floats)},
      {"sort_short_rows", of([](In x) { return sort(x, 1); }, tall)},
      {"top_10", of([](In x) { return top_k(x, 10).positions; }, wide),
       [](In positions) { return sort(positions, 1); }},
      {"median", of([](In x) { return median(x); }, floats)},
      {"cumsum_tall", of([](In x) { return cumsum(x, 0); }, tall)},
      {"cumsum_fused", of([](In x) { return cumsum(x * x) / 2; }, doubles)},
      {"moving_average_64", of([](In x) { return mean(sliding_window_view(x, 64), 1); }, floats)},
      {"matvec", of([](In m, In x) { return matmul(m, x); }, matrix, row)},
      {"normal_equations", of([](In x) { return matmul(x.T(), x); }, tall)},
      {"rotate_points", of([](In x, In r) { return matmul(x, r); }, points, rotation)},
      {"nearest_128d", of([](In q, In c) { return argmin(sum(square(q(_, newaxis) - c), -1), 1); },
                          queries, centres)},
      {"complex_exp", of([](In z) { return exp(z) * conj(z); }, complexes),
       [](In z) { return real(z); }},
      {"normal_draws", of([](In x) { return random::normal(x.shape(), float32); }, floats),
       nullptr},
  };
}

}  // namespace ingot::bench::everyday
