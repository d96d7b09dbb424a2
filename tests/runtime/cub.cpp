// The embedded CUB part loads anywhere, and a GPU without one still sorts.
#include "runtime/cuda/cub.hpp"

#include <gtest/gtest.h>

#include <array>
#include <span>

#include "emulator/emulator.hpp"
#include "runtime/cuda/cub/image.hpp"
#include "runtime/cuda/cuda_backend.hpp"

namespace ingot::runtime {
namespace {

constexpr codegen::Ranking int32_ranking{4, 0x8000'0000, 0};

TEST(CubPart, LoadsFromMemoryAndSuitsOnlyNewEnoughGpus) {
  const cuda::CubImage image = cuda::cub_image();
  if (image.bytes.empty()) GTEST_SKIP() << "the library was built without nvcc";
  EXPECT_TRUE(cuda::cub_part_suits(image.cuda_major, image.oldest_compute_capability));
  EXPECT_FALSE(cuda::cub_part_suits(image.cuda_major - 1, image.oldest_compute_capability));
  EXPECT_FALSE(cuda::cub_part_suits(image.cuda_major, image.oldest_compute_capability - 1));

  // Short rows need no scratch, and saying so needs no GPU.
  const codegen::SortArguments arguments{.rows = 5, .length = 100, .ranking = int32_ranking};
  size_t bytes = 1;
  EXPECT_STREQ(cuda::embedded_cub_part()->sort(&arguments, nullptr, &bytes, nullptr).error,
               nullptr);
  EXPECT_EQ(bytes, 0);
}

TEST(CubPart, WithoutItRowsAreSortedOnTheHost) {
  const auto gpu = make_cuda_backend(cuda::Context(emulator::driver(), Device::cuda()),
                                     emulator::make_compiler(), /*pooling=*/false, {});
  EXPECT_FALSE(gpu->target().has_cub);
  const std::array<int32_t, 6> elements{3, -1, 2, 0, 0, -5};
  std::array<int64_t, 6> positions{};
  const auto in = gpu->allocate(sizeof elements);
  const auto out = gpu->allocate(sizeof positions);
  gpu->upload(in->address(), elements.data(), sizeof elements);
  const codegen::SortArguments arguments{in->address(), out->address(), 2, 3, int32_ranking, true};
  gpu->call(codegen::LibraryFunction::sort, std::as_bytes(std::span(&arguments, 1)));
  gpu->download(positions.data(), out->address(), sizeof positions);
  EXPECT_EQ(positions, (std::array<int64_t, 6>{1, 2, 0, 2, 0, 1}));
}

}  // namespace
}  // namespace ingot::runtime
