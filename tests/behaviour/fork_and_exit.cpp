// A process may end, or fork, whatever its arrays and its other threads are doing.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ingot/ingot.hpp>
#include <ingot/streams.hpp>
#include <thread>
#include <vector>

#include "support/backend.hpp"
#include "support/environment.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace ingot::test {
namespace {

/// Takes each of the library's locks in turn.
void use_every_lock(const Array& shared) {
  Array own = random::integers(1, 2, {40'000}, int32) + shared(1);
  own(0) = own(1).item<int>() + 1;
  const Array picked = own(array({0, 1}));
  EXPECT_EQ(picked.to_vector<int>(), (std::vector{3, 2}));
  EXPECT_EQ(shared(2).item<int>(), 2);
}

TEST(Exit, StaticAndThreadLocalArraysOutliveMain) {
  expect_in_new_process([] {
    static const Array stored = (counting({1000}) + 1).eval();
    static const Array pending = sum(stored * 2);
    static const Array written = zeros({4}, int32);
    written(0) = 1;
    thread_local const Array local = stored(slice(1, _)) - 1;
    std::jthread([] { thread_local const Array other = (stored + 1).eval(); }).join();
    EXPECT_EQ(stored(999).item<int>(), 1000);
  });
}

TEST(Exit, WorkMayStillBeRunning) {
  expect_in_new_process([] {
    static const Stream stream;
    const StreamScope scope(stream);
    static Array x = counting({runs_on("gpu") ? 100'000'000 : 1000}, float32);
    for (int step = 0; step < 200; ++step) x = (x + 1).eval();
    EXPECT_TRUE(x.is_evaluated());
  });
}

TEST(Exit, MayBeCalledInsideAHostLoop) {
  expect_in_new_process([] {
    static const Array a = counting({100});
    map_inplace<int>(a, [](int value) {
      if (value == 50) std::exit(EXIT_SUCCESS);
      return -value;
    });
    ADD_FAILURE() << "the loop never reached 50";
  });
}

TEST(Exit, OtherThreadsMayBeWorking) {
  expect_in_new_process([] {
    static std::atomic<int> laps = 0;
    for (int index = 0; index < 3; ++index) {
      std::thread([] {
        // It works until it is stopped with the process, or its GPU is.
        try {
          for (Array x = counting({1000}, float32);; ++laps) x = (x + sum(x)).eval();
        } catch (const DeviceError&) {
          return;
        }
      }).detach();
    }
    while (laps < 100) std::this_thread::yield();
  });
}

TEST(Exit, AnotherThreadMayBeMultiplying) {
  expect_in_new_process([] {
    static std::atomic<int> laps = 0;
    std::thread([] {
      const DeviceScope scope(Device::cpu());
      for (const Array a = ones({600, 600}, float32).eval();; ++laps) matmul(a, a).eval();
    }).detach();
    while (laps < 2) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
}

TEST(Exit, AGlobalsDestructorMayCompileAndEvaluateOnTheCpu) {
  const ScratchDirectory empty_cache;
  const ScopedVariable variable("INGOT_CACHE_DIR", empty_cache.path());
  expect_in_new_process([] {
    // It is made first, so it is destroyed after any static that the library makes.
    static struct Report {
      ~Report() {
        if (sum(totals * totals).item<int>() != 14) _exit(EXIT_FAILURE);
      }
      Array totals;
    } report;
    const DeviceScope scope(Device::cpu());
    report.totals = (counting({3}) + 1).eval();
  });
}

TEST(Forking, AChildHasItsParentsValuesAndNoEffectOnThem) {
  const DeviceScope scope(Device::cpu());
  const Array stored = counting({3});
  const Array pending = stored + 1;
  EXPECT_TRUE(Child([&] {
                stored(0) = 7;
                expect_values(pending, {1, 2, 3});
                expect_values(stored, {7, 1, 2});
              }).passed());
  expect_values(stored, {0, 1, 2});
  expect_values(pending, {1, 2, 3});
}

TEST(Forking, AChildWorksWhateverOtherThreadsWereDoing) {
  const DeviceScope scope(Device::cpu());
  const Array shared = counting({3});
  std::vector<std::jthread> busy;
  busy.reserve(3);
  for (int index = 0; index < 3; ++index) {
    busy.emplace_back([&](const std::stop_token& stop) {
      const DeviceScope own_scope(Device::cpu());
      while (!stop.stop_requested()) use_every_lock(shared);
    });
  }
  // The first forks come while the others plan and compile.
  for (int round = 0; round < 30; ++round) {
    ASSERT_TRUE(Child([&] { use_every_lock(shared); }).passed());
  }
}

TEST(Forking, MayComeWhileOtherThreadsOnlyAllocate) {
  const auto allocate = [] {
    const DeviceScope scope(Device::cpu());
    EXPECT_EQ(array(std::vector<int>(1000)).size(), 1000);
  };
  const auto repeat = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) allocate();
  };
  const std::jthread one(repeat);
  const std::jthread other(repeat);
  for (int round = 0; round < 30; ++round) ASSERT_TRUE(Child(allocate).passed());
}

TEST(Forking, MayComeWhileAnotherThreadUsesAnArchive) {
  const ScratchDirectory scratch;
  const auto save_and_load = [&](const char* name) {
    const DeviceScope scope(Device::cpu());
    std::map<std::string, Array> arrays;
    while (arrays.size() < 50) arrays[std::to_string(arrays.size())] = array({1, 2});
    save_npz(scratch / name, arrays);
    EXPECT_EQ(load_npz(scratch / name).size(), 50);
  };
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) save_and_load("parent");
  });
  for (int round = 0; round < 30; ++round) {
    ASSERT_TRUE(Child([&] { save_and_load("child"); }).passed());
  }
}

TEST(Forking, MayComeWhileAnotherThreadMultiplies) {
  // In a child, so that a deadlock ends.
  const Child parent([] {
    constexpr int side = 300;  // Enough for a BLAS to use its threads.
    const Array a = [] {
      const DeviceScope scope(Device::cpu());
      return ones({side, side}, float32).eval();
    }();
    const auto multiply = [&] { EXPECT_EQ(matmul(a, a).eval()(-1, -1).item<float>(), side); };
    multiply();
    const std::jthread busy([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) multiply();
    });
    for (int round = 0; round < 10; ++round) ASSERT_TRUE(Child(multiply).passed());
  });
  EXPECT_TRUE(parent.passed());
}

TEST(Forking, AChildIsRefusedItsParentsGpuAndMayDropItsArrays) {
  if (default_device() == Device::cpu()) GTEST_SKIP() << "It needs a GPU.";
  Array a = (counting({3}) + 1).eval();
  EXPECT_TRUE(Child([&] {
                expect_error_with<DeviceError>([&] { (a + 1).to_vector<int>(); },
                                               {"cuda:0", "a forked child"});
                a = Array();
                const DeviceScope scope(Device::cpu());
                expect_values(counting({3}) + 1, {1, 2, 3});
              }).passed());
  expect_values(a + 1, {2, 3, 4});
}

}  // namespace
}  // namespace ingot::test
