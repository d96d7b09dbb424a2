// The emulator runs CUDA as a GPU would, and catches the mistakes that it claims to.
#include "emulator/emulator.hpp"

#include "runtime/support.hpp"

namespace ingot::runtime {
namespace {

using testing::Each;
using testing::ElementsAre;

enum class Case : int {
  untouched,
  store,
  load,
  vector_load,
  shared_store,
  shared_load,
  reverse,
  reverse_without_barrier,
  shuffles,
  short_mask,
  absent_lane,
  divergent_barriers,
  last_block
};

/// One kernel for all cases, to spend one compile.
const codegen::Source cases{"cases", R"(
enum Case {
  untouched, store, load, vector_load, shared_store, shared_load, reverse, reverse_without_barrier,
  shuffles, short_mask, absent_lane, divergent_barriers, last_block
};
struct Arguments { unsigned* data; unsigned* counters; Case which; int index; };
struct alignas(16) Vector { unsigned lanes[4]; };

template <class T> __device__ __forceinline__ T* scratch() {
  __shared__ T values[512];
  return values;
}

extern "C" __global__ void __launch_bounds__(512, 2) cases(const Arguments args) {
  __shared__ unsigned few[8];
  unsigned* const data = args.data;
  const unsigned t = threadIdx.x;
  const unsigned id = blockIdx.x * blockDim.x + t;
  switch (args.which) {
    case untouched: break;
    case store: data[args.index] = 1; break;
    case load: data[0] = data[args.index]; break;
    case vector_load: {
      const Vector vector = *reinterpret_cast<const Vector*>(data + args.index);
      data[0] = vector.lanes[3];
      break;
    }
    case shared_store: few[args.index] = 1; break;
    case shared_load: data[id] = scratch<unsigned>()[t]; scratch<unsigned>()[t] = 0; break;
    case reverse:
    case reverse_without_barrier:
      scratch<unsigned>()[t] = id;
      if (args.which == reverse) __syncthreads();
      data[id] = scratch<unsigned>()[blockDim.x - 1 - t];
      break;
    case shuffles:
      data[4 * t] = __shfl_sync(~0u, t, 11, 8);
      data[4 * t + 1] = __shfl_down_sync(~0u, t, 3, 8);
      data[4 * t + 2] = __shfl_up_sync(~0u, t, 3, 8);
      data[4 * t + 3] = __shfl_xor_sync(~0u, t, 5);
      break;
    case short_mask:
      if (t < 16) __syncwarp();
      __syncthreads();
      break;
    case absent_lane: data[t] = __shfl_down_sync(~0u, t, 1); break;
    case divergent_barriers:
      if (t < 32) __syncthreads();
      else __syncthreads();
      break;
    case last_block:
      atomicAdd(data, id);
      atomicMax(data + 1, id);
      atomicCAS(data + 2, 0u, __umulhi(1u << 31, 14u));
      __threadfence();
      __syncthreads();
      if (t == 0 && atomicInc(args.counters, gridDim.x - 1) == gridDim.x - 1) data[3] = __ldcg(data);
      break;
  }
}
)"};

constexpr unsigned poison = ~0U;

Backend& gpu() {
  static Backend* const instance = emulator::make_backend().release();
  return *instance;
}

void run_on(std::byte* data, Case which, codegen::Grid grid, int index = 0) {
  struct Arguments {
    std::byte* data;
    uint32_t* counters;
    Case which;
    int index;
  };
  launch(gpu(), *load_one(gpu(), cases), grid, Arguments{data, gpu().counters(), which, index});
}

std::vector<unsigned> run(Case which, codegen::Grid grid, int64_t words, int index = 0) {
  const auto data = gpu().allocate(words * 4);
  run_on(data->address(), which, grid, index);
  return download<unsigned>(gpu(), *data);
}

auto running(Case which, codegen::Grid grid, int64_t words, int index = 0) {
  return [=] { run(which, grid, words, index); };
}

TEST(Emulator, IsASmallHopper) {
  EXPECT_EQ(gpu().target().name(), "sm_90");
  EXPECT_EQ(gpu().target().multiprocessors, 4);
}

TEST(Emulator, BarriersOrderSharedMemory) {
  constexpr unsigned threads = 77;
  std::vector<unsigned> expected;
  for (unsigned id = 0; id < 3 * threads; ++id) {
    expected.push_back(id / threads * threads + threads - 1 - id % threads);
  }
  EXPECT_EQ(run(Case::reverse, {3, threads}, std::ssize(expected)), expected);
  EXPECT_THAT(run(Case::reverse_without_barrier, {3, threads}, std::ssize(expected)),
              testing::Contains(poison));
}

TEST(Emulator, ShufflesStayWithinTheirWidth) {
  std::vector<unsigned> expected;
  for (unsigned t = 0; t < 64; ++t) {
    expected.insert(expected.end(),
                    {t / 8 * 8 + 3, t % 8 < 5 ? t + 3 : t, t % 8 >= 3 ? t - 3 : t, t ^ 5});
  }
  EXPECT_EQ(run(Case::shuffles, {1, 64}, std::ssize(expected)), expected);
}

TEST(Emulator, TheLastBlockSeesEveryAtomic) {
  for (int repeat = 0; repeat < 2; ++repeat) {
    const auto data = upload(gpu(), std::vector<unsigned>(4));
    run_on(data->address(), Case::last_block, {5, 40});
    EXPECT_THAT(download<unsigned>(gpu(), *data), ElementsAre(19900, 199, 7, 19900));
  }
}

TEST(Emulator, WhatIsUndefinedIsPoison) {
  EXPECT_THAT(run(Case::untouched, {1, 1}, 100), Each(poison));
  EXPECT_THAT(run(Case::shared_load, {2, 32}, 64), Each(poison));
  EXPECT_THAT(run(Case::absent_lane, {1, 3}, 3), ElementsAre(1, 2, poison));
}

TEST(Emulator, CatchesAccessesOutOfBounds) {
  EXPECT_THAT(run(Case::store, {1, 1}, 2, 1), ElementsAre(poison, 1));
  EXPECT_THAT(running(Case::store, {1, 1}, 2, 2),
              throws<DeviceError>("cases<<<1, 1>>>: a write just after a block of 8 bytes"));
  EXPECT_THAT(running(Case::store, {1, 1}, 2, -1), throws<DeviceError>("a write just before"));
  EXPECT_THAT(running(Case::load, {1, 1}, 16, 16),
              throws<DeviceError>("thread 0 of block 0", "offset 64 of a block of 64 bytes"));
  EXPECT_THAT(running(Case::load, {1, 1}, 16, -5000), throws<DeviceError>("offset -20000"));
  EXPECT_THAT(running(Case::shared_store, {1, 1}, 1, 8), throws<DeviceError>("shared array"));

  const auto data = gpu().allocate(8);
  EXPECT_THAT([&] { gpu().upload(data->address(), "123456789", 9); },
              throws<DeviceError>("9 bytes from offset 0 of a block of 8 bytes"));
}

TEST(Emulator, CatchesAUseAfterFree) {
  load_one(gpu(), cases);
  std::byte* const freed = gpu().allocate(4)->address();
  EXPECT_THAT([&] { run_on(freed, Case::store, {1, 1}); }, throws<DeviceError>("no live block"));
}

TEST(Emulator, CatchesAMisalignedVector) {
  EXPECT_NO_THROW(run(Case::vector_load, {1, 1}, 16, 4));
  EXPECT_THAT(running(Case::vector_load, {1, 1}, 16, 2), throws<DeviceError>("misaligned"));
}

TEST(Emulator, CatchesDivergentBarriers) {
  EXPECT_THAT(running(Case::divergent_barriers, {1, 64}, 1),
              throws<DeviceError>("threads 0 and 32 of block 0 wait at different barriers"));
  EXPECT_THAT(running(Case::short_mask, {1, 32}, 1), throws<DeviceError>("the mask 0xffffffff"));
}

TEST(Emulator, CatchesLaunchesBeyondLimits) {
  EXPECT_NO_THROW(run(Case::reverse, {1, 512}, 512));
  EXPECT_THAT(running(Case::untouched, {1, 513}, 1),
              throws<DeviceError>("a block of 513 threads, where the limit is 512"));

  const auto hog = load_one(gpu(), {"hog", R"(
    struct Arguments { int index; };
    extern "C" __global__ void hog(const Arguments args) {
      __shared__ char bytes[50 * 1024];
      bytes[args.index] = bytes[0];
    })"});
  EXPECT_THAT([&] { launch(gpu(), *hog, {1, 1025}, 0); }, throws<DeviceError>("limit is 1024"));
  EXPECT_THAT([&] { launch(gpu(), *hog, {1, 1024}, 0); }, throws<DeviceError>("shared memory"));
}

}  // namespace
}  // namespace ingot::runtime
