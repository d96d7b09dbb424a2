// Backend's contract, on the CPU, on the emulator with a pool, and on a GPU where there is one.
#include <fmt/format.h>

#include <mutex>
#include <numeric>

#include "emulator/emulator.hpp"
#include "ingot/process.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/support.hpp"

namespace ingot::runtime {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr int block_size = 128;

/// Adds a constant to each element, and raises the flag at a negative one.
codegen::Source adder(const Target& target, int constant) {
  const std::string shared = fmt::format(R"(
#include "runtime_kernels/prelude.hpp"
using namespace ingot::kernel;
struct Arguments {{ i32* data; i64 size; }};
INGOT_INLINE void add_at(const Arguments& args, i64 i) {{
  if (i >= args.size) return;
  args.data[i] += {};
}})",
                                         constant);
  if (target.is_gpu()) {
    return {"add", shared + R"(
extern "C" __global__ void add(const Arguments args) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  add_at(args, i64(blockIdx.x) * blockDim.x + threadIdx.x);
})"};
  }
  return {"add", shared + R"(
extern "C" void add(const Arguments* args, long long first, long long end) {
  for (i64 i = first * 128; i < end * 128; ++i) add_at(*args, i);
})"};
}

void add(Backend& backend, int constant, const Allocation& data) {
  struct Arguments {
    std::byte* data;
    int64_t size;
  };
  const int64_t size = data.bytes() / 4;
  launch(backend, *load_one(backend, adder(backend.target(), constant)),
         {(size + block_size - 1) / block_size, block_size}, Arguments{data.address(), size});
}

std::vector<int> counting(int64_t size, int from = 0) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), from);
  return values;
}

std::unique_ptr<Backend> pooled_backend(const cuda::Driver& driver) {
  return emulator::make_backend(cuda::Context(driver, Device::cuda()), emulator::make_compiler(),
                                true);
}

Backend& emulated() {
  static Backend* const instance = pooled_backend(emulator::driver()).release();
  return *instance;
}

class Backends : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "gpu" && !gpu_is_present()) GTEST_SKIP() << "There is no GPU.";
  }

  static Backend& device() {
    if (GetParam() == "emulator") return emulated();
    return backend(GetParam() == "gpu" ? Device::cuda() : Device::cpu());
  }
};

INSTANTIATE_TEST_SUITE_P(On, Backends, testing::Values("cpu", "emulator", "gpu"),
                         [](const auto& named) { return named.param; });

TEST_P(Backends, WorkRunsInOrder) {
  constexpr int size = 100'003;
  const auto data = upload(device(), counting(size));
  const auto snapshot = device().allocate(data->bytes());
  for (int step = 0; step < 20; ++step) add(device(), 1, *data);
  device().copy(snapshot->address(), data->address(), data->bytes());
  add(device(), 100, *data);
  EXPECT_EQ(download<int>(device(), *snapshot), counting(size, 20));
  EXPECT_EQ(download<int>(device(), *data), counting(size, 120));
}

TEST_P(Backends, TransfersOfEverySizeArrive) {
  // The last goes round the ring of staging buffers.
  for (const int size : {0, 1, 65'536, 65'537, 2'097'152, 11'000'001}) {
    const std::vector<int> values = counting(size, size);
    const auto data = upload(device(), values);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data->address()) % 64, 0);
    EXPECT_TRUE(download<int>(device(), *data) == values) << size;
  }
}

TEST_P(Backends, AnUploadsSourceMayBeReusedAtOnce) {
  constexpr int64_t rows = 600;
  constexpr int64_t columns = 1001;
  const auto data = device().allocate(rows * columns * 4);
  std::vector<int> row(columns);
  for (int index = 0; index < rows; ++index) {
    std::iota(row.begin(), row.end(), index * columns);
    device().upload(data->address() + index * columns * 4, row.data(), columns * 4);
  }
  EXPECT_TRUE(download<int>(device(), *data) == counting(rows * columns));
}

TEST_P(Backends, CountersStartAtZero) {
  std::vector<uint32_t> counters(codegen::counter_count, 1);
  device().download(counters.data(), reinterpret_cast<std::byte*>(device().counters()),
                    codegen::counter_count * 4);
  EXPECT_THAT(counters, Each(0));
}

TEST_P(Backends, ThreadsShareADevice) {
  std::mutex turn;
  on_threads(8, [&](int thread) {
    for (int round = 0; round < 10; ++round) {
      const int size = 1000 + 40'000 * thread;
      const auto data = upload(device(), counting(size, round));
      {
        const std::lock_guard guard(turn);
        add(device(), 1, *data);
      }
      EXPECT_TRUE(download<int>(device(), *data) == counting(size, round + 1));
    }
  });
}

TEST_P(Backends, FreedMemoryIsPooledAndReleased) {
  constexpr int64_t bytes = 3 << 20;
  MemoryPool& pool = device().memory();
  pool.release_pooled();
  const std::byte* first = device().allocate(bytes)->address();
  EXPECT_EQ(pool.bytes_pooled(), bytes);
  EXPECT_EQ(device().allocate(bytes - 100)->address(), first);
  pool.release_pooled();
  EXPECT_EQ(pool.bytes_pooled(), 0);
}

TEST_P(Backends, WorksOnAfterRunningOutOfMemory) {
  const auto data = upload(device(), std::vector{1, 2});
  EXPECT_THAT([] { device().allocate(int64_t{1} << 50); },
              throws<OutOfMemory>("no room for 1.0 PiB", "memory is full"));
  add(device(), 1, *data);
  EXPECT_THAT(download<int>(device(), *data), ElementsAre(2, 3));
}

TEST_P(Backends, ACompileErrorQuotesTheCompiler) {
  EXPECT_THAT(
      [] {
        load_one(device(), {"broken", "int x = misspelt_name;"});
      },
      throws<CompileError>("compile broken: ", "misspelt_name"));
}

TEST_P(Backends, StatsCountWhatHappens) {
  const int on_gpu = device().target().is_gpu() ? 1 : 0;
  add(device(), 1, *upload(device(), counting(10)));
  const Stats before = stats();
  const auto data = upload(device(), counting(10));
  add(device(), 1, *data);
  download<int>(device(), *data);
  const Stats after = stats();
  EXPECT_EQ(after.kernels - before.kernels, 1);
  EXPECT_EQ(after.compiles + after.disk_hits, before.compiles + before.disk_hits);
  EXPECT_EQ(after.host_transfers - before.host_transfers, 2 * on_gpu);
  EXPECT_EQ(after.syncs - before.syncs, on_gpu);
  EXPECT_EQ(after.bytes_in_use - before.bytes_in_use, 40);
  EXPECT_GE(after.peak_bytes, after.bytes_in_use);
}

TEST(CudaBackend, ASteadyLoopCallsTheDriverOnlyToLaunch) {
  static int allocations = 0;
  static int overlapping_launches = 0;
  static cuda::Driver driver = emulator::driver();
  driver.mem_alloc_from_pool_async = [](auto... parameters) {
    ++allocations;
    return emulator::driver().mem_alloc_from_pool_async(parameters...);
  };
  driver.launch_kernel_ex = [](const cuda::LaunchConfig* config, auto... rest) {
    if (config->attribute_count == 1) overlapping_launches += config->attributes->value[0];
    return emulator::driver().launch_kernel_ex(config, rest...);
  };
  allocations = overlapping_launches = 0;

  const auto gpu = pooled_backend(driver);
  for (int step = 0; step < 10; ++step) add(*gpu, 1, *gpu->allocate(4096));
  EXPECT_EQ(allocations, 1);
  EXPECT_EQ(overlapping_launches, 10);
}

TEST(CudaBackend, PutsBackTheThreadsOwnContext) {
  const cuda::Driver& driver = emulator::driver();
  int storage = 0;
  auto* const other = reinterpret_cast<cuda::ContextHandle>(&storage);
  driver.ctx_set_current(other);
  add(emulated(), 1, *upload(emulated(), counting(10)));
  cuda::ContextHandle current = nullptr;
  driver.ctx_get_current(&current);
  driver.ctx_set_current(nullptr);
  EXPECT_EQ(current, other);
}

TEST(CudaBackend, SaysHowManyGpusThereAre) {
  EXPECT_THAT([] { cuda::Context(emulator::driver(), Device::cuda(1)); },
              throws<DeviceError>("the driver finds 1 GPU"));
}

TEST(Fork, AChildIsRefusedItsParentsGpu) {
  auto data = upload(emulated(), counting(10));
  EXPECT_TRUE(Child([&] {
                EXPECT_THAT([&] { download<int>(emulated(), *data); },
                            throws<DeviceError>("cuda:0", "a forked child"));
                data.reset();
                emulated().synchronize();
                emulated().memory().release_pooled();
              }).passed());
}

TEST(Fork, MemoryIsFreedWhileAForkWaits) {
  // In a child, so that a deadlock ends.
  const Child parent([] {
    auto data = upload(backend(Device::cpu()), counting(10));
    std::jthread forker;
    const ForkGuard no_fork;
    forker = std::jthread([] { EXPECT_TRUE(Child([] {}).passed()); });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::jthread([&] { data.reset(); }).join();
    EXPECT_EQ(data, nullptr);
  });
  EXPECT_TRUE(parent.passed());
}

TEST(Fork, AChildUsesTheCpuWhateverOtherThreadsWereDoing) {
  Backend& cpu = backend(Device::cpu());
  const std::vector<int> values = counting(500'000);
  const std::vector<int> incremented = counting(500'000, 1);
  const auto work = [&] {
    const auto data = upload(cpu, values);
    add(cpu, 1, *data);
    EXPECT_TRUE(download<int>(cpu, *data) == incremented);
  };
  work();
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) work();
  });
  for (int round = 0; round < 20; ++round) ASSERT_TRUE(Child(work).passed());
}

}  // namespace
}  // namespace ingot::runtime
