// The interpreter gives the bits that compiled kernels do.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <ingot/ingot.hpp>
#include <ingot/linalg.hpp>
#include <ingot/nn.hpp>
#include <limits>
#include <map>
#include <random>

#include "graph/operation_table.hpp"
#include "ops/elementwise/apply.hpp"
#include "runtime/cpu/cpu_backend.hpp"
#include "runtime/devices.hpp"
#include "runtime/os/environment.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

using graph::Op;
using runtime::Tier;
using Results = std::vector<std::pair<std::string, Array>>;

/// Plans and arrays know a back end by its address, so none is ever freed.
runtime::Backend& backend_of(Tier tier, bool has_small_thresholds) {
  static auto* const all = new std::map<std::pair<Tier, bool>, std::unique_ptr<runtime::Backend>>;
  std::unique_ptr<runtime::Backend>& backend = (*all)[{tier, has_small_thresholds}];
  if (!backend) {
    const Target usual = runtime::base_target();
    if (has_small_thresholds) {
      runtime::base_target().medium_points = 64;
      runtime::base_target().large_points = 1024;
    }
    backend = runtime::make_cpu_backend(tier);
    runtime::base_target() = usual;
  }
  return *backend;
}

/// Every NaN counts as one.
std::vector<uint64_t> canonical_bits(const Array& a) {
  if (a.dtype() < float16) return a.to_vector<uint64_t>();
  std::vector<uint64_t> bits;
  for (const std::complex<double> z : a.to_vector<std::complex<double>>()) {
    for (const double part : {z.real(), z.imag()})
      bits.push_back(std::isnan(part) ? 1 : std::bit_cast<uint64_t>(part));
  }
  return bits;
}

void expect_same_bits(const std::function<Results()>& compute, bool has_small_thresholds = false) {
  const DeviceScope scope(Device::cpu());
  const auto run = [&](Tier tier) {
    runtime::Backend& usual =
        runtime::exchange_backend(Device::cpu(), backend_of(tier, has_small_thresholds));
    std::map<std::string, std::vector<uint64_t>> bits;
    EXPECT_NO_THROW({
      const Results results = compute();
      std::vector<Array> arrays;
      for (const auto& result : results) arrays.push_back(result.second);
      eval(arrays);
      for (const auto& [name, result] : results) bits[name] = canonical_bits(result);
    });
    runtime::exchange_backend(Device::cpu(), usual);
    return bits;
  };
  const int64_t loaded = kernels_loaded();
  const auto interpreted = run(Tier::interpreted);
  EXPECT_EQ(kernels_loaded(), loaded);
  auto compiled = run(Tier::compiled);
  ASSERT_FALSE(interpreted.empty());
  for (const auto& [name, bits] : interpreted) EXPECT_TRUE(bits == compiled[name]) << name;
}

/// Of all magnitudes, with zeros, infinities and NaN among them.
Array varied(Dtype dtype, unsigned seed) {
  constexpr int size = 333;
  std::mt19937_64 random(seed);
  const std::array special{0.0,      -0.0,      1.0,          -1.0,   0.5,
                           infinity, -infinity, not_a_number, 1e-310, 1e-40};
  const auto real = [&] {
    if (random() % 8 == 0) return special[random() % special.size()];
    const double spread = random() % 4 == 0 ? 200 : 4;
    return std::normal_distribution()(random) *
           std::exp2(std::uniform_real_distribution(-spread, spread)(random));
  };
  std::vector<std::complex<double>> floats(size);
  std::vector<int64_t> integers(size);
  for (auto& z : floats) z = {real(), real()};
  for (int64_t& n : integers) n = static_cast<int64_t>(random()) >> random() % 64;
  return is_inexact(dtype) ? array(floats, dtype) : array(integers, dtype);
}

class TiersInEveryDtype : public testing::TestWithParam<Dtype> {};

TEST_P(TiersInEveryDtype, GivesTheSameBitsInEveryOperation) {
  const Dtype dtype = GetParam();
  expect_same_bits([&] {
    const Array a = varied(dtype, 1);
    const Array b = varied(dtype, 2);
    const Array c = varied(dtype, 3);
    const Array divisor = is_inexact(dtype) ? b : maximum(b, ones_like(b)).eval();
    Results results;
    for (size_t code = 0; code < graph::operation_table::rows.size(); ++code) {
      const auto op = static_cast<Op>(code);
      const graph::OpInfo& row = info(op);
      if (op == Op::user || op == Op::bitcast || op == Op::cast || !row.rule.computes_in(dtype))
        continue;
      const auto apply = [&](std::initializer_list<record::Operand> operands) {
        results.emplace_back(row.name,
                             ops::map(row.name, op, operands, row.rule.result_for(dtype)));
      };
      const Array& second = row.error == DataError::none ? b : divisor;
      if (op == Op::where) {
        apply({{c, bool_}, {a, dtype}, {b, dtype}});
      } else if (op == Op::ldexp) {
        apply({{a, dtype}, {varied(int8, 4), int64}});
      } else if (op == Op::scalar_pow) {
        apply({{a, dtype}, {3, dtype}});
      } else if (op == Op::copysign || op == Op::signbit) {
        // The sign of a NaN is no part of a result.
        const Array signs = where(isnan(b), -1, b).eval();
        op == Op::signbit ? apply({{signs, dtype}}) : apply({{a, dtype}, {signs, dtype}});
      } else if (row.arity == 1) {
        apply({{a, dtype}});
      } else {
        row.arity == 2 ? apply({{a, dtype}, {second, dtype}})
                       : apply({{a, dtype}, {b, dtype}, {c, dtype}});
      }
    }
    for (const Dtype other : all_dtypes)
      results.emplace_back("cast to " + to_string(other), a.astype(other));
    if (is_complex(dtype))
      results.insert(results.end(), {{"times real", real(b) * a}, {"over real", a / real(b)}});
    results.insert(results.end(), {{"cumsum", cumsum(a)}, {"cumprod", cumprod(a)}});
    return results;
  });
}

INSTANTIATE_TEST_SUITE_P(Tiers, TiersInEveryDtype, testing::ValuesIn(all_dtypes));

TEST(Tiers, GiveTheSameBitsInSmallMatrices) {
  expect_same_bits([] {
    random::Generator source(1);
    const Array a = source.normal({50, 7, 7}).eval();
    const Array z = (a + std::complex(0.0, 1.0) * flip(a)).astype(complex64).eval();
    return Results{{"solve", linalg::solve(a, a(0, 0))},
                   {"inv", linalg::inv(z)},
                   {"cholesky", linalg::cholesky(a + 20 * eye(7))}};
  });
}

TEST(Tiers, GiveTheSameBitsInDecoding) {
  expect_same_bits([] {
    const Array all = random::Generator(1).normal({3, 2, 600, 77}).eval();
    const auto decoded = [&](Dtype dtype) {
      const Array x = all.astype(dtype).eval();
      return nn::attention(x(0, _, slice(0, 3)), x(1), x(2), {.causal = true});
    };
    return Results{{"float32", decoded(float32)}, {"float16", decoded(float16)}};
  });
}

TEST(Tiers, GiveTheSameBitsInSamplers) {
  expect_same_bits([] {
    const Array sizes = logspace(-3, 18, 3000).eval();
    random::Generator source(1);
    return Results{{"gamma", source.gamma(sizes, 1, 3000)},
                   {"poisson", source.poisson(sizes, 3000)},
                   {"binomial", source.binomial(sizes.astype(int64), source.uniform(3000), 3000)}};
  });
}

TEST(Tiers, GiveTheSameBitsWhereCompiledCodeUnrollsOrOverlapsStrips) {
  expect_same_bits(
      [] {
        const auto wave = [](const Shape& shape) {
          return sin(arange(element_count(shape)).astype(float32)).reshape(shape).eval();
        };
        const Array points = wave({70'001, 3});
        const Array batch = wave({2, 30'011, 5});
        const Array windows = sliding_window_view(wave({700}), {150});
        const Array rows = wave({55, 100});
        const Array long_rows = wave({20, 5000});
        return Results{{"column sums", sum(points, 0)},
                       {"column variances", var(batch, 1)},
                       {"point variances", var(points, 0)},
                       {"image variances", var(wave({100, 150, 3}) * wave({3}), 0)},
                       {"column softmax", nn::softmax(wave({900, 3}), 0)},
                       {"rotation", matmul(points, wave({3, 3}))},
                       {"window means", mean(windows, 1)},
                       {"window variances", var(windows, 1)},
                       {"distances", sum(square(rows(_, newaxis) - rows), 2)},
                       {"long distances", sum(square(long_rows(_, newaxis) - long_rows), 2)}};
      },
      /*has_small_thresholds=*/true);
}

TEST(Tiers, GiveTheSameBitsInComplexExponentialsThatFewLanesNeed) {
  expect_same_bits(
      [] {
        const Array z = tile(varied(complex64, 4), {7}).eval();
        const Array is_needed = (arange(z.size()) % 9 == 0).eval();
        return Results{{"few", where(is_needed, exp(exp(exp(exp(exp(z))))), z)}};
      },
      /*has_small_thresholds=*/true);
}

class RandomReductions : public testing::TestWithParam<int> {};

TEST_P(RandomReductions, GiveTheSameBits) {
  const bool has_small_thresholds = GetParam() % 3 != 0;
  expect_same_bits(
      [&] {
        std::mt19937_64 random(GetParam());
        const auto pick = [&](const auto& choices) {
          return std::data(choices)[random() % std::size(choices)];
        };
        Shape shape;
        for (int64_t room = pick(std::array{300, 30'000, 400'000}); room > 1 && shape.size() < 4;) {
          const int64_t most =
              std::min<int64_t>(room, pick(std::array{4, 32, 100, 700, 5000, 400'000}));
          shape.push_back(most / 2 + 1 + static_cast<int64_t>(random() % (most / 2)));
          room /= shape[-1];
        }
        std::vector<std::complex<double>> values(element_count(shape));
        for (auto& z : values)
          z = std::polar(std::lognormal_distribution(0.0, 0.1)(random),
                         std::normal_distribution()(random));
        const Dtype dtype =
            pick(std::array{float32, float32, float64, float64, float16, complex64, int8});
        Array a = array(values, dtype).reshape(shape);
        if (dtype == int8) a = (50 * real(array(values))).astype(int8).reshape(shape).eval();
        const auto any_axis = [&] { return static_cast<int>(random() % shape.size()); };
        if (random() % 3 == 0) a = moveaxis(a, any_axis(), 0);
        if (random() % 4 == 0) a = roll(a, 3, any_axis());
        // A broadcast keeps a short last axis apart from the one before.
        if (random() % 3 == 0)
          a = a(ellipsis, newaxis) * arange(pick(std::array{2, 3, 4, 5})).astype(dtype).eval();
        std::vector<int> axes{any_axis()};
        for (int axis = 0; axis < a.ndim(); ++axis) {
          if (axis != axes.front() && random() % 3 == 0) axes.push_back(axis);
        }

        using Reduce = Array (*)(const Array&, const Axes&, ReduceOptions);
        const std::vector<std::pair<std::string, Reduce>> reducers{
            {"sum", sum}, {"kahan_sum", kahan_sum}, {"prod", prod}, {"var", var},
            {"rms", rms}, {"nanstd", nanstd},       {"mean", mean}, {"logsumexp", logsumexp}};
        std::optional<FastMath> fast;
        if (random() % 4 == 0) fast.emplace();
        Results results{{"products", sum(a * a + a, axes)}, {"sums", sum(a * a, axes)}};
        for (int count = 0; count < 2; ++count) {
          const auto [name, reduce] = pick(reducers);
          if (name != "logsumexp" || !is_complex(dtype))
            results.emplace_back(name + std::to_string(count), reduce(a, axes, {}));
        }
        const int axis = any_axis();
        switch (is_floating(dtype) ? random() % 5 : 0) {
          case 0:
            results.emplace_back("scan", random() % 2 == 0 ? cumsum(a, axis) : cumprod(a, axis));
            break;
          case 1: results.emplace_back("softmax", nn::softmax(a, axis)); break;
          case 2: results.emplace_back("layer_norm", nn::layer_norm(a)); break;
          case 3: results.emplace_back("argmax", argmax(sin(a), axis)); break;
          default: results.emplace_back("nested", sum(exp(mean(a, axis))));
        }
        return results;
      },
      has_small_thresholds);
}

int setting(const char* name, int otherwise) {
  return runtime::environment_integer(name, 0, 1 << 30).value_or(otherwise);
}

INSTANTIATE_TEST_SUITE_P(Tiers, RandomReductions,
                         testing::Range(setting("INGOT_TEST_FIRST_SEED", 0),
                                        setting("INGOT_TEST_FIRST_SEED", 0) +
                                            setting("INGOT_TEST_PROGRAMS", 30)));

}  // namespace
}  // namespace ingot::test
