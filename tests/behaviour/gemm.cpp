// Products that scale and add in the same call: gemm, and the epilogues that FastMath allows.
#include "support/plain_product.hpp"

namespace ingot::test::products {
namespace {

// ---- gemm

void expect_gemm(const Array& a, const Array& b, const Array& c, Complex alpha, Complex beta,
                 Caller caller = Caller()) {
  const Numbers expected = looped(a, b, alpha, beta, c.to_vector<Complex>());
  gemm(a, b, c, alpha, beta);
  expect_numbers(c, expected, 0, caller);
}

TEST(Gemm, AccumulatesInPlaceInOneCall) {
  for (const Dtype dtype : {float32, float64, complex64, complex128}) {
    const Array a = small({2, 9, 10}, dtype);
    const Array b = small({2, 10, 11}, dtype, 2);
    const Array c = small({2, 9, 11}, dtype, 3);
    const bool is_real = dtype == float32 || dtype == float64;
    for (const double step : {2, 3}) {
      const Complex alpha(step, is_real ? 0 : 1);
      const Complex beta(-step, is_real ? 0 : 2);
      const Numbers expected = looped(a, b, alpha, beta, c.to_vector<Complex>());
      gemm(a, b, c, alpha, beta);
      expect_launches(c, 0, 1);
      expect_numbers(c, expected);
    }
  }
}

TEST(Gemm, LeavesAnEarlierReaderItsValue) {
  const Array a = small({10, 10});
  const Array c = small({10, 10}, float32, 2);
  const Numbers before = c.to_vector<Complex>();
  const Array earlier = c.copy();
  expect_gemm(a, a, c, 1, 1);
  expect_numbers(earlier, before);
}

TEST(Gemm, IsRightWhenTheResultOverlapsAnOperand) {
  const Array a = small({10, 10});
  expect_gemm(a, a.T(), a, 2, 3);
  const Array b = small({15, 10});
  expect_gemm(b(slice(0, 10)), b(slice(5, _)), b(slice(2, 12)).T(), 2, 3);
}

TEST(Gemm, TakesHalvesAndIntegers) {
  const Array halves = small({10, 10}, float16);
  expect_gemm(halves, halves, small({10, 10}, float16, 2), 0.5, 2);
  expect_gemm(halves, halves, small({10, 10}), 0.5, 2);
  expect_gemm(small({2, 3}, int32), small({3, 2}, int32), small({2, 2}, int32), -2, 3);
}

TEST(Gemm, DoesNotReadATermWhoseFactorIsZero) {
  const Array a = small({10, 10});
  const auto nans = [] { return array(std::vector(100, not_a_number), float32).reshape({10, 10}); };
  const Array c = nans();
  gemm(a, a, c, 2);
  expect_numbers(c, looped(a, a, 2));
  gemm(nans(), a, c, 0, 3);
  expect_numbers(c, looped(a, a, 6));
}

TEST(Gemm, WritesToSharedMemory) {
  const Array a = small({10, 10});
  const Array c = small({10, 10}, float32, 2);
  const float* address = c.data<float>();
  expect_gemm(a, c, c, 2, 3);
  expect_gemm(a, a, c, 1, 0);
  EXPECT_EQ(c.data<float>(), address);
}

TEST(Gemm, FollowsItsOperandsAcrossStreams) {
  const Array a = small({10, 10});
  const Array c = small({10, 10}, float32, 2);
  const Numbers expected = looped(a, a, 3, 1, c.to_vector<Complex>());
  for (int step = 0; step < 3; ++step) {
    const Stream stream;
    const StreamScope scope(stream);
    gemm(a, a, c, 1, 1);
    c.eval();
  }
  expect_numbers(c, expected);
}

TEST(ProductErrors, GemmRefusesATargetThatCannotHoldItsResult) {
  const Array a = empty({2, 2});
  expect_error<TypeError>(
      [&] {
        gemm(a, a, empty({2, 2}, int32));
      },
      "gemm: float64 and float64 give values that int32 cannot hold");
  expect_error<TypeError>(
      [&] { gemm(a, a, a, Complex(0, 1)); },
      "gemm: float64 and float64, with these factors, give values that float64 cannot hold");
  expect_error<ValueError>([&] { gemm(a, a, broadcast_to(a, a.shape())); },
                           "gemm: the array of shape (2, 2) is a read-only view");
}

// ---- Epilogues

TEST(Epilogues, JoinABiasAndAReluUnderFastMath) {
  for (const Dtype dtype : {float32, float16}) {
    // The slices have only the alignment of an element.
    const Array x = small({13, 9}, dtype)(slice(1, _)).T();
    const Array w = small({12, 10}, dtype, 2);
    const Array bias = small({11}, dtype, 3)(slice(1, _));
    const Numbers plain = looped(x, w);
    const Numbers biases = bias.to_vector<Complex>();
    for (const double floor : {0, 1}) {
      const FastMath fast;
      const Array product = matmul(x, w);
      const Array result = maximum(product + bias, floor);
      expect_launches(result, floor == 0 && !x.device().is_cpu() ? 0 : 1, 1);
      Numbers expected = plain;
      for (std::size_t at = 0; at < plain.size(); ++at) {
        expected[at] = std::max((plain[at] + biases[at % 10]).real(), floor);
      }
      expect_numbers(result, expected);
      expect_numbers(product, plain);
    }
  }
}

TEST(Epilogues, AddHalvesInPlaceUnderFastMath) {
  const Array a = small({10, 10}, float16);
  Array c = small({10, 10}, float16, 2);
  const Numbers expected = looped(a, a, 2, 1, c.to_vector<Complex>());
  const FastMath fast;
  c += matmul(a, a) * 2;
  expect_launches(c, 0, 1);
  expect_numbers(c, expected);
}

}  // namespace
}  // namespace ingot::test::products
