// The kernels that take over from a library give what the library would have. The emulator's
// libraries are the reference, and the kernels run on the emulator and on a real GPU.
#include <complex>
#include <cstring>
#include <random>

#include "emulator/emulator.hpp"
#include "nn/convolution_shapes.hpp"
#include "routines/convolution/convolution.hpp"
#include "routines/matmul/matmul.hpp"
#include "routines/scan/scan.hpp"
#include "routines/sort/sort.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/cuda/nvrtc_compiler.hpp"
#include "runtime/support.hpp"
#include "support/plain_convolution.hpp"

namespace ingot::runtime {
namespace {

using Numbers = std::vector<std::complex<double>>;
using Addresses = std::array<std::byte*, 4>;
using Addend = routines::Epilogue::Addend;

constexpr std::array product_dtypes{
    std::pair{float16, float16},     std::pair{float16, float32},
    std::pair{bfloat16, bfloat16},   std::pair{bfloat16, float32},
    std::pair{float32, float32},     std::pair{float64, float64},
    std::pair{complex64, complex64}, std::pair{complex128, complex128}};

/// cuBLAS finds no algorithm, cuDNN runs no plan, and CUB has no kernels for the GPU.
emulator::Libraries unwilling_libraries() {
  static routines::Cublas cublas = *emulator::cublas();
  cublas.lt_matmul_algo_get_heuristic = [](auto...) {
    return routines::Cublas::Status::not_supported;
  };
  static routines::Cudnn cudnn = *emulator::cudnn();
  cudnn.backend_execute = [](auto...) { return routines::Cudnn::Status::not_supported; };
  static constexpr auto refuse = [](auto...) { return routines::CubStatus{"no kernel image"}; };
  static constexpr routines::CubPart part{refuse, refuse};
  return {[] { return &part; }, []() -> const routines::Cublas* { return &cublas; },
          []() -> const routines::Cudnn* { return &cudnn; }};
}

struct Elements {
  Dtype dtype;
  Numbers values;
};

/// Their sums and products are exact.
Elements small_integers(Dtype dtype, int64_t count, unsigned seed) {
  std::mt19937 bits(seed);
  const auto draw = [&] { return static_cast<double>(bits() % 7) - 3; };
  Numbers values(count);
  for (auto& value : values) value = {draw(), draw()};
  return {dtype, values};
}

/// Makes the call that `arguments` gives for the arrays' addresses, and reads the last array.
Numbers result_of_call(Backend& gpu, const std::vector<Elements>& arrays, const auto& arguments) {
  std::vector<std::unique_ptr<Allocation>> memory;
  Addresses addresses{};
  for (const auto& [dtype, values] : arrays) {
    std::vector<std::byte> bytes(values.size() * info(dtype).bytes);
    convert(values.data(), complex128, bytes.data(), dtype, std::ssize(values));
    memory.push_back(upload(gpu, bytes));
    addresses[memory.size() - 1] = memory.back()->address();
  }
  call_library(gpu, arguments(addresses));
  Numbers result(arrays.back().values.size());
  convert(download<std::byte>(gpu, *memory.back()).data(), arrays.back().dtype, result.data(),
          complex128, std::ssize(result));
  return result;
}

routines::Ranking ranking_for(Dtype dtype) {
  const int bytes = info(dtype).bytes;
  routines::Ranking ranking{bytes, 0, 0};
  if (is_signed(dtype) || is_floating(dtype)) ranking.sign = uint64_t{1} << (8 * bytes - 1);
  if (is_floating(dtype)) convert(&test::infinity, float64, &ranking.infinity, dtype, 1);
  return ranking;
}

class Fallbacks : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "emulator") {
      gpu = emulator::make_backend(cuda::Context(emulator::driver(), Device::cuda()),
                                   emulator::make_compiler(), false, unwilling_libraries());
      return;
    }
    if (!gpu_is_present()) GTEST_SKIP() << "there is no GPU";
    const Backend& real = backend(Device::cuda());
    gpu = emulator::make_backend(
        *real.context(), std::make_unique<cuda::NvrtcCompiler>(real.target().compute_capability),
        false, unwilling_libraries());
  }

  void expect_as_library(const std::vector<Elements>& arrays, const auto& arguments) {
    const Numbers expected = result_of_call(*reference, arrays, arguments);
    const Stats before = stats();
    const Numbers actual = result_of_call(*gpu, arrays, arguments);
    EXPECT_EQ(stats().library_calls, before.library_calls);
    EXPECT_GT(stats().kernels, before.kernels);
    for (size_t index = 0; index < actual.size(); ++index) {
      const bool are_nans = std::isnan(actual[index].real()) && std::isnan(expected[index].real());
      ASSERT_TRUE(are_nans || actual[index] == expected[index])
          << actual[index] << " is not " << expected[index] << " at " << index;
    }
  }

  /// Each operand ends with its last element, so the emulator sees a read beyond it.
  void expect_product(const routines::Matmul& product, Dtype operands, Dtype result,
                      std::complex<double> alpha = 1, std::complex<double> beta = 0) {
    const auto size = [&](const routines::Matrices& matrices, int64_t rows, int64_t columns) {
      if (matrices.is_transposed) std::swap(rows, columns);
      return matrices.offset + (product.batch - 1) * matrices.batch_stride +
             (rows - 1) * matrices.leading + columns;
    };
    const auto number = [&](std::complex<double> value) {
      routines::GemmArguments::Number bytes{};
      convert(&value, complex128, bytes.data(), result, 1);
      return bytes;
    };
    Elements c = small_integers(result, product.batch * product.rows * product.columns, 4);
    if (beta == 0.0) std::ranges::fill(c.values, test::not_a_number);
    expect_as_library(
        {small_integers(operands, size(product.a, product.rows, product.depth), 1),
         small_integers(operands, size(product.b, product.depth, product.columns), 2),
         small_integers(result, product.epilogue.bias_offset + product.columns, 3), c},
        [&](const Addresses& at) {
          return routines::GemmArguments{product, operands, result, number(alpha), number(beta),
                                         at[0],   at[1],    at[2],  at[3]};
        });
  }

  const std::unique_ptr<Backend> reference = emulator::make_backend();
  std::unique_ptr<Backend> gpu;
};

INSTANTIATE_TEST_SUITE_P(On, Fallbacks, testing::Values("emulator", "gpu"),
                         [](const auto& test) { return test.param; });

TEST_P(Fallbacks, MultiplyEveryDtypeWithFactors) {
  for (const auto& [operands, result] : product_dtypes) {
    SCOPED_TRACE(to_string(operands) + " into " + to_string(result));
    routines::Matmul product{1, 9, 10, 19, {.leading = 19}, {.leading = 10}};
    expect_product(product, operands, result);
    product.epilogue.addend = Addend::matrix;
    expect_product(product, operands, result, {2, -1}, {0.5, 3});
  }
}

TEST_P(Fallbacks, MultiplyAcrossTilesWithAnyStrides) {
  for (const bool a_is_transposed : {false, true}) {
    for (const bool b_is_transposed : {false, true}) {
      expect_product({.batch = 2,
                      .rows = 67,
                      .columns = 65,
                      .depth = 17,
                      .a = {1, a_is_transposed ? 0 : 5001, 71, a_is_transposed},
                      .b = {3, b_is_transposed ? 4803 : 0, 69, b_is_transposed}},
                     float32, float32);
    }
  }
  expect_product({1, 3, 2, 600, {.leading = 600}, {.leading = 2}}, float32, float32);
}

TEST_P(Fallbacks, AddABiasAndRectify) {
  for (const bool rectifies : {false, true}) {
    routines::Matmul product{1, 5, 70, 9, {.leading = 9}, {.leading = 70}};
    product.epilogue = {.addend = Addend::bias, .bias_offset = 1, .rectifies = rectifies};
    expect_product(product, float16, float16, -2);
  }
}

TEST_P(Fallbacks, ConvolveInEachDirectionAndLayout) {
  using Pass = routines::Convolution::Pass;
  std::mt19937 bits(1);
  for (int trial = 0; trial < 12; ++trial) {
    const test::PlainConvolution plain = test::random_convolution(bits);
    SCOPED_TRACE(plain.name());
    const Dtype dtype = trial % 3 == 0 ? float16 : float64;
    auto convolution =
        nn::convolution_from("conv", plain.input, plain.weight, dtype, plain.options);
    convolution.is_channels_last = trial % 2 == 1;
    const Elements x = small_integers(dtype, element_count(plain.input), 1);
    const Elements w = small_integers(dtype, element_count(plain.weight), 2);
    const Elements y = small_integers(dtype, element_count(plain.output), 3);
    for (const auto& [pass, arrays] : {std::pair(Pass::forward, std::vector{x, w, y}),
                                       std::pair(Pass::input_gradient, std::vector{w, y, x}),
                                       std::pair(Pass::weight_gradient, std::vector{x, y, w})}) {
      convolution.pass = pass;
      expect_as_library(arrays, [&](const Addresses& at) {
        return routines::ConvolutionArguments{convolution, dtype, at[0], at[1], at[2]};
      });
    }
  }
}

TEST_P(Fallbacks, SortStablyWithNansLast) {
  const Numbers special{
      -0.0, test::infinity, -test::infinity, test::not_a_number, -test::not_a_number, 3e9, -3e18,
      0.25};
  for (const Dtype dtype :
       {uint8, int8, int16, float16, bfloat16, uint32, float32, int64, float64}) {
    for (const int64_t length : {1, 31, 33, 128, 700}) {
      SCOPED_TRACE(to_string(dtype) + " in rows of " + std::to_string(length));
      constexpr int64_t rows = 3;
      Elements in = small_integers(dtype, rows * length, 1);
      for (size_t index = 2; index < in.values.size(); index += 3) {
        in.values[index] = special[index % special.size()];
      }
      for (const bool gives_positions : {false, true}) {
        const Elements out{gives_positions ? int64 : dtype, Numbers(rows * length, 77)};
        expect_as_library({in, out}, [&](const Addresses& at) {
          return routines::SortArguments{at[0],          at[1], rows, length, ranking_for(dtype),
                                         gives_positions};
        });
      }
    }
  }
}

TEST_P(Fallbacks, SumALongRow) {
  using Element = routines::RunningSumArguments::Element;
  constexpr int64_t length = 20'001;
  for (const auto& kind :
       {std::pair(int64, Element::integer64), std::pair(float32, Element::real32),
        std::pair(float64, Element::real64)}) {
    expect_as_library({small_integers(kind.first, length, 1), {kind.first, Numbers(length)}},
                      [&](const Addresses& at) {
                        return routines::RunningSumArguments{at[0], at[1], length, kind.second};
                      });
  }
}

TEST(FallbackKernels, CompileUnderNvrtc) {
  if (cuda::find_nvrtc().empty()) GTEST_SKIP() << "NVRTC is not installed";
  cuda::Driver idle = emulator::driver();
  constexpr auto succeed = [](auto...) { return cuda::Result::success; };
  idle.module_load_data = succeed;
  idle.module_get_function = [](cuda::FunctionHandle* function, auto...) {
    static char any = 0;
    *function = reinterpret_cast<cuda::FunctionHandle>(&any);
    return cuda::Result::success;
  };
  idle.module_unload = succeed;
  idle.launch_kernel_ex = succeed;
  const auto gpu = emulator::make_backend(cuda::Context(idle, Device::cuda()),
                                          std::make_unique<cuda::NvrtcCompiler>(90), false,
                                          unwilling_libraries());
  const auto compile = [&](const auto& arguments) {
    const int64_t before = test::kernels_loaded();
    call_library(*gpu, arguments);
    EXPECT_EQ(test::kernels_loaded(), before + 1);
  };
  for (const auto& [operands, result] : product_dtypes) {
    compile(routines::GemmArguments{{}, operands, result});
  }
  for (const Dtype dtype : {uint8, float16, float32, float64}) {
    compile(routines::SortArguments{.rows = 1, .length = 1, .ranking = ranking_for(dtype)});
  }
  auto convolution = nn::convolution_from("conv", {1, 1, 1}, {1, 1, 1}, float32, {});
  using enum routines::Convolution::Pass;
  for (const auto& [pass, dtype] :
       {std::pair(forward, float16), std::pair(input_gradient, bfloat16),
        std::pair(weight_gradient, float32)}) {
    convolution.pass = pass;
    compile(routines::ConvolutionArguments{convolution, dtype});
  }
}

}  // namespace
}  // namespace ingot::runtime
