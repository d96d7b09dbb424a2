// The workloads that multiply matrices, with their checks.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "sampling.hpp"
#include "workloads.hpp"

namespace ingot::bench {
namespace {

using std::int64_t;

Arrays mlp(const Arrays& inputs, const Finish& finish) {
  const auto& [x, w1, bias, w2] = std::tie(inputs[0], inputs[1], inputs[2], inputs[3]);
  return finish({matmul(maximum(matmul(x, w1) + bias, 0), w2)});
}

Arrays product(const Arrays& inputs, const Finish& finish) {
  return finish({matmul(inputs[0], inputs[1])});
}

/// The row `terms` times the row-major `matrix` that begins at `first`.
std::vector<double> row_times(const std::vector<double>& terms, const Reader<>& matrix,
                              int64_t first, int64_t columns) {
  std::vector<double> sums(columns);
  for (const double term : terms) {
    for (double& sum : sums) sum += term * matrix[first++];
  }
  return sums;
}

/// Compares a few whole rows of `result` with what `expected` makes of those of `left`.
void expect_rows(const Array& result, const Array& left, int64_t columns, Tolerance tolerance,
                 const std::function<std::vector<double>(int64_t, std::vector<double>)>& expected) {
  constexpr int64_t sampled_rows = 4;
  Shape shape = left.shape();
  shape[-1] = columns;
  expect_layout(result, shape, left.dtype());
  const Array given = left.reshape({-1, left.shape(-1)});
  const Reader actual(result);
  for (const int64_t row : sample_positions(given.shape(0), sampled_rows)) {
    int64_t position = row * columns;
    for (const double value : expected(row, given(row).to_vector<double>())) {
      expect_near(actual[position], value, tolerance, position);
      ++position;
    }
  }
}

void check_mlp(const Arrays& inputs, const Arrays& results) {
  const Reader w1(inputs[1]);
  const Reader w2(inputs[3]);
  const std::vector<double> bias = inputs[2].to_vector<double>();
  const int64_t columns = inputs[3].shape(1);
  const Tolerance tolerance{4e-3, std::sqrt(inputs[1].size())};
  expect_rows(results[0], inputs[0], columns, tolerance, [&](int64_t /*row*/, const auto& x) {
    std::vector<double> hidden = row_times(x, w1, 0, std::ssize(bias));
    for (size_t unit = 0; unit < bias.size(); ++unit) {
      hidden[unit] = std::max(hidden[unit] + bias[unit], 0.0);
    }
    return row_times(hidden, w2, 0, columns);
  });
}

void check_product(const Arrays& inputs, const Arrays& results) {
  const Array& a = inputs[0];
  const Reader b(inputs[1]);
  const int64_t rows = a.shape(-2);
  const int64_t depth = a.shape(-1);
  const int64_t columns = inputs[1].shape(-1);
  // Wide enough for bfloat16, and for the TF32 of FastMath.
  const Tolerance tolerance{a.dtype() == bfloat16 ? 8e-3 : 4e-3, std::sqrt(depth)};
  expect_rows(results[0], a, columns, tolerance, [&](int64_t row, const auto& terms) {
    return row_times(terms, b, row / rows * depth * columns, columns);
  });
}

}  // namespace

std::vector<Workload> product_workloads(double scale) {
  const int64_t side = shrink(4096, scale, 3);
  const int64_t narrow = shrink(1024, scale, 3);
  const int64_t batch = shrink(4096, scale);
  const int64_t many = shrink(1'000'000, scale);
  return {
      {"mlp",
       mlp,
       check_mlp,
       {normal({2 * side, narrow}, float16), normal({narrow, side}, float16), normal(side, float16),
        normal({side, narrow}, float16)}},
      {"matmul_float32", product, check_product, {2, normal({side, side})}},
      {"matmul_bfloat16", product, check_product, {2, normal({side, side}, bfloat16)}},
      {"matmul_batched", product, check_product, {2, normal({batch, 64, 64})}, 12 * batch * 4096},
      {"matmul_tiny", product, check_product, {2, normal({many, 3, 3})}, 12 * many * 9},
  };
}

}  // namespace ingot::bench
