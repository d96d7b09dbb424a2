// Products that are too long for one call of cuBLASLt, which the emulator's refuses too.
#include "emulator/emulator.hpp"
#include "ingot/ingot.hpp"
#include "routines/matmul/matmul.hpp"
#include "runtime/support.hpp"

namespace ingot::runtime {
namespace {

std::vector<float> cycling(int64_t count, int modulus) {
  std::vector<float> values(count);
  for (int64_t index = 0; index < count; ++index)
    values[index] = static_cast<float>(index % modulus);
  return values;
}

/// Adds products of depth 1 to `c`. The vectors' elements are two apart, unless `is_transposed`
/// makes those of `a` neighbours; for `b` it is the other way round.
void expect_pieces_add_up(int64_t batch, int64_t rows, int64_t columns, bool is_transposed,
                          const routines::Cublas* (*cublas)() = emulator::cublas) {
  const int64_t a_step = is_transposed ? 1 : 2;
  const int64_t b_step = is_transposed ? 2 : 1;
  const std::vector<float> a = cycling(batch * rows * a_step, 11);
  const std::vector<float> b = cycling(batch * columns * b_step, 13);
  std::vector<float> expected = cycling(batch * rows * columns, 17);

  const auto gpu = emulator::make_backend(cuda::Context(emulator::driver(), Device::cuda()),
                                          emulator::make_compiler(), false, {.cublas = cublas});
  const auto left = upload(*gpu, a);
  const auto right = upload(*gpu, b);
  const auto sums = upload(*gpu, expected);
  const auto one = Constant{bool_, {std::byte{1}}}.cast(float32).bytes;
  const routines::Matmul product{
      .batch = batch,
      .rows = rows,
      .columns = columns,
      .a = {0, rows * a_step, is_transposed ? rows : a_step, is_transposed},
      .b = {0, columns * b_step, is_transposed ? b_step : columns, is_transposed},
      .epilogue = {.addend = routines::Epilogue::Addend::matrix}};
  const routines::GemmArguments arguments{
      product,          float32, float32,        one, one, left->address(),
      right->address(), nullptr, sums->address()};
  call_library(*gpu, arguments);

  for (int64_t index = 0; index < std::ssize(expected); ++index) {
    const int64_t column = index / (rows * columns) * columns + index % columns;
    expected[index] += a[index / columns * a_step] * b[column * b_step];
  }
  EXPECT_TRUE(download<float>(*gpu, *sums) == expected);
}

TEST(ProductPieces, OfALongBatch) { expect_pieces_add_up(70'000, 2, 3, false); }

TEST(ProductPieces, AreFinishedByAKernelIfALaterOneFails) {
  static routines::Cublas table = *emulator::cublas();
  static int calls = 0;
  table.lt_matmul = [](auto... parameters) {
    return ++calls % 2 == 0 ? routines::Cublas::Status::alloc_failed
                            : emulator::cublas()->lt_matmul(parameters...);
  };
  const auto flaky = []() -> const routines::Cublas* { return &table; };
  const int64_t before = stats().kernels;
  expect_pieces_add_up(65'535 + 3, 2, 3, false, flaky);
  expect_pieces_add_up(1, 2, 65'535 * 32 + 3, true, flaky);
  EXPECT_EQ(stats().kernels, before + 2);
}

TEST(ProductPieces, DoNotStartIfALaterOneHasNoAlgorithm) {
  static routines::Cublas table = *emulator::cublas();
  static int searches = 0;
  table.lt_matmul_algo_get_heuristic = [](auto... parameters) {
    const auto status = emulator::cublas()->lt_matmul_algo_get_heuristic(parameters...);
    int* found = std::get<sizeof...(parameters) - 1>(std::tuple(parameters...));
    if (++searches % 2 == 0) *found = 0;
    return status;
  };
  // Or the fallback would take minutes on the emulator.
  cuda::Driver idle = emulator::driver();
  idle.launch_kernel_ex = [](auto...) { return cuda::Result::success; };
  const auto gpu =
      emulator::make_backend(cuda::Context(idle, Device::cuda()), emulator::make_compiler(), false,
                             {.cublas = []() -> const routines::Cublas* { return &table; }});
  const std::vector<float> values = cycling(70'000, 7);
  const auto operand = upload(*gpu, values);
  const auto sums = upload(*gpu, values);
  const auto one = Constant{bool_, {std::byte{1}}}.cast(float32).bytes;
  const routines::Matmul product{.batch = std::ssize(values), .a = {0, 1, 1}, .b = {0, 1, 1}};
  const routines::GemmArguments arguments{
      product, float32,        float32, one, one, operand->address(), operand->address(),
      nullptr, sums->address()};
  const int64_t before = stats().kernels;
  call_library(*gpu, arguments);
  EXPECT_EQ(stats().kernels, before + 1);
  EXPECT_TRUE(download<float>(*gpu, *sums) == values);
}

TEST(LargeProductPieces, OfLongSides) {
  for (const bool is_transposed : {false, true}) {
    expect_pieces_add_up(1, 4'200'000, 2, is_transposed);
    expect_pieces_add_up(1, 2, 4'200'000, is_transposed);
  }
}

}  // namespace
}  // namespace ingot::runtime
