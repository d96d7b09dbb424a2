#include "checks.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "sampling.hpp"

namespace ingot::bench::check {
namespace {

using std::int64_t;

constexpr Tolerance exact{};
constexpr Tolerance single{1e-5};
constexpr Tolerance half{8e-3};
constexpr double infinity = std::numeric_limits<double>::infinity();

/// For a result with the shape and dtype of `model`.
void expect_like(const Array& result, const Array& model, Tolerance tolerance,
                 const std::function<double(int64_t)>& expected) {
  expect_samples(result, model.shape(), model.dtype(), tolerance, expected);
}

void expect_scalar(const Array& result, double expected, Tolerance tolerance) {
  expect_samples(result, {}, float32, tolerance, [&](int64_t /*only*/) { return expected; });
}

template <class Term>
double sum_over(int64_t count, const Term& term) {
  double total = 0;
  for (int64_t k = 0; k < count; ++k) total += term(k);
  return total;
}

double squared(double x) { return x * x; }

/// Plain power sums, which double precision makes accurate enough for inputs centred near zero.
class Moments {
 public:
  void add(double x) {
    count_ += 1;
    sum_ += x;
    sum_of_squares_ += x * x;
  }
  double mean() const { return sum_ / count_; }
  double variance() const { return sum_of_squares_ / count_ - squared(mean()); }

 private:
  double count_ = 0;
  double sum_ = 0;
  double sum_of_squares_ = 0;
};

double sum_of_exponentials(const Reader<>& x, int64_t row, int64_t length) {
  return sum_over(length, [&](int64_t k) { return std::exp(x[row * length + k]); });
}

}  // namespace

// ---- Elementwise

void chain(const Arrays& inputs, const Arrays& results) {
  const Reader a(inputs[0]), b(inputs[1]), c(inputs[2]);
  expect_like(results[0], inputs[0], single,
              [&](int64_t i) { return (2.5 * a[i] + b[i]) * c[i] - 0.5 * a[i]; });
}

void black_scholes(const Arrays& inputs, const Arrays& results) {
  const Reader spot(inputs[0]), strike(inputs[1]), years(inputs[2]);
  const auto cumulative = [](double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); };
  // The side is 1 for a call and -1 for a put.
  const auto price = [&](int64_t i, double side) {
    const double discounted = strike[i] * std::exp(-0.02 * years[i]);
    const double spread = 0.3 * std::sqrt(years[i]);
    const double d1 = std::log(spot[i] / discounted) / spread + spread / 2;
    return side * (spot[i] * cumulative(side * d1) - discounted * cumulative(side * (d1 - spread)));
  };
  expect_like(results[0], inputs[0], single, [&](int64_t i) { return price(i, 1); });
  expect_like(results[1], inputs[0], single, [&](int64_t i) { return price(i, -1); });
}

void bias_gelu(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]), bias(inputs[1]);
  expect_like(results[0], inputs[0], half, [&](int64_t i) {
    const double h = x[i] + bias[i % inputs[1].size()];
    return 0.5 * h * (1 + std::tanh(0.7978845608 * (h + 0.044715 * h * h * h)));
  });
}

void adam(const Arrays& inputs, const Arrays& results) {
  const Reader weight(inputs[0]), m(inputs[1]), v(inputs[2]), grad(inputs[3]);
  const auto new_m = [&](int64_t i) { return 0.9 * m[i] + 0.1 * grad[i]; };
  const auto new_v = [&](int64_t i) { return 0.999 * v[i] + 0.001 * squared(grad[i]); };
  constexpr Tolerance tight{1e-6};  // A step moves a weight by only about 1e-3.
  expect_like(results[0], inputs[0], tight, [&](int64_t i) {
    return weight[i] - 0.001 * new_m(i) / (std::sqrt(new_v(i)) + 1e-8);
  });
  expect_like(results[1], inputs[1], tight, new_m);
  expect_like(results[2], inputs[2], tight, new_v);
}

void complex_real(const Arrays& inputs, const Arrays& results) {
  expect_layout(results[0], inputs[0].shape(), complex64);
  const Reader<std::complex<double>> z(inputs[0]), actual(results[0]);
  const Reader r(inputs[1]);
  for (const int64_t i : sample_positions(inputs[0].size())) {
    const std::complex<double> expected = z[i] * (r[i] + 1 / r[i]);
    expect_near(actual[i].real(), expected.real(), single, i);
    expect_near(actual[i].imag(), expected.imag(), single, i);
  }
}

void transpose_add(const Arrays& inputs, const Arrays& results) {
  const Reader a(inputs[0]), b(inputs[1]);
  const int64_t side = inputs[0].shape(0);
  expect_like(results[0], inputs[0], single,
              [&](int64_t i) { return a[i] + b[i % side * side + i / side]; });
}

// ---- Reductions

void rms_error(const Arrays& inputs, const Arrays& results) {
  const Reader a(inputs[0]), b(inputs[1]);
  const int64_t size = inputs[0].size();
  const double total = sum_over(size, [&](int64_t i) { return squared(a[i] - b[i]); });
  expect_scalar(results[0], std::sqrt(total / static_cast<double>(size)), single);
}

void summary(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]);
  const int64_t size = inputs[0].size();
  double lowest = infinity;
  double highest = -infinity;
  Moments moments;
  for (int64_t i = 0; i < size; ++i) {
    const double value = x[i];
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    moments.add(value);
  }
  expect_scalar(results[0], lowest, exact);
  expect_scalar(results[1], highest, exact);
  expect_scalar(results[2], moments.mean(), {1e-7});
  expect_scalar(results[3], moments.variance(), single);
}

void short_row_norm(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]);
  const int64_t length = inputs[0].shape(1);
  expect_samples(results[0], inputs[0].shape(0), float32, single, [&](int64_t row) {
    return std::sqrt(sum_over(length, [&](int64_t k) { return squared(x[row * length + k]); }));
  });
}

void standardize_columns(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]);
  const int64_t size = inputs[0].size();
  std::vector<Moments> columns(inputs[0].shape(1));
  for (int64_t i = 0; i < size;) {
    for (Moments& column : columns) column.add(x[i++]);
  }
  expect_like(results[0], inputs[0], single, [&](int64_t i) {
    const Moments& column = columns[i % columns.size()];
    return (x[i] - column.mean()) / std::sqrt(column.variance());
  });
}

void softmax(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]);
  const int64_t length = inputs[0].shape(1);
  expect_like(results[0], inputs[0], {.relative = 1e-5, .magnitude = 0}, [&](int64_t i) {
    return std::exp(x[i]) / sum_of_exponentials(x, i / length, length);
  });
}

void residual_layernorm(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]), residual(inputs[1]), gain(inputs[2]), bias(inputs[3]);
  const int64_t length = inputs[0].shape(1);
  expect_like(results[0], inputs[0], half, [&](int64_t i) {
    const int64_t column = i % length;
    Moments row;
    for (int64_t k = i - column; k < i - column + length; ++k) row.add(x[k] + residual[k]);
    const double normalized = (x[i] + residual[i] - row.mean()) / std::sqrt(row.variance() + 1e-5);
    return normalized * gain[column] + bias[column];
  });
}

void logsumexp(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]);
  expect_samples(results[0], {inputs[0].shape(0), 1}, float32, {1e-6}, [&](int64_t row) {
    return std::log(sum_of_exponentials(x, row, inputs[0].shape(1)));
  });
}

/// Rounding may decide a near tie either way, so this compares distances rather than indices.
void kmeans_assign(const Arrays& inputs, const Arrays& results) {
  expect_layout(results[0], inputs[0].shape(0), int64);
  const Reader points(inputs[0]), centers(inputs[1]), chosen(results[0]);
  const int64_t length = inputs[1].shape(1);
  for (const int64_t point : sample_positions(results[0].size())) {
    double nearest = infinity;
    double actual = infinity;
    for (int64_t center = 0; center < inputs[1].shape(0); ++center) {
      const double distance = sum_over(length, [&](int64_t k) {
        return squared(points[point * length + k] - centers[center * length + k]);
      });
      nearest = std::min(nearest, distance);
      if (static_cast<double>(center) == chosen[point]) actual = distance;
    }
    expect_near(actual, nearest, single, point);
  }
}

void nbody(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]), y(inputs[1]), z(inputs[2]), mass(inputs[3]);
  const int64_t count = inputs[0].size();
  // The pulls on a body largely cancel, so the error follows their number and not their sum.
  const Tolerance tolerance{1e-5, 0.1 * static_cast<double>(count)};
  for (int axis = 0; axis < 3; ++axis) {
    const Reader along(inputs[axis]);
    expect_like(results[axis], inputs[0], tolerance, [&](int64_t i) {
      return sum_over(count, [&](int64_t j) {
        const double r2 = squared(x[j] - x[i]) + squared(y[j] - y[i]) + squared(z[j] - z[i]) + 0.01;
        return (along[j] - along[i]) * mass[j] / (r2 * std::sqrt(r2));
      });
    });
  }
}

// ---- Views and stencils

void jacobi_2d(const Arrays& inputs, const Arrays& results) {
  const Reader a(inputs[0]), b(inputs[1]);
  const int64_t side = inputs[0].shape(0);
  const auto relax = [&](const Reader<>& border, const auto& source, int64_t i) {
    const auto [low, high] = std::minmax({i / side, i % side});
    if (low == 0 || high == side - 1) return border[i];
    return 0.2 * (source(i) + source(i - 1) + source(i + 1) + source(i - side) + source(i + side));
  };
  const auto old_a = [&](int64_t i) { return a[i]; };
  const auto new_b = [&](int64_t i) { return relax(b, old_a, i); };
  expect_like(results[0], inputs[0], single, [&](int64_t i) { return relax(a, new_b, i); });
  expect_like(results[1], inputs[1], single, new_b);
}

void laplace_3d(const Arrays& inputs, const Arrays& results) {
  const Reader u(inputs[0]);
  const int64_t edge = inputs[0].shape(0);
  const int64_t n = edge - 2;
  expect_samples(results[0], {n, n, n}, float64, {1e-13}, [&](int64_t i) {
    const int64_t center = ((i / n / n + 1) * edge + i / n % n + 1) * edge + i % n + 1;
    double total = -6 * u[center];
    for (const int64_t step : {int64_t{1}, edge, edge * edge}) {
      total += u[center - step] + u[center + step];
    }
    return total;
  });
}

void life(const Arrays& inputs, const Arrays& results) {
  const Reader grid(inputs[0]);
  const int64_t side = inputs[0].shape(0);
  const auto wrap = [&](int64_t index) { return (index + side) % side; };
  expect_like(results[0], inputs[0], exact, [&](int64_t i) {
    const double block = sum_over(9, [&](int64_t k) {
      return grid[wrap(i / side + k / 3 - 1) * side + wrap(i % side + k % 3 - 1)];
    });
    const double around = block - grid[i];
    return around == 3 || (around == 2 && grid[i] == 1) ? 1 : 0;
  });
}

void embedding_bag(const Arrays& inputs, const Arrays& results) {
  const Reader table(inputs[0]);
  const Reader<int64_t> ids(inputs[1]);
  const int64_t width = inputs[0].shape(1);
  const int64_t bag = inputs[1].shape(1);
  expect_samples(results[0], {inputs[1].shape(0), width}, float32, single, [&](int64_t i) {
    return sum_over(bag,
                    [&](int64_t k) { return table[ids[i / width * bag + k] * width + i % width]; });
  });
}

// ---- Scans

void cumsum(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]);
  const int64_t length = inputs[0].shape(-1);
  // The total of n normal values wanders by about the root of n, and so does its rounding.
  const Tolerance tolerance{1e-4, std::sqrt(static_cast<double>(length))};
  expect_layout(results[0], inputs[0].shape(), float32);
  const Reader sums(results[0]);
  double total = 0;
  int64_t next = 0;
  for (const int64_t position : sample_positions(inputs[0].size())) {
    if (const int64_t row_start = position - position % length; next <= row_start) {
      total = 0;
      next = row_start;
    }
    for (; next <= position; ++next) total += x[next];
    expect_near(sums[position], total, tolerance, position);
  }
}

// ---- Order and random numbers

void sort(const Arrays& inputs, const Arrays& results) {
  expect_layout(results[0], inputs[0].shape(), float32);
  const Array given = inputs[0].reshape({-1, inputs[0].shape(-1)});
  const Array sorted = results[0].reshape(given.shape());
  // A row that rises and has the given elements is right. A sum of hashes compares the elements.
  const auto digest = [](const std::vector<float>& row) {
    std::size_t total = 0;
    for (const float x : row) total += std::hash<float>()(x);
    return total;
  };
  for (const int64_t row : sample_positions(given.shape(0), 16)) {
    const std::vector<float> result = sorted(row).to_vector<float>();
    if (!std::ranges::is_sorted(result) ||
        digest(result) != digest(given(row).to_vector<float>())) {
      throw Mismatch("row " + std::to_string(row) + " is not its input in order");
    }
  }
}

void median_rows(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]);
  const int64_t length = inputs[0].shape(1);
  expect_samples(results[0], {inputs[0].shape(0)}, float32, single, [&](int64_t row) {
    std::vector<double> values(length);
    for (int64_t k = 0; k < length; ++k) values[k] = x[row * length + k];
    std::ranges::sort(values);
    return (values[(length - 1) / 2] + values[length / 2]) / 2;
  });
}

void monte_carlo_pi(const Arrays& /*inputs*/, const Arrays& results) {
  // Six standard errors of the fewest points that the workload takes.
  const Tolerance tolerance{0.006};
  expect_samples(results[0], {}, float64, tolerance,
                 [](int64_t /*only*/) { return std::numbers::pi; });
}

// ---- Small arrays

void small_chain(const Arrays& inputs, const Arrays& results) {
  const Reader a(inputs[0]), b(inputs[1]), c(inputs[2]);
  expect_like(results[0], inputs[0], single, [&](int64_t i) {
    return std::tanh((2.5 * a[i] + b[i]) * c[i] - 0.5 * a[i]) + std::exp(-squared(b[i]));
  });
}

void small_cg_step(const Arrays& inputs, const Arrays& results) {
  const Reader x(inputs[0]), r(inputs[1]), p(inputs[2]), diagonal(inputs[3]);
  const int64_t n = inputs[0].size();
  const auto q = [&](int64_t i) {
    return (diagonal[i] + 2) * p[i] - p[(i + n - 1) % n] - p[(i + 1) % n];
  };
  const double alpha = sum_over(n, [&](int64_t i) { return r[i] * p[i]; }) /
                       (sum_over(n, [&](int64_t i) { return p[i] * q(i); }) + 1e-6);
  const auto new_r = [&](int64_t i) { return r[i] - alpha * q(i); };
  const double beta = sum_over(n, [&](int64_t i) { return squared(new_r(i)); }) /
                      (sum_over(n, [&](int64_t i) { return squared(r[i]); }) + 1e-6);
  expect_like(results[0], inputs[0], single, [&](int64_t i) { return x[i] + alpha * p[i]; });
  expect_like(results[1], inputs[0], single, new_r);
  expect_like(results[2], inputs[0], single, [&](int64_t i) { return new_r(i) + beta * p[i]; });
}

}  // namespace ingot::bench::check
