#include "workloads.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "checks.hpp"

namespace ingot::bench {
namespace {

using std::int64_t;

constexpr ReduceOptions keepdims{.keepdims = true};
constexpr Slice inner = slice(1, -1);
constexpr Slice before = slice(_, -2);
constexpr Slice after = slice(2, _);

// ---- Elementwise

Arrays chain(const Arrays& inputs, const Finish& finish) {
  const auto& [a, b, c] = std::tie(inputs[0], inputs[1], inputs[2]);
  return finish({(2.5 * a + b) * c - 0.5 * a});
}

Arrays black_scholes(const Arrays& inputs, const Finish& finish) {
  const auto& [spot, strike, years] = std::tie(inputs[0], inputs[1], inputs[2]);
  const double rate = 0.02;
  const double sigma = 0.3;
  const Array spread = sigma * sqrt(years);
  const Array d1 = (log(spot / strike) + (rate + 0.5 * sigma * sigma) * years) / spread;
  const Array n1 = 0.5 + 0.5 * erf(d1 * 0.7071067811865476);
  const Array n2 = 0.5 + 0.5 * erf((d1 - spread) * 0.7071067811865476);
  const Array discounted = strike * exp(-rate * years);
  const Array call = spot * n1 - discounted * n2;
  return finish({call, call - spot + discounted});
}

Arrays bias_gelu(const Arrays& inputs, const Finish& finish) {
  const auto& [x, bias] = std::tie(inputs[0], inputs[1]);
  const Array h = x + bias;
  return finish({0.5 * h * (1.0 + tanh(0.7978845608 * (h + 0.044715 * h * h * h)))});
}

Arrays adam(const Arrays& inputs, const Finish& finish) {
  auto [weight, m, v, grad] = std::tuple(inputs[0], inputs[1], inputs[2], inputs[3]);
  m *= 0.9;
  m += 0.1 * grad;
  v *= 0.999;
  v += 0.001 * grad * grad;
  weight -= 0.001 * m / (sqrt(v) + 1e-8);
  return finish({weight, m, v});
}

Arrays complex_real(const Arrays& inputs, const Finish& finish) {
  const auto& [z, r] = std::tie(inputs[0], inputs[1]);
  return finish({z * r + z / r});
}

Arrays transpose_add(const Arrays& inputs, const Finish& finish) {
  const auto& [a, b] = std::tie(inputs[0], inputs[1]);
  return finish({a + b.T()});
}

// ---- Reductions

Arrays rms_error(const Arrays& inputs, const Finish& finish) {
  const auto& [a, b] = std::tie(inputs[0], inputs[1]);
  const Array d = a - b;
  return finish({sqrt(mean(d * d))});
}

Arrays summary(const Arrays& inputs, const Finish& finish) {
  const Array& x = inputs[0];
  return finish({min(x), max(x), mean(x), var(x)});
}

Arrays short_row_norm(const Arrays& inputs, const Finish& finish) {
  const Array& x = inputs[0];
  return finish({sqrt(sum(x * x, 1))});
}

Arrays standardize_columns(const Arrays& inputs, const Finish& finish) {
  const Array& x = inputs[0];
  return finish({(x - mean(x, 0)) / sqrt(var(x, 0))});
}

Arrays softmax(const Arrays& inputs, const Finish& finish) {
  const Array& x = inputs[0];
  const Array e = exp(x - max(x, 1, keepdims));
  return finish({e / sum(e, 1, keepdims)});
}

Arrays residual_layernorm(const Arrays& inputs, const Finish& finish) {
  const auto& [x, residual, gain, bias] = std::tie(inputs[0], inputs[1], inputs[2], inputs[3]);
  const Array h = (x + residual).astype(float32);
  const Array centered = h - mean(h, 1, keepdims);
  const Array scale = sqrt(mean(centered * centered, 1, keepdims) + 1e-5);
  return finish({(centered / scale).astype(float16) * gain + bias});
}

Arrays logsumexp(const Arrays& inputs, const Finish& finish) {
  const Array& x = inputs[0];
  const Array top = max(x, 1, keepdims);
  return finish({top + log(sum(exp(x - top), 1, keepdims))});
}

Arrays kmeans_assign(const Arrays& inputs, const Finish& finish) {
  const auto& [points, centers] = std::tie(inputs[0], inputs[1]);
  const Array d = points(_, newaxis, _) - centers(newaxis, _, _);
  return finish({argmin(sum(d * d, 2), 1)});
}

Arrays nbody(const Arrays& inputs, const Finish& finish) {
  const auto& [x, y, z, mass] = std::tie(inputs[0], inputs[1], inputs[2], inputs[3]);
  const Array dx = x(newaxis, _) - x(_, newaxis);
  const Array dy = y(newaxis, _) - y(_, newaxis);
  const Array dz = z(newaxis, _) - z(_, newaxis);
  const Array r2 = dx * dx + dy * dy + dz * dz + 0.01;
  const Array pull = mass(newaxis, _) / (r2 * sqrt(r2));
  return finish({sum(dx * pull, 1), sum(dy * pull, 1), sum(dz * pull, 1)});
}

// ---- Views and stencils

Arrays jacobi_2d(const Arrays& inputs, const Finish& finish) {
  const auto& [a, b] = std::tie(inputs[0], inputs[1]);
  b(inner, inner) = 0.2 * (a(inner, inner) + a(inner, before) + a(inner, after) + a(after, inner) +
                           a(before, inner));
  a(inner, inner) = 0.2 * (b(inner, inner) + b(inner, before) + b(inner, after) + b(after, inner) +
                           b(before, inner));
  return finish({a, b});
}

Arrays laplace_3d(const Arrays& inputs, const Finish& finish) {
  const Array& u = inputs[0];
  return finish({u(after, inner, inner) + u(before, inner, inner) + u(inner, after, inner) +
                 u(inner, before, inner) + u(inner, inner, after) + u(inner, inner, before) -
                 6.0 * u(inner, inner, inner)});
}

Arrays life(const Arrays& inputs, const Finish& finish) {
  const Array& grid = inputs[0];
  const Array rows = grid + roll(grid, 1, 0) + roll(grid, -1, 0);
  const Array around = rows + roll(rows, 1, 1) + roll(rows, -1, 1) - grid;
  return finish({((around == 3) | ((around == 2) & (grid == 1))).astype(uint8)});
}

Arrays embedding_bag(const Arrays& inputs, const Finish& finish) {
  const auto& [table, ids] = std::tie(inputs[0], inputs[1]);
  return finish({sum(table[ids], 1)});
}

// ---- Scans

Arrays running_sum(const Arrays& inputs, const Finish& finish) {
  return finish({cumsum(inputs[0])});
}

Arrays running_sums_of_rows(const Arrays& inputs, const Finish& finish) {
  return finish({cumsum(inputs[0], 1)});
}

// ---- Order and random numbers

Arrays sort_last_axis(const Arrays& inputs, const Finish& finish) {
  return finish({sort(inputs[0])});
}

Arrays median_rows(const Arrays& inputs, const Finish& finish) {
  return finish({median(inputs[0], 1)});
}

Computation monte_carlo_pi(int64_t points) {
  return [points](const Arrays& /*inputs*/, const Finish& finish) {
    const Array x = random::uniform({points}, float32);
    const Array y = random::uniform({points}, float32);
    return finish({4.0 * sum(x * x + y * y < 1) / points});
  };
}

// ---- Small arrays, where the host's overhead is the cost

Arrays small_chain(const Arrays& inputs, const Finish& finish) {
  const auto& [a, b, c] = std::tie(inputs[0], inputs[1], inputs[2]);
  return finish({tanh((2.5 * a + b) * c - 0.5 * a) + exp(-b * b)});
}

/// One conjugate-gradient step with an exact line search.
Arrays small_cg_step(const Arrays& inputs, const Finish& finish) {
  auto [x, r] = std::pair(inputs[0], inputs[1]);
  const auto& [p, diagonal] = std::tie(inputs[2], inputs[3]);
  const Array q = (diagonal + 2.0) * p - roll(p, 1, 0) - roll(p, -1, 0);
  const Array rr = sum(r * r) + 1e-6;
  const Array alpha = sum(r * p) / (sum(p * q) + 1e-6);
  x = x + alpha * p;
  r = r - alpha * q;
  return finish({x, r, r + (sum(r * r) / rr) * p});
}

// ---- Sizes

constexpr int64_t mega = 1 << 20;

std::vector<Workload> elementwise_workloads(double scale) {
  const int64_t n = shrink(32 * mega, scale);
  const int64_t rows = shrink(16384, scale);
  const int64_t side = shrink(8192, scale, 2);
  return {
      {"chain", chain, check::chain, {normal(2 * n), normal(2 * n), normal(2 * n)}, 32 * n},
      {"black_scholes", black_scholes, check::black_scholes, {3, positive(n)}, 20 * n},
      {"bias_gelu",
       bias_gelu,
       check::bias_gelu,
       {normal({rows, 8192}, float16), normal(8192, float16)},
       4 * rows * 8192},
      {"adam", adam, check::adam, {normal(n), normal(n), positive(n), normal(n)}, 28 * n, 3},
      {"complex_real",
       complex_real,
       check::complex_real,
       {normal(n, complex64), positive(n)},
       20 * n},
      {"transpose_add",
       transpose_add,
       check::transpose_add,
       {2, normal({side, side})},
       12 * side * side},
  };
}

std::vector<Workload> reduction_workloads(double scale) {
  const int64_t n = shrink(mega, scale);
  const int64_t rows = shrink(32768, scale);
  const int64_t long_rows = shrink(4096, scale);
  const int64_t bodies = shrink(16384, scale, 2);
  const Input activations = normal({rows, 4096}, float16);
  const Input weights = normal(4096, float16);
  return {
      {"rms_error", rms_error, check::rms_error, {2, normal(128 * n)}, 8 * n * 128},
      {"summary", summary, check::summary, {normal(128 * n)}, 4 * n * 128},
      {"short_row_norm", short_row_norm, check::short_row_norm, {normal({16 * n, 6})}, 28 * n * 16},
      {"standardize_columns",
       standardize_columns,
       check::standardize_columns,
       {normal({n, 100})},
       12 * n * 100},
      {"softmax", softmax, check::softmax, {normal({rows, 4096})}, 8 * rows * 4096},
      {"residual_layernorm",
       residual_layernorm,
       check::residual_layernorm,
       {activations, activations, weights, weights},
       6 * rows * 4096},
      {"logsumexp",
       logsumexp,
       check::logsumexp,
       {normal({long_rows, 50257})},
       4 * long_rows * 50257},
      {"kmeans_assign", kmeans_assign, check::kmeans_assign, {normal({n, 16}), normal({64, 16})}},
      {"nbody",
       nbody,
       check::nbody,
       {normal(bodies), normal(bodies), normal(bodies), positive(bodies)}},
  };
}

std::vector<Workload> view_workloads(double scale) {
  const int64_t side = shrink(8192, scale, 2);
  const int64_t edge = shrink(400, scale, 3);
  const int64_t words = shrink(4 * mega, scale);
  const int64_t bags = shrink(65536, scale);
  return {
      {"jacobi_2d", jacobi_2d, check::jacobi_2d, {2, normal({side, side})}, 16 * side * side, 2},
      {"laplace_3d",
       laplace_3d,
       check::laplace_3d,
       {normal({edge, edge, edge}, float64)},
       16 * edge * edge * edge},
      {"life", life, check::life, {below(2, {2 * side, 2 * side}, uint8)}, 8 * side * side},
      {"embedding_bag",
       embedding_bag,
       check::embedding_bag,
       {normal({words, 128}), below(words, {bags, 32})},
       4 * bags * (128 * 33 + 32)},
  };
}

std::vector<Workload> scan_workloads(double scale) {
  const int64_t n = shrink(128 * mega, scale);
  const int64_t rows = shrink(65536, scale);
  return {
      {"cumsum", running_sum, check::cumsum, {normal(n)}, 8 * n},
      {"cumsum_rows", running_sums_of_rows, check::cumsum, {normal({rows, 1000})}, 8000 * rows},
  };
}

std::vector<Workload> order_workloads(double scale) {
  const int64_t n = shrink(64 * mega, scale);
  const int64_t rows = shrink(65536, scale);
  return {
      {"sort", sort_last_axis, check::sort, {normal(n)}, 8 * n},
      {"sort_rows", sort_last_axis, check::sort, {normal({rows, 1000})}, 8000 * rows},
      {"median_rows", median_rows, check::median_rows, {normal({rows, 1000})}, 4004 * rows},
      {"monte_carlo_pi",
       monte_carlo_pi(std::max(mega / 4, shrink(1024 * mega, scale))),
       check::monte_carlo_pi,
       {}},
  };
}

std::vector<Workload> small_workloads() {
  const int64_t n = 65536;
  return {
      {"small_chain", small_chain, check::small_chain, {3, normal(1024)}},
      {"small_cg_step",
       small_cg_step,
       check::small_cg_step,
       {normal(n), normal(n), normal(n), positive(n)},
       0,
       3},
  };
}

}  // namespace

Arrays Workload::arguments(Arrays given) const {
  if (!saved) return given;
  const Arrays more = saved(given);
  eval(more);
  given.insert(given.end(), more.begin(), more.end());
  return given;
}

int64_t shrink(int64_t extent, double scale, int axes) {
  constexpr int64_t smallest = 4;
  const double shrunk = static_cast<double>(extent) * std::pow(scale, 1.0 / axes);
  return std::max<int64_t>(smallest, std::llround(shrunk));
}

std::vector<Workload> workloads(double scale) {
  std::vector<Workload> all;
  for (const auto& group :
       {elementwise_workloads(scale), reduction_workloads(scale), masked_workloads(scale),
        view_workloads(scale), product_workloads(scale), scan_workloads(scale),
        order_workloads(scale), small_workloads()}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

Workload find_workload(std::string_view name, double scale) {
  std::string names;
  for (const Workload& workload : workloads(scale)) {
    if (workload.name == name) return workload;
    names += " " + workload.name;
  }
  throw ValueError("no workload is named '" + std::string(name) + "'; there are:" + names);
}

Arrays evaluate(const Computation& run, const Arrays& inputs) {
  return run(inputs, [](Arrays results) {
    eval(results);
    return results;
  });
}

Plan plan(const Computation& run, const Arrays& inputs, const ExplainOptions& options) {
  std::optional<Plan> found;
  run(inputs, [&](Arrays results) {
    found = explain(results, options);
    return results;
  });
  return found.value();
}

void verify(const Workload& workload) {
  const Arrays untouched = workload.arguments(generate(workload.inputs));
  const Arrays inputs = workload.state == 0 ? untouched : generate(workload.inputs);
  workload.check(untouched, evaluate(workload.run, inputs));
}

}  // namespace ingot::bench
