// The embedded CUB part loads anywhere, and a GPU without one still sorts.
#include "routines/cub/cub.hpp"

#include <gtest/gtest.h>

#include <array>
#include <span>

#include "emulator/emulator.hpp"
#include "ingot/ingot.hpp"
#include "routines/sort/sort.hpp"
#include "runtime/cuda/cub_image.hpp"
#include "runtime/support.hpp"

namespace ingot::runtime {
namespace {

constexpr routines::Ranking int32_ranking{4, 0x8000'0000, 0};

TEST(CubPart, SuitsAGpuThatHasACubinOrADriverThatReadsItsPtx) {
  const auto suits = [](int nvcc, const std::vector<int>& architectures, int driver, int gpu) {
    return cuda::cub_part_suits({"image", nvcc, architectures}, {driver, gpu});
  };
  EXPECT_TRUE(suits(13020, {75, 80, 90}, 13000, 89));
  EXPECT_TRUE(suits(13020, {75, 80, 90}, 13020, 100));
  EXPECT_FALSE(suits(13020, {75, 80, 90}, 13000, 100));
  EXPECT_TRUE(suits(13020, {90, 100, 120}, 13000, 103));
  EXPECT_FALSE(suits(13000, {90, 100, 120}, 13000, 110));
  EXPECT_FALSE(suits(13000, {75, 80, 90}, 12040, 90));
  EXPECT_FALSE(suits(13000, {75, 80, 90}, 13000, 70));
  EXPECT_TRUE(suits(12090, {70, 75}, 13000, 70));
  EXPECT_FALSE(cuda::cub_part_suits({"", 0, {}}, {}));
}

TEST(CubPart, LoadsFromMemory) {
  const cuda::CubImage image = cuda::cub_image();
  if (image.bytes.empty()) GTEST_SKIP() << "the library was built without nvcc";
  EXPECT_TRUE(cuda::cub_part_suits(image, {image.cuda_version, image.architectures.front()}));

  // Short rows need no scratch, and saying so needs no GPU.
  const routines::SortArguments arguments{.rows = 5, .length = 100, .ranking = int32_ranking};
  size_t bytes = 1;
  EXPECT_STREQ(routines::embedded_cub_part()->sort(&arguments, nullptr, &bytes, nullptr).error,
               nullptr);
  EXPECT_EQ(bytes, 0);
}

TEST(CubPart, WithoutItRowsAreSortedOnTheGpu) {
  const auto gpu = emulator::make_backend(cuda::Context(emulator::driver(), Device::cuda()),
                                          emulator::make_compiler(), /*pooling=*/false, {});
  EXPECT_FALSE(gpu->target().has_cub);
  const std::array<int32_t, 6> elements{3, -1, 2, 0, 0, -5};
  std::array<int64_t, 6> positions{};
  const auto in = gpu->allocate(sizeof elements);
  const auto out = gpu->allocate(sizeof positions);
  gpu->upload(in->address(), elements.data(), sizeof elements);
  const routines::SortArguments arguments{in->address(), out->address(), 2, 3, int32_ranking, true};
  const Stats before = stats();
  call_library(*gpu, arguments);
  EXPECT_EQ(stats().syncs, before.syncs);
  EXPECT_EQ(stats().host_transfers, before.host_transfers);
  gpu->download(positions.data(), out->address(), sizeof positions);
  EXPECT_EQ(positions, (std::array<int64_t, 6>{1, 2, 0, 2, 0, 1}));
}

}  // namespace
}  // namespace ingot::runtime
