// Threads use their own arrays freely, and read one array together.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <ingot/ingot.hpp>
#include <ingot/streams.hpp>
#include <latch>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include "support/expect.hpp"
#include "support/faulty_backend.hpp"

namespace ingot::test {
namespace {

constexpr int thread_count = 8;
constexpr int ways_to_read = 6;
constexpr int rounds = 30;
constexpr int size = 20'000;

/// Calls `action` with each thread's number, all at once.
void together(const std::function<void(int)>& action) {
  std::latch start(thread_count);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int number = 0; number < thread_count; ++number) {
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(action(number));
    });
  }
}

/// Reads all of `a` in one of several ways.
std::vector<int> read_somehow(const Array& a, int way) {
  std::vector<int> values;
  switch (way) {
    case 0: return a.to_vector<int>();
    case 1: return (a + 0).to_vector<int>();
    case 2: return a.eval().to(Device::cpu()).to_vector<int>();
    case 3: for_each<int>(a, [&](int value) { values.push_back(value); }); break;
    case 4:
      for (const int value : a.values<int>()) values.push_back(value);
      break;
    default:
      for (int i = 0; i < a.size(); ++i) values.push_back(a(i).item<int>());
  }
  return values;
}

void expect_all_read(const Array& a, const std::vector<int>& expected, int round) {
  together([&](int number) {
    EXPECT_TRUE(read_somehow(a, (number + round) % ways_to_read) == expected);
  });
}

std::vector<int> count_from(int first) {
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

TEST(Threads, ReadOnePendingArray) {
  const Array a = counting({size});
  for (int round = 0; round < rounds; ++round) expect_all_read(a + round, count_from(round), round);
}

TEST(Threads, ReadAnArrayWithUnsentWrites) {
  for (int round = 0; round < rounds; ++round) {
    const Array a = counting({size}) + 1;
    std::vector<int> expected = count_from(1);
    for (int i = 0; i <= round; ++i) a(3 * i) = expected[3 * i] = -i;
    expect_all_read(a, expected, round);
  }
}

TEST(Threads, ReadOneSubscriptOrLastingView) {
  const Array a = counting({size});
  const Array every = array(count_from(0));
  for (int round = 0; round < ways_to_read; ++round) {
    expect_all_read(a(every), count_from(0), round);
    expect_all_read(view::take(a, every), count_from(0), round);
  }
}

TEST(Threads, WorkOnTheirOwnArrays) {
  together([](int number) {
    Array a = counting({100});
    for (int round = 0; round < rounds; ++round) {
      a += number;
      map_inplace<int>(a, [](int value) { return value + 1; });
      a(0) = a(1).item<int>();
    }
    const int added = rounds * (number + 1);
    expect_values(a(slice(0, 3)), {1.0 + added, 1.0 + added, 2.0 + added});
  });
}

TEST(Threads, LoadAKernelOnceBetweenThem) {
  // No other test has this text, so this process has yet to load it.
  const ElementwiseKernel raced("raced", {"x"}, "x * 8 + 1");
  const Array a = counting({3});
  const int64_t loaded_before = kernels_loaded();
  together([&](int /*number*/) { expect_values(raced(a), {1, 9, 17}); });
  EXPECT_EQ(kernels_loaded() - loaded_before, 1);
}

TEST(Threads, UseLibrariesAndStreamsSideBySide) {
  together([](int number) {
    const Stream stream;
    const StreamScope scope(number % 2 == 0 ? stream : Stream::current());
    for (int round = 0; round < 3; ++round) {
      const Array square = full({72, 72}, number, float32);
      EXPECT_EQ(matmul(square, square)(71, 71).item<int>(), 72 * number * number);
      EXPECT_EQ(cumsum(sort(-counting({size})))(1).item<int>(), 3 - 2 * size);
    }
  });
}

TEST(Threads, DrawDifferentNumbersFromTheSharedGenerator) {
  std::vector<double> drawn(size_t{thread_count} * rounds);
  together([&](int number) {
    for (int round = 0; round < rounds; ++round) {
      drawn[number * rounds + round] = random::uniform({}).item<double>();
    }
  });
  std::ranges::sort(drawn);
  EXPECT_EQ(std::ranges::adjacent_find(drawn), drawn.end());
}

TEST(Threads, DropTheLastHandleOfAnArrayThatOthersRead) {
  for (int round = 0; round < rounds; ++round) {
    std::vector<Array> copies(thread_count, counting({size}) + round);
    together([&](int number) {
      const Array doubled = std::exchange(copies[number], Array()) * 2;
      EXPECT_EQ(doubled(1).item<int>(), 2 * (1 + round));
      if (number == 0) release_pooled_memory();
    });
  }
}

/// Each thread adds 1 to its own elements of one array, again and again.
void expect_no_update_lost(const Array& z, void (*add_one)(const Array&, const Array&, int)) {
  const Array owners = (arange(z.size()) % thread_count).to(z.device()).eval();
  together([&](int number) {
    const Array mine = (owners == number).eval();
    for (int round = 0; round < rounds; ++round) {
      add_one(z, mine, number);
      if (round % 3 == 0) z.eval();
      std::this_thread::yield();
    }
  });
  expect_values(z, std::vector<double>(z.size(), rounds));
}

constexpr int owned = 2 * thread_count;

void add_under_mask(const Array& z, const Array& mine, int /*number*/) { z(mine) += 1; }

void add_to_slice(const Array& z, const Array& /*mine*/, int number) {
  z(slice(number, _, thread_count)) += 1;
}

void add_on_the_host(const Array& z, const Array& /*mine*/, int number) {
  for (int i = number; i < owned; i += thread_count) z(i) = z(i).item<int>() + 1;
}

void add_through_names(const Array& z, const Array& /*mine*/, int number) {
  for (int i = number; i < owned; i += thread_count) {
    const Array old = z(i);
    z(i) = -1;
    z(i) = old + 1;
  }
}

void add_in_any_way(const Array& z, const Array& mine, int number) {
  const std::array ways{add_under_mask, add_to_slice, add_on_the_host, add_through_names};
  ways[number % ways.size()](z, mine, number);
}

TEST(Threads, ReadAnElementWhileItsParentIsWrittenInPlace) {
  const Array z = arange(size).eval();
  const Array fifth = z(5);
  z(slice(0, 10)) += 100;

  const FaultyBackend::Scope backend;
  std::jthread reader;
  int launches = 0;
  // The first launch copies the element, and the second writes.
  (*backend).after_launch = [&] {
    if (++launches != 2) return;
    reader = std::jthread([&] { EXPECT_EQ(fifth.item<int>(), 5); });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  };
  z.eval();
  ASSERT_TRUE(reader.joinable());
  reader.join();
  EXPECT_EQ(z(5).item<int>(), 105);
}

TEST(Threads, WriteDifferentElementsOfOneArray) {
  for (const auto add_one : {add_under_mask, add_on_the_host, add_in_any_way}) {
    expect_no_update_lost(zeros({owned}, int32).eval(), add_one);
    const Array shared = zeros({owned}, int32);
    shared.data<int>();
    expect_no_update_lost(shared, add_one);
  }
}

TEST(Threads, WriteDifferentElementsOfMisalignedMemory) {
  const DeviceScope scope(Device::cpu());
  std::vector<char> bytes(4 * owned + 1);
  expect_no_update_lost(wrap(&bytes[1], {owned}, int32, Device::cpu()), add_to_slice);
}

TEST(Threads, ReadOneElementWhileItsParentChanges) {
  for (int round = 0; round < rounds; ++round) {
    Array a = counting({size}) + round;
    const Array element = a(5);
    together([&](int number) {
      if (number == 0) {
        a(5) = -1;
        a = Array();
      } else {
        EXPECT_EQ((number % 2 == 0 ? element : element + 0).item<int>(), 5 + round);
      }
    });
  }
}

TEST(Threads, FreeTheParentsOfElementsWhileOthersEvaluate) {
  together([](int number) {
    Array x = counting({1000}, float32);
    for (int round = 0; round < 10 * rounds; ++round) {
      if (number % 2 == 0) {
        x = cumsum(sort(x * 0.5 + 1)) * 1e-4;
        x.eval();
      } else {
        const Array first = (x + round).eval()(0);
        EXPECT_EQ(first.item<int>(), round);
      }
    }
  });
}

TEST(Threads, KeepTheirDataErrorsApart) {
  const Array a = counting({3});
  together([&](int number) {
    const Array remainder = a % (number % 2 == 0 ? counting({3}) : array({2, 2, 2}));
    if (number % 2 == 0) {
      EXPECT_THROW(remainder.to_vector<int>(), ZeroDivisionError);
    } else {
      expect_values(remainder, {0, 1, 0});
    }
    EXPECT_EQ(a(1).item<int>(), 1);
  });
}

}  // namespace
}  // namespace ingot::test
