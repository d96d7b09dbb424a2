// Large 16-bit products whose lines are not whole vectors, which a GPU pads with zeros.
#include <ingot/nn.hpp>

#include "runtime/devices.hpp"
#include "support/plain_product.hpp"

namespace ingot::test::products {
namespace {

/// Products of the sizes here count as large only under the lowest thresholds.
bool pads_products() {
  const Target& target = runtime::backend(default_device()).target();
  return target.is_gpu() && target.large_points < Target().large_points;
}

void expect_padded(const Array& actual, const Array& expected, const std::string& extents,
                   Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, extents);
  EXPECT_THAT(explain({actual}).text(), testing::HasSubstr(extents));
  EXPECT_TRUE(array_equal(actual, expected));
}

TEST(PaddedProducts, OnlyAxesThatMemoryRunsAlongArePadded) {
  if (!pads_products()) GTEST_SKIP() << "nothing is padded";
  const Array a = small({257, 259}, float16);
  const Array b = small({259, 273}, float16, 2);
  const Array expected = matmul(a.astype(float32), b.astype(float32)).eval();
  expect_padded(matmul(a, b), expected, "257 by 264 times 264 by 280");
  expect_padded(matmul(a.T().copy().eval().T(), b), expected, "264 by 259 times 259 by 280");
}

TEST(PaddedProducts, ALinearLayerPadsItsBiasAndOneCopyOfItsGradient) {
  if (!pads_products()) GTEST_SKIP() << "nothing is padded";
  const Array x = small({2, 128, 256}, float16);
  const Array weight = small({257, 256}, float16, 2);
  const Array bias = small({257}, float16, 3);
  const Array incoming = small({2, 128, 257}, float16, 4);
  const Array wide = x.astype(float32).eval();
  expect_padded(nn::linear(x, weight, bias), nn::linear(wide, weight, bias).eval(), "256 by 264");

  const nn::LinearGradients of = nn::linear_backward(incoming, x, weight);
  const nn::LinearGradients expected = nn::linear_backward(incoming, wide, weight);
  // The gradient, the weight and the weight's gradient, each in float16.
  EXPECT_LE(explain({of.input, of.weight}).temporary_bytes(), 3 * 256 * 264 * 2);
  expect_padded(of.input, expected.input, "256 by 264 times 264 by 256");
  expect_padded(of.weight, expected.weight, "264 by 256 times 256 by 256");
}

}  // namespace
}  // namespace ingot::test::products
