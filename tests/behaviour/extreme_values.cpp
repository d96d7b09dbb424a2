// Answers that fit their dtype, although a step of the usual formula overflows, underflows or meets
// an infinity.
#include <ingot/ma.hpp>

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
  for (const Extremes& at : {Extremes{bfloat16, 0x1p127, 0x1p-133}, extremes.back()}) {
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
  expect_near(norm(array({1e4, 9e3}), 1000), {1e4}, 1e-15);
  expect_values(norm(array({1e308, infinity})), {infinity});
  expect_values(norm(array({1.5e308, 1.5e308})), {infinity});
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
