// Every function of several arrays refuses them if they are on different devices, and names both.
#include <fmt/format.h>

#include <ingot/fmt.hpp>
#include <ingot/ma.hpp>
#include <ingot/nn.hpp>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

using Mixed = const std::vector<Array>&;

/// A call that is right while its operands are on one device.
struct CallOfSeveral {
  std::string operation;
  std::vector<Array> operands;
  std::function<void(Mixed)> call;
};

class MixedDevices : public testing::Test {
 protected:
  void SetUp() override {
    if (default_device().is_cpu()) GTEST_SKIP() << "There is only one device.";
  }

  /// Each operand in turn is the only one on the CPU, and then the only one on the GPU.
  static void for_each_placement(Mixed operands, const std::function<void(Mixed)>& visit) {
    for (const bool stray_is_on_cpu : {true, false}) {
      for (size_t stray = 0; stray < operands.size(); ++stray) {
        SCOPED_TRACE(fmt::format("operand {} alone, on_cpu={}", stray, stray_is_on_cpu));
        std::vector<Array> placed;
        for (const Array& a : operands) {
          const bool is_on_cpu = (placed.size() == stray) == stray_is_on_cpu;
          placed.push_back(a.to(is_on_cpu ? Device::cpu() : default_device()));
        }
        visit(placed);
      }
    }
  }

  static void sweep(const std::vector<CallOfSeveral>& calls) {
    for (const CallOfSeveral& entry : calls) {
      SCOPED_TRACE(entry.operation);
      for_each_placement(entry.operands, [&](Mixed placed) {
        expect_error_with<DeviceError>(
            [&] { entry.call(placed); },
            {entry.operation + ": the arrays are on different devices, ", "cpu", "cuda:0"});
      });
      // Shortcuts for these shapes must not skip the check. Another error may come first.
      for (const Shape& shape : {Shape(), Shape{0}, Shape{1}, Shape{0, 0}, Shape{1, 1}}) {
        SCOPED_TRACE(fmt::format("shape {}", shape));
        std::vector<Array> small;
        for (const Array& a : entry.operands) small.push_back(zeros(shape, a.dtype()));
        for_each_placement(small, [&](Mixed placed) { EXPECT_THROW(entry.call(placed), Error); });
      }
    }
  }

  static Array stored(const Shape& shape, Dtype dtype) {
    const DeviceScope scope(Device::cpu());
    return counting(shape, dtype);
  }

  const Array reals = stored({3}, float32);
  const Array matrix = stored({3, 3}, float32);
  const Array integers = stored({3}, int64);
  const Array flags = stored({3}, bool_);
  const Array real = stored({}, float32);
  const Array integer = stored({}, int64);
};

TEST_F(MixedDevices, InElementwiseFunctions) {
  using Binary = Array (*)(const Array&, const Array&);
  const std::vector<std::pair<std::string, Binary>> functions{
      {"add", [](auto& a, auto& b) { return a + b; }},
      {"subtract", [](auto& a, auto& b) { return a - b; }},
      {"multiply", [](auto& a, auto& b) { return a * b; }},
      {"divide", [](auto& a, auto& b) { return a / b; }},
      {"remainder", [](auto& a, auto& b) { return a % b; }},
      {"bitwise_and", [](auto& a, auto& b) { return a & b; }},
      {"bitwise_or", [](auto& a, auto& b) { return a | b; }},
      {"bitwise_xor", [](auto& a, auto& b) { return a ^ b; }},
      {"left_shift", [](auto& a, auto& b) { return a << b; }},
      {"right_shift", [](auto& a, auto& b) { return a >> b; }},
      {"equal", [](auto& a, auto& b) { return a == b; }},
      {"not_equal", [](auto& a, auto& b) { return a != b; }},
      {"less", [](auto& a, auto& b) { return a < b; }},
      {"less_equal", [](auto& a, auto& b) { return a <= b; }},
      {"greater", [](auto& a, auto& b) { return a > b; }},
      {"greater_equal", [](auto& a, auto& b) { return a >= b; }},
      {"divmod", [](auto& a, auto& b) { return divmod(a, b).first; }},
      {"isclose", [](auto& a, auto& b) { return isclose(a, b); }},
      {"allclose", [](auto& a, auto& b) { return Array(allclose(a, b)); }},
      {"array_equal", [](auto& a, auto& b) { return Array(array_equal(a, b)); }},
      {"pow", pow},
      {"floor_divide", floor_divide},
      {"remainder", remainder},
      {"fmod", fmod},
      {"polyval", polyval},
      {"hypot", hypot},
      {"logaddexp", logaddexp},
      {"atan2", atan2},
      {"ldexp", ldexp},
      {"copysign", copysign},
      {"make_complex", make_complex},
      {"maximum", maximum},
      {"minimum", minimum},
      {"fmax", fmax},
      {"fmin", fmin},
      {"logical_and", logical_and},
      {"logical_or", logical_or},
      {"logical_xor", logical_xor}};
  for (const auto& [name, function] : functions) {
    sweep({{name, {integers, integers}, [call = function](Mixed x) { call(x[0], x[1]); }}});
  }
  const ElementwiseKernel kernel("blend", {"a", "b", "c"}, "a * b + c");
  sweep({{"less", {integers, stored({3}, uint64)}, [](Mixed x) { x[0] < x[1]; }},
         {"multiply", {stored({3}, complex64), reals}, [](Mixed x) { x[0] * x[1]; }},
         {"fma", {reals, reals, reals}, [](Mixed x) { fma(x[0], x[1], x[2]); }},
         {"where", {flags, reals, reals}, [](Mixed x) { where(x[0], x[1], x[2]); }},
         {"where", {reals, reals}, [](Mixed x) { where(true, x[0], x[1]); }},
         {"clip", {reals, reals, reals}, [](Mixed x) { clip(x[0], x[1], x[2]); }},
         {"clip", {reals, reals}, [](Mixed x) { clip(x[0], _, x[1]); }},
         {"blend", {reals, reals, reals}, [&](Mixed x) { kernel(x[0], x[1], x[2]); }}});
}

TEST_F(MixedDevices, InSignalsAndDraws) {
  sweep(
      {{"convolve", {reals, reals}, [](Mixed x) { convolve(x[0], x[1]); }},
       {"corrcoef", {reals, reals}, [](Mixed x) { corrcoef(x[0], x[1]); }},
       {"gradient",
        {reals, reals},
        [](Mixed x) { gradient(x[0], {.spacing = {x[1]}, .axes = 0}); }},
       {"trapezoid", {reals, reals}, [](Mixed x) { trapezoid(x[0], x[1]); }},
       {"random::gamma", {reals, reals}, [](Mixed x) { random::gamma(x[0], x[1], 3); }},
       {"random::choice", {reals, reals}, [](Mixed x) { random::choice(x[0], 1, {.p = x[1]}); }}});
  for (const Array& result :
       {convolve(2, reals), gradient(reals)[0], random::gamma(1, reals, 3),
        random::choice(reals, 2), random::choice(3, 2, {.p = reals}), random::categorical(reals)}) {
    EXPECT_EQ(result.device(), Device::cpu());
  }
}

TEST_F(MixedDevices, InWrites) {
  using Compound = Array& (Array::*)(const Array&)&;
  const std::vector<std::pair<std::string, Compound>> compounds{
      {"operator+=", &Array::operator+= },
       {"operator-=", &Array::operator-= },
        {"operator*=", &Array::operator*= },
         {"operator%=", &Array::operator%= },
          {"operator&=", &Array::operator&= },
           {"operator|=", &Array::operator|= },
            {"operator^=", &Array::operator^= },
             {"operator<<=", &Array::operator<<= }, {"operator>>=", &Array::operator>>= } };
  for (const auto& [name, compound] : compounds) {
    sweep({{name, {integers, integers}, [call = compound](Mixed x) {
              Array target = x[0];
              (target.*call)(x[1]);
            }}});
  }
  sweep({{"operator/=", {reals, reals}, [](Mixed x) { x[0](ellipsis) /= x[1]; }},
         {"assign", {reals, reals}, [](Mixed x) { x[0].assign(x[1]); }},
         {"assign", {reals, real}, [](Mixed x) { x[0](0) = x[1]; }},
         {"index", {reals, integers}, [](Mixed x) { x[0](x[1]) = 1; }},
         {"index", {reals, flags}, [](Mixed x) { x[0](x[1]) = 1; }},
         {"assign", {reals, real}, [](Mixed x) { x[0](x[0] > 0) = x[1]; }},
         {"assign", {reals, reals}, [](Mixed x) { x[0](x[0] >= 0) = x[1]; }},
         {"assign", {reals, reals}, [](Mixed x) { x[0](zeros_like(x[0]).astype(int8)) = x[1]; }},
         {"operator+=", {reals, real}, [](Mixed x) { x[0](x[0] > 0) += x[1]; }},
         {"add_at", {reals, integers, reals}, [](Mixed x) { add_at(x[0], x[1], x[2]); }},
         {"put", {reals, integers, reals}, [](Mixed x) { put(x[0], x[1], x[2]); }},
         {"gemm", {matrix, matrix, matrix}, [](Mixed x) { gemm(x[0], x[1], x[2]); }},
         {"gemm", {matrix, matrix, matrix}, [](Mixed x) { gemm(x[0], x[1], x[2], 0.0, 1.0); }}});
  expect_values(reals, {0, 1, 2});
  expect_values(integers, {0, 1, 2});
  expect_values(matrix, {0, 1, 2, 3, 4, 5, 6, 7, 8});
}

TEST_F(MixedDevices, InIndexingJoiningAndEditing) {
  sweep({{"index", {reals, integers}, [](Mixed x) { x[0](x[1]); }},
         {"index", {reals, flags}, [](Mixed x) { x[0](x[1]); }},
         {"index", {matrix, integers, integers}, [](Mixed x) { x[0](x[1], x[2]); }},
         {"take", {reals, integers}, [](Mixed x) { take(x[0], x[1]); }},
         {"take_along_axis", {reals, integers}, [](Mixed x) { take_along_axis(x[0], x[1], 0); }},
         {"view::take", {reals, integers}, [](Mixed x) { view::take(x[0], x[1]); }},
         {"view::select", {reals, flags}, [](Mixed x) { view::select(x[0], x[1]); }},
         {"view::shift", {reals, real}, [](Mixed x) { view::shift(x[0], 1, x[1]); }},
         {"view::window", {reals, real}, [](Mixed x) { view::window(x[0], -1, 2, x[1]); }},
         {"repeat", {reals, integers}, [](Mixed x) { repeat(x[0], x[1]); }},
         {"concatenate", {reals, reals, reals}, [](Mixed x) { concatenate(x); }},
         {"stack", {reals, reals, reals}, [](Mixed x) { stack(x); }},
         {"hstack", {reals, reals}, [](Mixed x) { hstack(x); }},
         {"vstack", {reals, reals}, [](Mixed x) { vstack(x); }},
         {"dstack", {reals, reals}, [](Mixed x) { dstack(x); }},
         {"column_stack", {reals, reals}, [](Mixed x) { column_stack(x); }},
         {"meshgrid", {reals, reals}, [](Mixed x) { meshgrid(x); }},
         {"pad",
          {reals, real},
          [](Mixed x) {
            pad(x[0], {{1, 1}}, Pad::constant, x[1]);
          }},
         {"full_like", {reals, real}, [](Mixed x) { full_like(x[0], x[1]); }},
         {"append", {reals, reals}, [](Mixed x) { append(x[0], x[1]); }},
         {"insert", {reals, integers, reals}, [](Mixed x) { insert(x[0], x[1], x[2]); }},
         {"insert", {reals, reals}, [](Mixed x) { insert(x[0], 0, x[1]); }},
         {"delete_", {reals, integers}, [](Mixed x) { delete_(x[0], x[1]); }},
         {"delete_", {reals, flags}, [](Mixed x) { delete_(x[0], x[1]); }}});
}

TEST_F(MixedDevices, InProductsAndStatistics) {
  const auto interpolate = [](Mixed x) { interp(x[0], x[1], x[2], {.left = x[3], .right = x[4]}); };
  sweep({{"matmul", {matrix, matrix}, [](Mixed x) { matmul(x[0], x[1]); }},
         {"dot", {matrix, reals}, [](Mixed x) { dot(x[0], x[1]); }},
         {"inner", {reals, reals}, [](Mixed x) { inner(x[0], x[1]); }},
         {"outer", {reals, reals}, [](Mixed x) { outer(x[0], x[1]); }},
         {"kron", {reals, reals}, [](Mixed x) { kron(x[0], x[1]); }},
         {"vecdot", {reals, reals}, [](Mixed x) { vecdot(x[0], x[1]); }},
         {"tensordot", {matrix, matrix}, [](Mixed x) { tensordot(x[0], x[1]); }},
         {"tensordot", {matrix, matrix}, [](Mixed x) { tensordot(x[0], x[1], 0, 0); }},
         {"einsum", {reals, matrix, reals}, [](Mixed x) { einsum("i,ij,j", x); }},
         {"cross", {reals, reals}, [](Mixed x) { cross(x[0], x[1]); }},
         {"average", {reals, reals}, [](Mixed x) { average(x[0], x[1]); }},
         {"searchsorted", {reals, reals}, [](Mixed x) { searchsorted(x[0], x[1]); }},
         {"quantile", {reals, real}, [](Mixed x) { quantile(x[0], x[1]); }},
         {"percentile", {reals, reals}, [](Mixed x) { percentile(x[0], x[1]); }},
         {"bincount", {integers, reals}, [](Mixed x) { bincount(x[0], x[1]); }},
         {"interp", {reals, reals, reals, real, real}, interpolate},
         {"explain", {reals, reals}, [](Mixed x) { explain(x); }}});
}

TEST_F(MixedDevices, InSetsBinsAndCoordinates) {
  const Array places = zeros_like(integers);
  sweep({{"isin", {reals, reals}, [](Mixed x) { isin(x[0], x[1]); }},
         {"union1d", {reals, reals}, [](Mixed x) { union1d(x[0], x[1]); }},
         {"intersect1d", {reals, reals}, [](Mixed x) { intersect1d(x[0], x[1]); }},
         {"setxor1d", {reals, reals}, [](Mixed x) { setxor1d(x[0], x[1]); }},
         {"setdiff1d", {reals, reals}, [](Mixed x) { setdiff1d(x[0], x[1]); }},
         {"lexsort", {reals, reals}, [](Mixed x) { lexsort(x); }},
         {"searchsorted",
          {reals, reals, places},
          [](Mixed x) { searchsorted(x[0], x[1], Side::left, x[2]); }},
         {"digitize", {reals, reals}, [](Mixed x) { digitize(x[0], x[1]); }},
         {"histogram",
          {reals, reals, reals},
          [](Mixed x) { histogram(x[0], x[1], {.weights = x[2]}); }},
         {"histogram2d",
          {reals, reals, reals, reals},
          [](Mixed x) { histogram2d(x[0], x[1], x[2], {.weights = x[3]}); }},
         {"ravel_multi_index",
          {places, places},
          [](Mixed x) {
            ravel_multi_index(x, {1, 1});
          }},
         {"put_along_axis",
          {reals, places, reals},
          [](Mixed x) { put_along_axis(x[0], x[1], x[2]); }},
         {"fill_diagonal", {matrix, reals}, [](Mixed x) { fill_diagonal(x[0], x[1]); }},
         {"broadcast_arrays", {matrix, reals}, [](Mixed x) { broadcast_arrays(x); }},
         {"block", {reals, reals}, [](Mixed x) { block(x); }},
         {"diff", {reals, real, reals}, [](Mixed x) {
            diff(x[0], 1, 0, {.prepend = x[1], .append = x[2]});
          }}});
}

TEST_F(MixedDevices, InMaskedArrays) {
  using ma::MaskedArray;
  using Binary = MaskedArray (*)(const MaskedArray&, const MaskedArray&);
  const std::vector<std::pair<std::string, Binary>> functions{
      {"hypot", ma::hypot},
      {"logaddexp", ma::logaddexp},
      {"maximum", ma::maximum},
      {"minimum", ma::minimum},
      {"fmax", ma::fmax},
      {"fmin", ma::fmin},
      {"logical_and", ma::logical_and},
      {"logical_or", ma::logical_or},
      {"logical_xor", ma::logical_xor},
      {"atan2", ma::atan2},
      {"ldexp", ma::ldexp},
      {"copysign", ma::copysign},
      {"make_complex", ma::make_complex},
      {"pow", ma::pow},
      {"floor_divide", ma::floor_divide},
      {"remainder", ma::remainder},
      {"fmod", ma::fmod},
      {"dot", ma::dot},
      {"masked_where", ma::masked_where},
      {"masked_array", ma::masked_array},
      {"add", [](auto& a, auto& b) { return a + b; }},
      {"subtract", [](auto& a, auto& b) { return a - b; }},
      {"multiply", [](auto& a, auto& b) { return a * b; }},
      {"divide", [](auto& a, auto& b) { return a / b; }},
      {"remainder", [](auto& a, auto& b) { return a % b; }},
      {"bitwise_and", [](auto& a, auto& b) { return a & b; }},
      {"left_shift", [](auto& a, auto& b) { return a << b; }},
      {"equal", [](auto& a, auto& b) { return a == b; }},
      {"less", [](auto& a, auto& b) { return a < b; }}};
  for (const bool has_mask : {false, true}) {
    const auto m = [has_mask](const Array& a) {
      return has_mask ? ma::masked_equal(a, 1) : ma::masked_array(a);
    };
    for (const auto& [name, function] : functions) {
      sweep({{name, {integers, integers}, [&, call = function](Mixed x) {
                call(m(x[0]), m(x[1]));
              }}});
    }
    sweep(
        {{"divmod", {reals, reals}, [&](Mixed x) { ma::divmod(m(x[0]), m(x[1])); }},
         {"isclose", {reals, reals}, [&](Mixed x) { ma::isclose(m(x[0]), m(x[1])); }},
         {"allclose", {reals, reals}, [&](Mixed x) { ma::allclose(m(x[0]), m(x[1])); }},
         {"allequal", {reals, reals}, [&](Mixed x) { ma::allequal(m(x[0]), m(x[1])); }},
         {"average", {reals, reals}, [&](Mixed x) { ma::average(m(x[0]), m(x[1])); }},
         {"fma", {reals, reals, reals}, [&](Mixed x) { ma::fma(m(x[0]), m(x[1]), m(x[2])); }},
         {"clip", {reals, reals, reals}, [&](Mixed x) { ma::clip(m(x[0]), m(x[1]), m(x[2])); }},
         {"where", {reals, reals, reals}, [&](Mixed x) { ma::where(m(x[0]), m(x[1]), m(x[2])); }},
         {"concatenate",
          {reals, reals},
          [&](Mixed x) {
            ma::concatenate({m(x[0]), m(x[1])});
          }},
         {"stack",
          {reals, reals},
          [&](Mixed x) {
            ma::stack({m(x[0]), m(x[1])});
          }},
         {"hstack",
          {reals, reals},
          [&](Mixed x) {
            ma::hstack({m(x[0]), m(x[1])});
          }},
         {"vstack",
          {reals, reals},
          [&](Mixed x) {
            ma::vstack({m(x[0]), m(x[1])});
          }},
         {"dstack",
          {reals, reals},
          [&](Mixed x) {
            ma::dstack({m(x[0]), m(x[1])});
          }},
         {"column_stack",
          {reals, reals},
          [&](Mixed x) {
            ma::column_stack({m(x[0]), m(x[1])});
          }},
         {"explain",
          {reals, reals},
          [&](Mixed x) {
            ma::explain({m(x[0]), m(x[1])});
          }},
         {"filled", {reals, real}, [&](Mixed x) { ma::filled(m(x[0]), x[1]); }},
         {"masked_values", {reals, real}, [&](Mixed x) { ma::masked_values(m(x[0]), x[1]); }},
         {"masked_equal", {reals, real}, [&](Mixed x) { ma::masked_equal(m(x[0]), x[1]); }},
         {"masked_not_equal", {reals, real}, [&](Mixed x) { ma::masked_not_equal(m(x[0]), x[1]); }},
         {"masked_less", {reals, real}, [&](Mixed x) { ma::masked_less(m(x[0]), x[1]); }},
         {"masked_less_equal",
          {reals, real},
          [&](Mixed x) { ma::masked_less_equal(m(x[0]), x[1]); }},
         {"masked_greater", {reals, real}, [&](Mixed x) { ma::masked_greater(m(x[0]), x[1]); }},
         {"masked_greater_equal",
          {reals, real},
          [&](Mixed x) { ma::masked_greater_equal(m(x[0]), x[1]); }},
         {"masked_inside",
          {reals, real, real},
          [&](Mixed x) { ma::masked_inside(m(x[0]), x[1], x[2]); }},
         {"masked_outside",
          {reals, real, real},
          [&](Mixed x) { ma::masked_outside(m(x[0]), x[1], x[2]); }},
         {"take", {reals, integers}, [&](Mixed x) { ma::take(m(x[0]), m(x[1])); }},
         {"take_along_axis",
          {reals, integers},
          [&](Mixed x) { ma::take_along_axis(m(x[0]), m(x[1]), 0); }},
         {"repeat", {reals, integers}, [&](Mixed x) { ma::repeat(m(x[0]), x[1]); }},
         {"pad",
          {reals, real},
          [&](Mixed x) {
            ma::pad(m(x[0]), {{1, 1}}, Pad::constant, m(x[1]));
          }},
         {"view::take", {reals, integers}, [&](Mixed x) { view::take(m(x[0]), m(x[1])); }},
         {"view::select", {reals, flags}, [&](Mixed x) { view::select(m(x[0]), m(x[1])); }},
         {"view::shift", {reals, real}, [&](Mixed x) { view::shift(m(x[0]), 1, m(x[1])); }},
         {"view::window", {reals, real}, [&](Mixed x) { view::window(m(x[0]), -1, 2, m(x[1])); }},
         {"index", {reals, integers}, [&](Mixed x) { m(x[0])(x[1]); }},
         {"index", {reals, flags}, [&](Mixed x) { m(x[0])(x[1]) = ma::masked; }},
         {"assign", {reals, reals}, [&](Mixed x) { m(x[0]).assign(m(x[1])); }},
         {"operator+=", {reals, reals}, [&](Mixed x) { m(x[0]) += m(x[1]); }}});
  }
}

TEST_F(MixedDevices, InNeuralNetworks) {
  const Array image = stored({1, 3, 4}, float32);
  const Array taps = stored({3, 3, 1}, float32);
  sweep({{"relu_backward", {reals, reals}, [&](Mixed x) { nn::relu_backward(x[0], x[1]); }},
         {"gelu_backward", {reals, reals}, [&](Mixed x) { nn::gelu_backward(x[0], x[1]); }},
         {"sigmoid_backward", {reals, reals}, [&](Mixed x) { nn::sigmoid_backward(x[0], x[1]); }},
         {"silu_backward", {reals, reals}, [&](Mixed x) { nn::silu_backward(x[0], x[1]); }},
         {"softplus_backward", {reals, reals}, [&](Mixed x) { nn::softplus_backward(x[0], x[1]); }},
         {"softmax_backward", {reals, reals}, [&](Mixed x) { nn::softmax_backward(x[0], x[1]); }},
         {"log_softmax_backward",
          {reals, reals},
          [&](Mixed x) { nn::log_softmax_backward(x[0], x[1]); }},
         {"layer_norm", {matrix, reals, reals}, [&](Mixed x) { nn::layer_norm(x[0], x[1], x[2]); }},
         {"rms_norm", {matrix, reals}, [&](Mixed x) { nn::rms_norm(x[0], x[1]); }},
         {"layer_norm_backward",
          {matrix, matrix, reals},
          [&](Mixed x) { nn::layer_norm_backward(x[0], x[1], x[2]); }},
         {"rms_norm_backward",
          {matrix, matrix, reals},
          [&](Mixed x) { nn::rms_norm_backward(x[0], x[1], x[2]); }},
         {"batch_norm_backward",
          {matrix, matrix, reals},
          [&](Mixed x) { nn::batch_norm_backward(x[0], x[1], x[2]); }},
         {"batch_norm",
          {matrix, reals, reals, reals, reals},
          [&](Mixed x) {
            nn::batch_norm(x[0], x[1], x[2], {.running = {{x[3], x[4]}}});
          }},
         {"batch_norm",
          {matrix, reals, reals, reals, reals},
          [&](Mixed x) {
            nn::batch_norm(x[0], x[1], x[2], {.running = {{x[3], x[4]}}, .training = false});
          }},
         {"batch_norm",
          {matrix, reals, reals, reals, reals},
          [&](Mixed x) {
            nn::batch_norm(x[0], x[1], x[2], {.batch = {{x[3], x[4]}}});
          }},
         {"batch_norm_backward",
          {matrix, matrix, reals, reals},
          [&](Mixed x) {
            nn::batch_norm_backward(x[0], x[1], {}, {.batch = {{x[2], x[3]}}});
          }},
         {"max_pool_backward",
          {image, image},
          [&](Mixed x) { nn::max_pool_backward(x[0], x[1], 1); }},
         {"conv", {image, taps, reals}, [&](Mixed x) { nn::conv(x[0], x[1], x[2]); }},
         {"conv_transpose",
          {image, taps, reals},
          [&](Mixed x) { nn::conv_transpose(x[0], x[1], x[2]); }},
         {"conv_backward",
          {image, taps},
          [&](Mixed x) { nn::conv_backward(x[0], image.shape(), x[1]); }},
         {"conv_weight_backward", {image, image}, [&](Mixed x) {
            nn::conv_weight_backward(x[0], x[1], taps.shape());
          }}});
}

TEST_F(MixedDevices, ANumberIsOnAnyAndEvalTakesBoth) {
  const Array here = reals.to(default_device()) + 1;
  const Array there = reals + 1;
  eval(here, there);
  EXPECT_EQ(here.device(), default_device());
  EXPECT_EQ(there.device(), Device::cpu());
  expect_values(here, {1, 2, 3});
  expect_values(there, {1, 2, 3});
}

}  // namespace
}  // namespace ingot::test
