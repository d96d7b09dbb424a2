// Memory pools, the thread pool, devices and the settings that govern them.
#include <atomic>
#include <cstring>
#include <limits>
#include <map>

#include "emulator/emulator.hpp"
#include "ingot/process.hpp"
#include "runtime/cpu/host_memory.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/devices.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/os/thread_pool.hpp"
#include "runtime/support.hpp"

namespace ingot::runtime {
namespace {

constexpr int64_t mebibyte = 1 << 20;
constexpr int64_t unlimited = std::numeric_limits<int64_t>::max();

/// Keeps the books of a device of `room` bytes. Its blocks are addresses and nothing more.
struct FakeMemory final : MemorySource {
  ~FakeMemory() override { EXPECT_EQ(held, 0); }

  std::byte* acquire(int64_t bytes) override {
    if (held + bytes > room) return nullptr;
    held += bytes;
    ++acquisitions;
    auto* block = new std::byte;
    sizes[block] = bytes;
    return block;
  }

  void release(std::byte* block, int64_t bytes) noexcept override {
    EXPECT_EQ(sizes.extract(block).mapped(), bytes);
    held -= bytes;
    delete block;
  }

  void trim() override { ++trims; }

  int64_t room = unlimited;
  int64_t held = 0;
  int acquisitions = 0;
  int trims = 0;
  std::map<std::byte*, int64_t> sizes;
};

class Pool : public testing::Test {
 protected:
  FakeMemory memory;
  MemoryPool pool{Device::cuda(1), memory, 4096 * mebibyte};
};

TEST_F(Pool, BlocksAreLargeEnoughAndWasteLittle) {
  for (int64_t bytes = 0; bytes < (int64_t{1} << 36); bytes += 1 + bytes / 50) {
    const auto allocation = pool.allocate(bytes);
    const int64_t block = memory.sizes.at(allocation->address());
    ASSERT_EQ(allocation->bytes(), bytes);
    ASSERT_GE(block, bytes);
    ASSERT_LE(block, bytes + std::max<int64_t>(64, bytes / 16));
  }
}

TEST_F(Pool, ALoopReusesItsBlocks) {
  for (int step = 0; step < 1000; ++step) {
    const std::array live{pool.allocate(8), pool.allocate(8), pool.allocate(500 * mebibyte)};
  }
  EXPECT_EQ(memory.acquisitions, 3);
  EXPECT_EQ(pool.bytes_pooled(), memory.held);
}

TEST_F(Pool, SizesThatAreLeftBehindDoNotPileUp) {
  for (int64_t bytes = mebibyte; bytes <= 200 * mebibyte; bytes += mebibyte) {
    pool.allocate(bytes);
    ASSERT_LE(memory.held, 256 * mebibyte + 3 * bytes);
  }
}

TEST_F(Pool, AGpusSmallBlocksDoNotDependOnTheOrderOfFreeing) {
  const auto turn = [&](std::array<int, 3> order) {
    std::array live{pool.allocate(8), pool.allocate(8), pool.allocate(8)};
    const std::array addresses{live[0]->address(), live[1]->address(), live[2]->address()};
    for (const int index : order) live[index].reset();
    return addresses;
  };
  turn({0, 1, 2});
  const auto usual = turn({1, 2, 0});
  EXPECT_EQ(turn({0, 2, 1}), usual);
  EXPECT_EQ(turn({2, 1, 0}), usual);
}

TEST_F(Pool, KeepsNoMoreThanItsCapacity) {
  MemoryPool small(Device::cpu(), memory, 4096);
  std::vector<std::unique_ptr<Allocation>> live;
  for (const int bytes : {5000, 4096, 1024, 2048, 2048, 3072})
    live.push_back(small.allocate(bytes));
  for (auto& allocation : live) {
    allocation.reset();
    EXPECT_LE(small.bytes_pooled(), 4096);
  }
  EXPECT_EQ(memory.held, 3072);
}

TEST_F(Pool, WithNoCapacityBlocksAreExactAndNeverKept) {
  MemoryPool none_kept(Device::cpu(), memory, 0);
  auto allocation = none_kept.allocate(1001);
  EXPECT_EQ(memory.held, 1001);
  allocation.reset();
  EXPECT_EQ(memory.held, 0);
}

TEST_F(Pool, EmptiesItselfAndRetriesBeforeItFails) {
  memory.room = 10 * mebibyte;
  pool.allocate(8 * mebibyte);
  auto held = pool.allocate(6 * mebibyte);
  EXPECT_EQ(memory.trims, 1);

  const int64_t in_use = stats().bytes_in_use;
  EXPECT_THAT([&] { pool.allocate(5 * mebibyte); },
              throws<OutOfMemory>("allocate: no room for 5.0 MiB on cuda:1, where arrays hold "
                                  "6.0 MiB: the device's memory is full"));
  EXPECT_THAT([&] { pool.allocate(unlimited); }, throws<OutOfMemory>("8.0 EiB", "no device has"));
  EXPECT_EQ(stats().bytes_in_use, in_use);
  held.reset();
  EXPECT_NO_THROW(pool.allocate(5 * mebibyte));
}

TEST_F(Pool, TheLimitBoundsLiveBytesAndEmptiesThePool) {
  pool.allocate(mebibyte);
  pool.set_limit(1000);
  EXPECT_EQ(memory.held, 0);
  auto held = pool.allocate(600);
  EXPECT_THAT([&] { pool.allocate(401); },
              throws<OutOfMemory>("401 bytes", "600 bytes", "set_memory_limit allows 1000 bytes"));
  EXPECT_NO_THROW(pool.allocate(400));
  held.reset();
  EXPECT_NO_THROW(pool.allocate(1000));
}

TEST(HostMemory, LargeBlocksStartOnHugePages) {
  HostMemory memory;
  for (const int64_t bytes : {2 * mebibyte, 5 * mebibyte + 1}) {
    std::byte* block = memory.acquire(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % (2 * mebibyte), 0);
    std::memset(block, 1, bytes);
    memory.release(block, bytes);
  }
}

TEST(Process, LimitsAndReleasesTheCpusMemory) {
  Backend& cpu = backend(Device::cpu());
  cpu.allocate(mebibyte);
  EXPECT_GE(stats().bytes_pooled, mebibyte);
  release_pooled_memory();
  EXPECT_EQ(stats().bytes_pooled, 0);

  set_memory_limit(100, Device::cpu());
  EXPECT_THAT([&] { cpu.allocate(101); }, throws<OutOfMemory>("on cpu"));
  set_memory_limit(unlimited, Device::cpu());
  EXPECT_NO_THROW(cpu.allocate(101));
  EXPECT_THAT([] { set_memory_limit(-1, Device::cpu()); },
              throws<ValueError>("set_memory_limit: the limit -1 is negative"));
}

template <class Body>
void run_tasks(ThreadPool& pool, int64_t tasks, const Body& body) {
  const TaskFunction call = [](const void* context, long long first, long long end) {
    for (long long task = first; task < end; ++task) (*static_cast<const Body*>(context))(task);
  };
  pool.run(tasks, call, &body);
}

TEST(Threads, EveryTaskRunsOnce) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    on_threads(3, [&](int) {
      for (int tasks = 0; tasks < 3000; tasks += 1 + tasks / 20) {
        std::vector<int> runs(tasks);
        run_tasks(pool, tasks, [&](int64_t task) { ++runs.at(task); });
        ASSERT_EQ(runs, std::vector(tasks, 1));
      }
    });
  }
}

TEST(Threads, OthersTakeOverFromAThreadThatIsHeldUp) {
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));  // The worker falls asleep.
  std::atomic<int> done = 0;
  run_tasks(pool, 10, [&](int64_t task) {
    for (int wait = 0; task == 0 && done < 9 && wait < 10'000; ++wait) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    EXPECT_EQ(task == 0, ++done == 10);
  });
}

TEST(Devices, NamesAreParsed) {
  EXPECT_EQ(parse_device("cpu"), Device::cpu());
  EXPECT_EQ(parse_device("cuda"), Device::cuda(0));
  EXPECT_EQ(parse_device("cuda:12"), Device::cuda(12));
  for (const std::string name : {"gpu", "CPU", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_THAT([&] { parse_device(name); },
                throws<DeviceError>("INGOT_DEVICE: '" + name + "' is not 'cpu', 'cuda' or"));
  }
}

TEST(Devices, AMissingGpuIsReportedAndChangesNothing) {
  const DeviceScope scope(Device::cpu());
  const char* reason = gpu_is_present() ? "the driver finds" : "NVIDIA driver";
  EXPECT_THAT([] { const DeviceScope missing(Device::cuda(63)); },
              throws<DeviceError>("cuda:63 is not available", reason));
  EXPECT_THAT([] { backend(Device::cuda(64)); }, throws<DeviceError>("supports 64 GPUs"));
  EXPECT_EQ(default_device(), Device::cpu());
}

TEST(Devices, ScopesNestAndBelongToTheirThread) {
  expect_in_new_process([] {
    const ScopedVariable variable("INGOT_DEVICE", "cuda:63");
    EXPECT_THAT(default_device, throws<DeviceError>("INGOT_DEVICE: cuda:63 is not available"));
    setenv("INGOT_DEVICE", "cpu", 1);
    install_backend(Device::cuda(5), emulator::make_backend());

    const DeviceScope outer(Device::cuda(5));
    on_threads(1, [](int) { EXPECT_EQ(default_device(), Device::cpu()); });
    {
      const DeviceScope inner(Device::cpu());
      EXPECT_EQ(default_device(), Device::cpu());
    }
    EXPECT_EQ(default_device(), Device::cuda(5));
  });
}

TEST(Settings, ThreadsAndPoolingFollowTheEnvironment) {
  expect_in_new_process([] {
    const ScopedVariable threads("INGOT_THREADS", "0");
    const ScopedVariable pooling("INGOT_POOL", "0");
    EXPECT_THAT([] { backend(Device::cpu()); },
                throws<ValueError>("INGOT_THREADS: '0' is not an integer from 1 to 4096"));
    setenv("INGOT_THREADS", "3", 1);
    EXPECT_EQ(thread_count(), 3);
    backend(Device::cpu()).allocate(100);
    EXPECT_EQ(stats().bytes_pooled, 0);
  });
}

TEST(Process, GlobalsMayUseABackendAfterMainEnds) {
  expect_in_new_process([] {
    // It is made before the back end, so it is destroyed after anything that the back end made.
    static struct Global {
      ~Global() {
        if (download<int>(backend(Device::cpu()), *data).back() != 7) _exit(EXIT_FAILURE);
      }
      std::unique_ptr<Allocation> data;
    } global;
    global.data = upload(backend(Device::cpu()), std::vector(1'000'000, 7));
  });
}

TEST(Settings, SizesAreParsed) {
  EXPECT_EQ(parse_bytes("0"), 0);
  EXPECT_EQ(parse_bytes("4096B"), 4096);
  EXPECT_EQ(parse_bytes("3k"), 3072);
  EXPECT_EQ(parse_bytes("500MB"), 500 * mebibyte);
  EXPECT_EQ(parse_bytes("2 GiB"), 2048 * mebibyte);
  for (const char* bad : {"", "G", "-1", "1.5G", "1X", "1Gb ", "8E", "99999999999999999999"}) {
    EXPECT_EQ(parse_bytes(bad), std::nullopt) << bad;
  }
}

}  // namespace
}  // namespace ingot::runtime
