// Answers that fit their dtype, although a step of the usual formula overflows, underflows, cancels
// or meets an infinity.
#include <ingot/ma.hpp>
#include <ingot/nn.hpp>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

/// Powers of two: the greatest of a dtype, and one far among its subnormals.
struct Extremes {
  Array of(const std::vector<double>& numbers, double unit) const {
    std::vector<double> scaled;
    for (const double number : numbers) scaled.push_back(number * unit);
    return array(scaled, dtype);
  }

  Dtype dtype;
  double top;
  double bottom;
};

constexpr std::array extremes{Extremes{float32, 0x1p127, 0x1p-145},
                              Extremes{float64, 0x1p1023, 0x1p-1070}};

/// `a`, in multiples of `unit`.
void expect_multiples(const Array& a, double unit, const std::vector<double>& expected,
                      Caller caller = Caller()) {
  std::vector<double> multiples = a.to_vector<double>();
  for (double& multiple : multiples) multiple /= unit;
  expect_near(array(multiples), expected, a.dtype() == float64 ? 1e-14 : 1e-6, caller);
}

TEST(ExtremeValues, QuantilesGiveInfinitiesOnlyTheirWeight) {
  const Array q = array({0.0, 0.25, 0.75, 1.0});
  const Array rows = array({{1.0, infinity}, {-infinity, 1.0}, {infinity, infinity}});
  Batch batch;
  batch.add(quantile(array({1.0, infinity}), 0.0), {}, {1});
  batch.add(quantile(rows, q, 1).T(), {3, 4},
            {1, infinity, infinity, infinity, -infinity, -infinity, -infinity, 1, infinity,
             infinity, infinity, infinity});
  batch.add(quantile(array({-infinity, infinity}), q), {4},
            {-infinity, not_a_number, not_a_number, infinity});
  // 7 / 100 * 100 is above 7, and 29 / 100 * 100 below 29.
  const Array ranks = counting({101}, float64);
  batch.add(percentile(where(ranks > 7, infinity, ranks), 7), {}, {7});
  batch.add(percentile(where(ranks < 29, -infinity, ranks), 29), {}, {29});
  batch.add(quantile(array({1.0, infinity}, float16), 1e-9), {}, {infinity});
  batch.add(quantile(array({-60000.0, 60000.0}, float16), 0.75), {}, {30000});
  batch.check();
}

TEST(ExtremeValues, QuantilesAndMediansSpanTheWholeRange) {
  for (const Extremes& at : extremes) {
    const Array same_sign = at.of({1.5, 1}, at.top);
    const Array with_nan = at.of({1.5, not_a_number, 1}, at.top);
    const std::vector<Array> results{
        quantile(at.of({-1.5, 1.5}, at.top), 0.25), median(same_sign), nanmedian(with_nan),
        ma::median(ma::masked_array(with_nan, isnan(with_nan))).data()};
    expect_multiples(stack(results), at.top, {-0.75, 1.25, 1.25, 1.25});
  }
  expect_values(median(array({5e-324, 5e-324})), {5e-324});
}

TEST(ExtremeValues, InterpolationNeedsNoSlope) {
  const auto at = [](double x, double x0, double x1, double y0, double y1) {
    return interp(array({x}), array({x0, x1}), array({y0, y1}));
  };
  expect_values(at(0.25, 0, 1, -0x1p1023, 0x1p1023), {-0x1p1022});
  expect_values(at(0x1p1022, -0x1p1023, 0x1p1023, 0, 4), {3});
  expect_values(at(0x1p-602, 0, 0x1p-600, 0, 0x1p600), {0x1p598});
  expect_values(at(0x1p598, 0, 0x1p600, 0, 0x1p-600), {0x1p-602});
  expect_values(at(0, -0x1p1023, 0x1p1023, 1, infinity), {infinity});
}

TEST(ExtremeValues, RangesAndBinsSpanTheWholeRange) {
  constexpr double top = 0x1p1023;
  const auto [counts, edges] = histogram(array({-top, -1.0, 0.0, 0.6 * top, top}), 4, -top, top);
  Batch batch;
  batch.add(linspace(-top, top, 5), {5}, {-top, -top / 2, 0, top / 2, top});
  batch.add(linspace(-top, top, 1), {1}, {-top});
  batch.add(linspace(0, infinity, 3), {3}, {0, infinity, infinity});
  batch.add(arange(-1.5 * top, 1.5 * top, top), {3}, {-1.5 * top, -top / 2, top / 2});
  batch.add(edges, {5}, {-top, -top / 2, 0, top / 2, top});
  batch.add(counts, {4}, {1, 1, 1, 2});
  batch.check();
}

TEST(ExtremeValues, RangesAndBinsTakeSubnormalSteps) {
  constexpr double least = 5e-324;
  expect_values(linspace(0, 250 * least, 101)(slice(80, 81)), {200 * least});
  const Array counts = histogram(array({200 * least}), 100, 0, 250 * least).first;
  expect_values(argmax(counts), {80});
}

TEST(ExtremeValues, MeansNeedNoFiniteSum) {
  for (const Extremes& at : {Extremes{bfloat16, 0x1p127, 0x1p-133}, extremes[0], extremes[1]}) {
    const Array x = at.of({1.5, 1.5, 1.5, 0.5}, at.top);
    const Array with_nan = at.of({1.5, not_a_number, 1}, at.top);
    const std::vector<Array> results{mean(x), nanmean(with_nan),
                                     ma::mean(ma::masked_array(with_nan, isnan(with_nan))).data(),
                                     imag(mean(make_complex(x * 0, x)))};
    expect_multiples(stack(results), at.top, {1.25, 1.25, 1.25, 1.25});
    expect_multiples(mean(at.of({1, 2, 3, 6}, at.bottom)), at.bottom, {3});
    expect_values(mean(at.of({1, 2, 3, infinity}, 1)), {infinity});
  }
}

TEST(ExtremeValues, CompensatedSumsNeedNoFinitePartialSum) {
  for (const Extremes& at : extremes) {
    expect_multiples(kahan_sum(at.of({1.5, 1.5, -1.5, -1}, at.top)), at.top, {0.5});
  }
}

TEST(ExtremeValues, WeightsMayHaveAnyScale) {
  for (const Extremes& at : extremes) {
    for (const double unit : {at.bottom, 1.0, at.top}) {
      for (const double weight : {at.bottom, 1.0, at.top}) {
        SCOPED_TRACE(testing::Message() << at.dtype << ", " << unit << " by " << weight);
        const Array values = at.of({1.75, 1.25, 0}, unit);
        const Array weights = at.of({1.5, 1.5, 0}, weight);
        expect_multiples(average(values, weights), unit, {1.5});
        expect_multiples(ma::average(ma::masked_array(values, values == 0), weights).data(), unit,
                         {1.5});
      }
    }
    expect_values(average(at.of({1, 2, infinity}, 1), at.of({1, 1, 1}, at.bottom)), {infinity});
  }
}

TEST(ExtremeValues, RootsOfSquaresMayHaveAnyScale) {
  for (const Extremes& at : extremes) {
    for (const double unit : {at.bottom, std::sqrt(at.bottom) / 4, 1.0, at.top / 4}) {
      SCOPED_TRACE(testing::Message() << at.dtype << ", " << unit);
      const Array sides = at.of({3, -4}, unit);
      const Array x = at.of({1, -7}, unit);
      const Array with_nan = at.of({1, not_a_number, -7}, unit);
      const ma::MaskedArray m = ma::masked_array(with_nan, isnan(with_nan));
      const std::vector<Array> results{norm(sides),
                                       norm(make_complex(sides(slice(0, 1)), sides(slice(1, 2)))),
                                       norm(at.of({3, 4, -5}, unit), 3),
                                       norm(at.of({3, 6}, unit), -1),
                                       rms(x),
                                       nanrms(with_nan),
                                       ma::rms(m).data(),
                                       stddev(x),
                                       nanstd(with_nan),
                                       ma::stddev(m).data()};
      expect_multiples(stack(results), unit, {5, 5, 6, 2, 5, 5, 5, 4, 4, 4});
    }
  }
  expect_values(norm(zeros(0, complex128)), {0});
  expect_near(norm(array({1e4, 9e3}), 1000), {1e4}, 1e-15);
  expect_values(norm(array({1e308, infinity})), {infinity});
  expect_values(norm(array({1.5e308, 1.5e308})), {infinity});
}

TEST(ExtremeValues, VariancesNeedNoFiniteSumOfSquares) {
  for (const auto& [dtype, unit] : {std::pair(float32, 0x1p63), std::pair(float64, 0x1p511)}) {
    const Extremes at{dtype};
    const Array with_nan = at.of({3, -3, 0, not_a_number, 0, 0, 0}, unit);
    const Array x = at.of({3, -3, 0, 0, 0, 0}, unit);
    const std::vector<Array> results{var(x), nanvar(with_nan),
                                     ma::var(ma::masked_invalid(with_nan)).data(),
                                     var(make_complex(x * 0 + unit * unit, x))};
    expect_multiples(stack(results), unit * unit, {3, 3, 3, 3});
    expect_values(var(at.of({infinity}, 1)), {not_a_number});
  }
}

TEST(ExtremeValues, LongRowsAndColumnsMayChangeScale) {
  for (const Extremes& at : extremes) {
    // The elements of a row rise by more than a square's range.
    const Array place = counting({1100}, int32);
    const Array row = where(place < 1000, at.bottom, (place % 2 * 2 - 1) * (at.top / 16));
    const Array x = broadcast_to(row.astype(at.dtype), {20, 1100}).copy().eval();
    const Array columns = x.T().copy().eval();
    const std::vector<Array> results{norm(x, _, 1)(19), norm(columns, _, 0)(19), stddev(x),
                                     stddev(x, 1)(19), stddev(columns, 0)(19)};
    const double deviation = std::sqrt(1.0 / 11);
    expect_multiples(stack(results), at.top / 16, {10, 10, deviation, deviation, deviation});
  }
}

TEST(ExtremeValues, VariancesKeepASpreadThatIsSmallBesideTheMean) {
  for (const Dtype dtype : {float32, float64}) {
    // Neighbouring floats, whose means the dtype cannot hold.
    const double last_place = dtype == float32 ? 0x1p-18 : 0x1p-47;
    const Array steps = floor_divide(counting({10'000}, int32), 40);
    const Array x = (52.5 + steps * last_place).astype(dtype).eval();
    const Array columns = stack({x, -x}, 1).eval();
    const Array with_nan = concatenate({full(1, not_a_number, dtype), x}).eval();
    const std::vector<Array> results{var(x),
                                     nanvar(with_nan),
                                     var(columns, 0)(1),
                                     ma::var(ma::masked_invalid(with_nan)).data(),
                                     square(stddev(x)),
                                     square(nn::batch_statistics(columns).deviation(0))};
    expect_multiples(stack(results), last_place * last_place * (250 * 250 - 1) / 12,
                     {1, 1, 1, 1, 1, 1});
  }
}

TEST(ExtremeValues, VariancesKeepATrendThatIsSmallBesideASpike) {
  const Array x = (arange(1'000'000, float64) * 1e-6).astype(float32).eval();
  x(0) = 300;
  const auto exact = var(x.astype(float64)).item<double>();
  expect_near(stack({var(x), var(flip(x)), var(stack({x, x}, 1).eval(), 0)(1)}) / exact, {1, 1, 1},
              2e-6);
}

TEST(ExtremeValues, PooledMeansNeedNoFiniteSum) {
  for (const Extremes& at : extremes) {
    for (const double unit : {at.bottom, at.top}) {
      expect_multiples(nn::avg_pool(at.of({1.5, 1}, unit).reshape({1, 1, 2}), 2), unit, {1.25});
    }
  }
}

TEST(ExtremeValues, AValueWithNoWeightDoesNotCount) {
  expect_multiples(average(array({1e-200, 1e300}), array({1e-200, 0.0})), 1e-200, {1});
  expect_multiples(average(array({1e-30F, 1e30F}), array({1e-30F, 0.0F})), 1e-30, {1});
}

TEST(ExtremeValues, LogsumexpKeepsTermsFarBelowTheGreatest) {
  for (const Dtype dtype : {float32, float64}) {
    for (const int64_t others : {1, 100'000}) {
      const Array x =
          where(counting({others + 1}, int32) == others / 2, 0, -40).astype(dtype).eval();
      expect_multiples(logsumexp(x), std::log1p(static_cast<double>(others) * std::exp(-40.0)),
                       {1});
    }
    expect_multiples(logsumexp(zeros(100'000, dtype).eval()), std::log(1e5), {1});
  }
}

TEST(ExtremeValues, GatesReachIntoTheSubnormals) {
  for (const auto& [dtype, x] : {std::pair(float32, -89.0), std::pair(float64, -710.0)}) {
    const Array input = full(1, x, dtype);
    const Array one = ones(1, dtype);
    const std::vector<Array> results{nn::sigmoid(input), nn::softplus_backward(one, input),
                                     nn::silu(input) / x, nn::silu_backward(one, input) / (1 + x)};
    expect_near(concatenate(results).astype(float64) / std::exp(x / 2) / std::exp(x / 2),
                {1, 1, 1, 1}, dtype == float32 ? 1e-6 : 1e-14);
  }
  // Here the gate is too small for float32, but not its product with x.
  expect_values(nn::silu(array({-105.0F})), {static_cast<float>(-105 * std::exp(-105.0))});
  expect_near(
      nn::gelu(array({-10.125F}), {.approximate = true}).astype(float64) / -6.64892419023612e-39,
      {1}, 1e-4);
}

TEST(ExtremeValues, WideIntegersCancelExactly) {
  constexpr int64_t time = 1'700'000'000'123'456'789;
  constexpr int64_t edge = int64_t{1} << 53;
  constexpr int64_t top = std::numeric_limits<int64_t>::max();
  const Array times = array({time, time + 3, time + 6});
  const Array pair = array({edge + 1, -edge});
  const auto after_masked = [](const Array& a) {
    const Array data = concatenate({array({int64_t{7}}), a});
    return ma::masked_array(data, data == 7);
  };
  Batch batch;
  batch.add(var(times), {}, {6}, 1e-15);
  batch.add(stddev(times.astype(uint64), _, {.ddof = 1}), {}, {3}, 1e-15);
  batch.add(var(stack({times, times - time}), 1), {2}, {6, 6}, 1e-15);
  batch.add(var(array({top, -top})), {}, {0x1p126});
  batch.add(cov(times), {}, {9});
  batch.add(ma::var(after_masked(times)).data(), {}, {6}, 1e-15);
  batch.add(mean(array({top, top, top})), {}, {0x1p63});
  for (const Array& half :
       {mean(pair), median(pair), quantile(pair, 0.5), ma::mean(after_masked(pair)).data(),
        ma::median(after_masked(pair)).data()}) {
    batch.add(half, {}, {0.5});
  }
  batch.add(isclose(times, times(0), 0, 3), {3}, {1, 1, 0});
  batch.add(isclose(times.astype(uint64), time, 0, 0), {3}, {1, 0, 0});
  batch.add(isclose(array({edge}), array({edge + 1}), 0, 0), {1}, {0});
  batch.add(isclose(array({top}), array({-top - 1})), {1}, {0});
  batch.check();
}

TEST(ExtremeValues, RangesKeepAStepThatTheirDtypeWouldRound) {
  expect_values(arange(100'000, 200'000, 0.01, float32)(-1), {199'999.99F});
  expect_values(arange(300, 310, bfloat16), {300, 300, 302, 304, 304, 304, 306, 308, 308, 308});
  expect_values(arange(0x1p50, 0x1p50 + 1000, 0.3)(3000), {0x1p50 + 900});
}

TEST(ExtremeValues, ProductsNeedNoFinitePartialProduct) {
  for (const Extremes& at : extremes) {
    const double big = at.top / 8;
    const Array x = at.of({big, big, 3, 1 / big, 1 / big, 1 / big, 1 / big, big, big}, 1);
    Batch batch;
    batch.add(cumprod(x), {9}, {big, infinity, infinity, 3 * big, 3, 3 / big, 0, 3 / big, 3});
    batch.add(prod(x), {}, {3});
    batch.add(prod(at.of({big, big, 0}, 1)), {}, {0});
    batch.add(prod(at.of({at.bottom, at.bottom, -infinity}, 1)), {}, {-infinity});
    batch.add(prod(at.of({0, 1, infinity}, 1)), {}, {not_a_number});
    batch.add(imag(prod(make_complex(x * 0, x))), {}, {3});
    batch.check();
  }
}

TEST(ExtremeValues, NoGroupOfALongProductOverflows) {
  const std::vector<std::pair<Dtype, Shape>> cases{{float32, {140'000, 1}},
                                                   {complex128, {3000, 3}}};
  for (const auto& [dtype, shape] : cases) {
    SCOPED_TRACE(to_string(dtype) + to_string(shape));
    const Array place = counting(shape, int32);
    const Array after_zero = where(place < shape[1], 0, 1e30).astype(dtype).eval();
    expect_values(count_nonzero(cumprod(after_zero, 0)), {0});
    expect_values(count_nonzero(prod(after_zero, 0)), {0});
    // Down by far more than any float's range, and up again.
    const Array valley = where(2 * place < place.size(), 0x1p-100, 0x1p100).astype(dtype).eval();
    const std::vector<double> ones(shape[1], 1);
    expect_values(real(cumprod(valley, 0)(-1)), ones);
    expect_values(real(prod(valley, 0)), ones);
  }
}

TEST(ExtremeValues, ElementwiseCompositionsKeepTheirAnswers) {
  const Array far = array({std::complex<double>(1.5e308, 1.5e308)});
  Batch batch;
  batch.add(isclose(far * 0, far), {1}, {0});
  batch.add(isclose(far * 0, std::complex<double>(1.5e308, 1.5e308)), {1}, {0});
  batch.add(isclose(far * 0.9999999, std::complex<double>(1.5e308, 1.5e308)), {1}, {1});
  batch.add(isclose(array({-1.5e308}), array({1.5e308}), 1.5), {1}, {0});
  batch.add(sinc(array({1.0, -7.0, 1e308})), {3}, {0, 0, 0});
  batch.add(sinc(array({30000.0}, float16)), {1}, {0});
  batch.add(sinc(array({3 + 0x1p-50})) * 0x1p50, {1}, {-1.0 / 3}, 1e-15);
  batch.add(polyval(array({-1.0, 2.0}), array({infinity})), {1}, {-infinity});
  batch.check();
}

}  // namespace
}  // namespace ingot::test
