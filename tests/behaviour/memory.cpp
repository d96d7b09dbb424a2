// The memory limit and the pool, as a program sees them.
#include <gtest/gtest.h>

#include <cstdint>
#include <ingot/ingot.hpp>
#include <vector>

#include "support/backend.hpp"
#include "support/environment.hpp"
#include "support/expect.hpp"
#include "support/process.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

constexpr std::int64_t one_mebibyte = 1 << 20;
constexpr std::int64_t one_gibibyte = 1 << 30;

/// It is allocated and never touched.
Array block_of(std::int64_t bytes) { return empty({bytes}, uint8).eval(); }

/// Adds ever smaller blocks, until there is no room for the smallest.
std::vector<Array> fill_device() {
  std::vector<Array> blocks;
  for (std::int64_t bytes = 16 * one_gibibyte; bytes >= 2 * one_mebibyte;) {
    try {
      blocks.push_back(block_of(bytes));
    } catch (const OutOfMemory&) {
      bytes /= 2;
    }
  }
  return blocks;
}

TEST(PeakBytes, StartAgainFromThoseInUse) {
  const Array kept = block_of(one_mebibyte);
  const std::int64_t in_use = stats().bytes_in_use;
  block_of(4 * one_mebibyte);
  EXPECT_GE(stats().peak_bytes, in_use + 4 * one_mebibyte);
  reset_peak_bytes();
  EXPECT_EQ(stats().peak_bytes, in_use);
  block_of(2 * one_mebibyte);
  EXPECT_EQ(stats().peak_bytes, in_use + 2 * one_mebibyte);
}

TEST(MemoryLimit, CountsWhatArraysHoldAndSaysSo) {
  ASSERT_EQ(stats().bytes_in_use, 0);
  const ScopedRoom room(3 * one_mebibyte);
  const Array a = counting({one_mebibyte / 4}, float32);
  Array other = block_of(3 * one_mebibyte / 2);
  const Array doubled = a * 2;
  expect_error<OutOfMemory>([&] { doubled.eval(); },
                            "allocate: no room for 1.0 MiB on " + to_string(default_device()) +
                                ", where arrays hold 2.5 MiB: set_memory_limit allows 3.0 MiB");
  other = Array();
  EXPECT_EQ(doubled(-1).item<int>(), one_mebibyte / 2 - 2);
}

TEST(MemoryLimit, MayBeLoweredBeneathWhatIsHeld) {
  const Array a = counting({1000});
  const ScopedRoom room(-stats().bytes_in_use);
  EXPECT_THROW(block_of(1), OutOfMemory);
  EXPECT_EQ(a(-1).item<int>(), 999);
}

TEST(MemoryLimit, BelongsToOneDevice) {
  if (runs_on("cpu")) GTEST_SKIP() << "There is no other device.";
  const Array a = counting({1000});
  const ScopedRoom room(0);
  const Array on_cpu = a.to(Device::cpu());
  EXPECT_THROW(on_cpu.to(default_device()), OutOfMemory);
}

class MemoryPooling : public testing::Test {
  void SetUp() override {
    if (runs_on("emulator")) GTEST_SKIP() << "The emulator has no pool.";
    if (std::getenv("INGOT_POOL") != nullptr) GTEST_SKIP() << "INGOT_POOL is set.";
    release_pooled_memory();
  }
};

TEST_F(MemoryPooling, KeepsFreedBlocksUntilTheyAreReleased) {
  const void* address = block_of(8 * one_mebibyte).data<void>();
  EXPECT_EQ(stats().bytes_pooled, 8 * one_mebibyte);
  const Array again = block_of(8 * one_mebibyte);
  EXPECT_EQ(again.data<void>(), address);
  EXPECT_EQ(stats().bytes_pooled, 0);

  block_of(one_mebibyte);
  EXPECT_EQ(stats().bytes_pooled, one_mebibyte);
  release_pooled_memory();
  EXPECT_EQ(stats().bytes_pooled, 0);
  EXPECT_EQ(stats().bytes_in_use, 8 * one_mebibyte);
}

TEST_F(MemoryPooling, GivesWayToTheLimit) {
  const ScopedRoom room(10 * one_mebibyte);
  block_of(8 * one_mebibyte);
  const Array kept = block_of(6 * one_mebibyte);
  EXPECT_EQ(stats().bytes_pooled, 0);
}

TEST(UnpooledMemory, IsFreedAtOnce) {
  const ScopedVariable no_pool("INGOT_POOL", "0");
  expect_in_new_process([] {
    expect_values(counting({2}, float32) * 2, {0, 2});
    block_of(8 * one_mebibyte);
    EXPECT_EQ(stats().bytes_pooled, 0);
    EXPECT_EQ(stats().bytes_in_use, 0);
  });
}

TEST(FullMemory, IsAnErrorRatherThanTheEndOfTheProcess) {
  if (!runs_on("cpu")) GTEST_SKIP() << "Other tests share the GPU.";
  // In a process of its own, since the peak never falls and other tests measure from it.
  expect_in_new_process([] {
    const std::int64_t installed =
        bytes_listed("/proc/meminfo", "MemTotal:") + bytes_listed("/proc/meminfo", "SwapTotal:");
    std::vector<Array> blocks = fill_device();
    // Other processes may free some memory meanwhile.
    const auto take_the_rest = [&] {
      while (stats().bytes_in_use <= installed) blocks.push_back(block_of(one_gibibyte));
    };
    expect_error_with<OutOfMemory>(take_the_rest,
                                   {"no room for 1.0 GiB on cpu", "the device's memory is full"});
    EXPECT_LE(stats().bytes_in_use, installed);
  });
}

// ---- These need the device to themselves.

class LargeMemory : public MemoryPooling {};

TEST_F(LargeMemory, ReleasedBlocksGoBackToTheSystem) {
  const auto held = [] {
    return runs_on("cpu") ? bytes_listed("/proc/self/status", "VmRSS:") : -free_device_bytes();
  };
  ones({one_gibibyte}, uint8).eval();
  synchronize();
  const std::int64_t with_pool = held();
  release_pooled_memory();
  EXPECT_GE(with_pool - held(), one_gibibyte * 9 / 10);
}

TEST_F(LargeMemory, AFullDeviceWorksAgainOnceThereIsRoom) {
  const Array a = ones({4096, 4096}, float32).eval();
  const Array result = cumsum(sort(matmul(a, a) - arange(4096).astype(float32))(_, -1));
  std::vector<Array> blocks = fill_device();
  // So large that no other process will happen to make room for it.
  const Array spare = empty({blocks.front().size() / 2}, uint8);
  EXPECT_THROW(eval(result, spare), OutOfMemory);
  EXPECT_EQ(a(-1, -1).item<int>(), 1);

  // All the room is now in the pool, in a block of a size that nothing asks for.
  blocks.erase(blocks.begin());
  eval(result, spare);
  EXPECT_EQ(result(-1).item<int>(), 4096 * 4096);
}

}  // namespace
}  // namespace ingot::test
