// Threads use their own arrays freely, and read one array together.
#include <gtest/gtest.h>

#include <functional>
#include <ingot/ingot.hpp>
#include <latch>
#include <numeric>
#include <thread>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

constexpr int thread_count = 6;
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
    EXPECT_TRUE(read_somehow(a, (number + round) % thread_count) == expected);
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
  for (int round = 0; round < thread_count; ++round) {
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
