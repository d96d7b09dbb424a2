// What other threads can do while one is in a long CPU kernel.
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <ingot/ingot.hpp>
#include <latch>
#include <thread>
#include <vector>

#include "support/expect.hpp"
#include "support/faulty_backend.hpp"

namespace ingot::test {
namespace {

class LongKernels : public testing::Test {
 protected:
  static constexpr int length = 1 << 18;

  /// Runs `work` on another thread, which stays in its first kernel until let_kernel_end().
  void stall_in(const std::function<void()>& work) {
    (*backend_).after_launch = [this] {
      if (!is_first_.exchange(false)) return;
      is_in_kernel_.count_down();
      EXPECT_EQ(may_end_.get_future().wait_for(std::chrono::seconds(60)),
                std::future_status::ready);
    };
    busy_ = std::jthread(work);
    is_in_kernel_.wait();
  }

  void let_kernel_end() {
    may_end_.set_value();
    busy_.join();
  }

  void expect_wait_for_kernel(const std::function<void()>& work) {
    std::future<void> done = std::async(std::launch::async, work);
    EXPECT_EQ(done.wait_for(std::chrono::milliseconds(300)), std::future_status::timeout);
    let_kernel_end();
    done.get();
  }

 private:
  const DeviceScope scope_{Device::cpu()};
  const FaultyBackend::Scope backend_;
  std::latch is_in_kernel_{1};
  std::promise<void> may_end_;
  std::atomic<bool> is_first_ = true;
  std::jthread busy_;
};

TEST_F(LongKernels, HoldUpOnlyTheThreadsThatNeedThem) {
  const Array large = counting({length}).eval();
  const Array doubled = large * 2;
  stall_in([&] { doubled.eval(); });
  EXPECT_EQ(sum(counting({4})).item<int>(), 6);
  EXPECT_EQ(max(large + 1).item<int>(), length);
  expect_wait_for_kernel([&] { EXPECT_EQ(max(doubled).item<int>(), 2 * length - 2); });
}

TEST_F(LongKernels, KeepTheOldValueOfAnArrayThatIsWritten) {
  const Array source = counting({4 * length}).eval();
  const Array picked = source((counting({length}) * 3).eval()) + 1;
  stall_in([&] { picked.eval(); });
  source(slice(_, 10)) = -1;
  EXPECT_EQ(min(source).item<int>(), -1);
  let_kernel_end();
  expect_values(picked(slice(_, 2)), {1, 4});
}

TEST_F(LongKernels, AreLeftOutOfAnotherThreadsLoop) {
  Array x = counting({length}).eval();
  for (int step = 0; step < 20; ++step) x = flip(x) + 1;
  const Array snapshot = x.copy();
  stall_in([&] { snapshot.eval(); });
  expect_wait_for_kernel([&] {
    for (int step = 0; step < 100; ++step) x = flip(x) + 1;
    x.eval();
  });
  EXPECT_EQ(snapshot(1).item<int>(), 21);
  EXPECT_EQ(x(1).item<int>(), 121);
}

TEST_F(LongKernels, HoldUpAWriteToTheSharedMemoryThatTheyRead) {
  const Array shared = ones({512}, int32).eval();
  const int* elements = shared.data<int>();
  const Array table = shared(_, newaxis) * counting({1024});
  // The next lines compile what the write needs, so that only the kernel can delay it.
  const Array rehearsal = ones({512}, int32).eval();
  rehearsal.data<int>();
  const Array other_table = rehearsal(_, newaxis) * counting({1024});
  rehearsal(_) = 0;
  stall_in([&] { table.eval(); });
  expect_wait_for_kernel([&] { shared(_) = 0; });
  EXPECT_EQ(elements[511], 0);
  EXPECT_EQ(table(511, 7).item<int>(), 7);
}

TEST_F(LongKernels, ThatWriteSharedMemoryHoldUpOnlyWritesThatOverlap) {
  Array large = zeros({length + 1}, int32).eval();
  Array small = zeros({4}, int32).eval();
  const int* large_elements = large.data<int>();
  const int* small_elements = small.data<int>();
  stall_in([&] { large(slice(1, _)) += 1; });
  small += 2;
  EXPECT_EQ(small_elements[3], 2);
  expect_wait_for_kernel([&] { large(0) = 5; });
  EXPECT_EQ(large_elements[0], 5);
  EXPECT_EQ(large_elements[length], 1);
}

TEST(Threads, RunLongKernelsSideBySide) {
  const Array shared = counting({1 << 18}, float64) * 0.5;
  std::vector<std::jthread> threads;
  for (int number = 0; number < 4; ++number) {
    threads.emplace_back([&, number] {
      Array own = shared + number;
      for (int round = 1; round <= 6; ++round) {
        own += 1;
        EXPECT_EQ(sum(own - shared).item<double>(), (number + round) << 18);
        EXPECT_EQ(own(own > (1 << 17) + number + round - 3).size(), 5);
      }
    });
  }
}

}  // namespace
}  // namespace ingot::test
