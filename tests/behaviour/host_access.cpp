// Single elements and bulk reads: their values, what they cost, and the reports of waits.
#include <gtest/gtest.h>

#include <complex>
#include <cstdlib>
#include <functional>
#include <ingot/ingot.hpp>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

#include "support/environment.hpp"
#include "support/expect.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

using Ints = std::vector<int>;

/// Several pages of the window, and several full logs.
constexpr int many = 100'000;

struct HostCost {
  std::int64_t launches;
  /// Kernels that the process had not used before.
  std::int64_t new_kernels;
  std::int64_t transfers;
  std::int64_t waits;
};

HostCost host_cost_of(const std::function<void()>& action) {
  const Stats before = stats();
  action();
  const Stats after = stats();
  return {after.kernels - before.kernels,
          after.compiles + after.disk_hits - before.compiles - before.disk_hits,
          after.host_transfers - before.host_transfers, after.syncs - before.syncs};
}

void expect_batched(const std::function<void()>& loop, Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, "");
  const HostCost cost = host_cost_of(loop);
  if (has_real_thresholds()) {
    EXPECT_LE(cost.new_kernels, 2);
  }
  EXPECT_LE(cost.launches, many / 500);
  EXPECT_LE(cost.transfers, many / 500);
}

TEST(Elements, ReadingOneElementOfSeveralNamesTheCall) {
  const Array a = array({0, 2});
  expect_error<ValueError>([&] { a.item<int>(); },
                           "item: the array has shape (2,), not a single element");
  expect_error<ValueError>([&] { std::ignore = static_cast<bool>(a); },
                           "bool: the array has shape (2,), not a single element");
  EXPECT_FALSE(static_cast<bool>(a(0)));
  EXPECT_TRUE(static_cast<bool>(a(slice(1, _))));
}

TEST(ElementLoops, WritesTravelTogether) {
  const Array a = zeros({many}, int32);
  expect_batched([&] {
    for (int i = 0; i < many; ++i) a(i) = i;
    EXPECT_EQ(a.to_vector<int>(), count_to(many));
  });
}

TEST(ElementLoops, ScatteredWritesTravelTogether) {
  const Array a = zeros({many}, int32);
  expect_batched([&] {
    for (int i = 0; i < many; ++i) a(i * 7 % many) = i * 7 % many;
    EXPECT_EQ(a.to_vector<int>(), count_to(many));
  });
}

TEST(ElementLoops, ReadsShareTransfersInAnyOrder) {
  const Array a = counting({many}) + 1;
  int wrong = 0;
  expect_batched([&] {
    for (int i = 0; i < many / 2; ++i) {
      wrong += static_cast<int>(a(i).item<int>() + a(-1 - i).item<int>() != many + 1);
    }
  });
  EXPECT_EQ(wrong, 0);
}

TEST(ElementLoops, ReadsAndWritesInterleave) {
  const Array a = zeros({many}, float32);
  expect_batched([&] {
    for (int i = 1; i < many; ++i) a(i) = a(i - 1).item<float>() + 1;
    EXPECT_EQ(a.to_vector<int>(), count_to(many));
  });
}

TEST(ElementLoops, WorkThroughALastingView) {
  const Array a = counting({many});
  const Array rolled = view::roll(a, {1});
  const HostCost cost = host_cost_of([&] {
    for (int i = 0; i < many; ++i) rolled(i) = rolled(i).item<int>() + 1;
  });
  EXPECT_LE(cost.launches + cost.transfers, many / 100);
  Ints expected = count_to(many + 1);
  expected.erase(expected.begin());
  EXPECT_EQ(a.to_vector<int>(), expected);
}

TEST(ElementLoops, NeverStoreATile) {
  const Array a = counting({3});
  const Array huge = view::tile(a, {std::int64_t{1} << 40});
  huge(-1) = 9;
  EXPECT_EQ(huge(2).item<int>(), 9);
  EXPECT_EQ(huge(std::int64_t{1} << 40).item<int>(), 1);
}

TEST(ElementLoops, OneEarlyWriteCostsALoopNoFurtherWait) {
  const Array a = array(count_to(3 * many));
  const auto cost_with = [&](const std::function<void()>& write, int second_value) {
    Ints visited;
    const HostCost cost = host_cost_of([&] {
      for_each<int>(a, [&](int value) {
        if (visited.empty()) write();
        visited.push_back(value);
      });
    });
    Ints expected = count_to(3 * many);
    expected[1] = second_value;
    EXPECT_EQ(visited, expected);
    return cost;
  };
  const HostCost quiet = cost_with([] {}, 1);
  for (const HostCost& cost :
       {cost_with([&] { a(1) = -1; }, -1), cost_with([&] { a(slice(1, 3)) = 2; }, 2)}) {
    EXPECT_LE(cost.waits, quiet.waits);
    EXPECT_LE(cost.transfers, quiet.transfers + 1);
  }
}

TEST(ElementLoops, AWriteOnEveryVisitIsLogged) {
  const Array a = array(Ints(many));
  expect_batched([&] {
    for_each_indexed<int>(a(slice(_, -1)), [&](int v, Position at) { a(at[0] + 1) = v + 1; });
    EXPECT_EQ(a.to_vector<int>(), count_to(many));
  });
}

TEST(ElementWrites, NeverWait) {
  const Array a = counting({100}) + 1;
  const HostCost cost = host_cost_of([&] {
    for (int i = 0; i < 100; i += 2) a(i) = 0;
    a(array({1})) = 0;
  });
  EXPECT_EQ(cost.waits, 0);
}

TEST(ElementWrites, AreHiddenFromEarlierReaders) {
  // One write, a run of them, and a scatter.
  for (const auto& [count, step] : {std::pair(1, 1), std::pair(8, 1), std::pair(8, 2)}) {
    const Array a = counting({16});
    const Array before = a + 0;
    Ints expected = count_to(16);
    for (int i = 0; i < count; ++i) a(i * step) = expected[i * step] = -1;
    const Array between = a + 0;
    a(0) = -2;
    EXPECT_EQ(a(0).item<int>(), -2);
    EXPECT_EQ(before.to_vector<int>(), count_to(16));
    EXPECT_EQ(between.to_vector<int>(), expected);
  }
}

TEST(ElementWrites, KeepTheirOrderAmongOtherWrites) {
  Array a = counting({4});
  for (int round = 0; round < 20; ++round) a(3 - round % 4) = round;
  EXPECT_EQ(a(0).item<int>(), 19);
  a += 1;
  a(1) = 0;
  EXPECT_EQ(a(0).item<int>(), 20);
  EXPECT_FALSE(a.is_evaluated());
  expect_values(a.eval(), {20, 0, 18, 17});
  EXPECT_TRUE(a.is_evaluated());
}

TEST(ElementWrites, MayDifferInSize) {
  const Array words = zeros({2}, uint16);
  const Array bytes = bitcast(words, uint8);
  words(0) = 0x0201;
  bytes(1) = 7;
  bytes(2) = 8;
  words(1) = 0x0403;
  expect_values(bytes, {1, 7, 3, 4});
}

TEST(ElementWrites, CheckTheirNumberAtOnce) {
  const Array a = counting({2}, uint8);
  expect_error<ValueError>([&] { a(0) = 256; }, "assign: the number 256 is out of range for uint8");
  expect_error<ValueError>(
      [&] {
        broadcast_to(a, {2, 2})(0, 0) = 1;
      },
      "assign: the array of shape () is a read-only view");
  expect_values(a, {0, 1});
}

TEST(ElementWrites, SurviveRunningOutOfMemory) {
  const Array a = zeros({many}, int32);
  for (int i = 0; i < 100; ++i) a(2 * i) = 1;
  set_memory_limit(0);
  EXPECT_THROW(a.eval(), OutOfMemory);
  EXPECT_THROW(a(0).item<int>(), OutOfMemory);
  set_memory_limit(std::numeric_limits<std::int64_t>::max());
  const Ints values = a.to_vector<int>();
  EXPECT_EQ(std::accumulate(values.begin(), values.end(), 0), 100);
}

TEST(WritingCallbacks, ScalarWritesTravelTogether) {
  const Array a = zeros({many}, int32);
  Ints seen;
  expect_batched([&] {
    for_each_indexed<int>(a, [&](int value, Position at) {
      seen.push_back(value);
      a((at[0] + 1) % many) = value + 1;
    });
  });
  EXPECT_EQ(seen, count_to(many));
}

TEST(WritingCallbacks, SmallOperationsNeverCopyTheArray) {
  constexpr int visits = 200;
  const Array a = counting({1 << 20});
  const std::int64_t level = stats().bytes_in_use;
  // A copy of the array would not fit.
  set_memory_limit(level + (1 << 20));
  Ints seen;
  const HostCost cost = host_cost_of([&] {
    for_each_indexed<int>(a(slice(0, visits)), [&](int value, Position at) {
      seen.push_back(value - static_cast<int>(at[0]));
      EXPECT_NO_THROW((a(slice(at[0] + 1, at[0] + 3)) += 1));
    });
  });
  set_memory_limit(std::numeric_limits<std::int64_t>::max());
  Ints expected(visits, 2);
  expected[0] = 0;
  expected[1] = 1;
  EXPECT_EQ(seen, expected);
  EXPECT_LE(cost.new_kernels, 2);
  EXPECT_LE(cost.launches, visits);
  EXPECT_LE(cost.transfers, visits);
}

TEST(WritingCallbacks, OneEarlyWriteCostsAFewTransfers) {
  const Array a = counting({1 << 20});
  const auto loop = [&](bool writes) {
    for_each<int>(a, [&](int value) {
      if (writes && value == 0) a(5) = 5;
    });
  };
  const std::int64_t quiet = host_cost_of([&] { loop(false); }).transfers;
  EXPECT_LE(quiet, 6);
  EXPECT_LE(host_cost_of([&] { loop(true); }).transfers, quiet + 5);
}

TEST(BulkReads, ConstantsNeedNoDevice) {
  const HostCost cost = host_cost_of([] {
    EXPECT_EQ(full({2, 3}, 7).T().to_vector<int>(), Ints(6, 7));
    EXPECT_EQ(ones({std::int64_t{1} << 40})(-1).item<int>(), 1);
    EXPECT_EQ(imag(full({3}, std::complex(1.0, 2.0))).to_vector<int>(), Ints(3, 2));
    EXPECT_EQ(Array(2.5).item<float>(), 2.5F);
    for_each<int>(ones({many}), [](int value) { ASSERT_EQ(value, 1); });
  });
  EXPECT_EQ(cost.launches + cost.transfers, 0);
}

TEST(BulkReads, SmallOrNearlyDenseViewsNeedNoKernel) {
  constexpr int width = 300'000;
  const Array a = counting({3, width});
  std::vector<double> even(3 * width / 2);
  for (std::size_t i = 0; i < even.size(); ++i) even[i] = 2.0 * static_cast<double>(i);
  const HostCost cost = host_cost_of([&] {
    EXPECT_EQ(a(_, slice(_, _, 2)).to_vector<double>(), even);
    EXPECT_EQ(a(_, slice(1, _, -1)).to_vector<int>(),
              (Ints{1, 0, width + 1, width, 2 * width + 1, 2 * width}));
    EXPECT_EQ(broadcast_to(a(0, 5), {width}).to_vector<int>(), Ints(width, 5));
  });
  EXPECT_EQ(cost.launches, 0);
}

TEST(BulkReads, ASparseViewTakesOneTransfer) {
  const Array a = counting({500, 4000});
  Ints column(500);
  const HostCost cost = host_cost_of([&] { a(_, 1).copy_to(column); });
  EXPECT_LE(cost.transfers, 1);
  for (int row = 0; row < 500; ++row) ASSERT_EQ(column[row], 4000 * row + 1);
}

TEST(BulkReads, MoveBetweenDevicesInOneTransfer) {
  const Array a = counting({2, 3});
  Array on_cpu;
  Array back;
  EXPECT_LE(host_cost_of([&] { on_cpu = a.T().to(Device::cpu()); }).transfers, 1);
  EXPECT_LE(host_cost_of([&] { back = on_cpu(slice(1, _)).to(a.device()); }).transfers, 1);
  EXPECT_EQ(on_cpu.device(), Device::cpu());
  EXPECT_EQ(back.device(), a.device());
  expect_array(on_cpu, {3, 2}, {0, 3, 1, 4, 2, 5});
  expect_array(back, {2, 2}, {1, 4, 2, 5});
  expect_array(on_cpu.T().to(a.device()), {2, 3}, {0, 1, 2, 3, 4, 5});
  expect_array(full({2}, 4).to(Device::cpu()).to(a.device()), {2}, {4, 4});
  expect_array(a(slice(0, 0)).to(Device::cpu()).to(a.device()), {0, 3}, {});
}

/// What `action` prints on stderr with INGOT_WARN_SYNC set to `mode`.
std::string reports(const char* mode, const std::function<void()>& action) {
  const ScopedVariable setting("INGOT_WARN_SYNC", mode);
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(action());
  return testing::internal::GetCapturedStderr();
}

std::string report_of(const std::string& call) {
  return "ingot: " + call + " made the host wait\n";
}

TEST(WarnSync, NamesEachCallThatWaits) {
  const Array a = counting({4});
  const Array large = counting({many});
  const Array mask = array({true, false, true, true});
  Ints room(4);
  const std::vector<std::pair<std::string, std::function<void()>>> calls{
      {"item", [&] { a(0).item<int>(), a(1).item<int>(); }},
      {"to_vector", [&] { a.to_vector<int>(); }},
      {"copy_to", [&] { a.copy_to(room); }},
      {"for_each", [&] { for_each<int>(large, [](int /*value*/) {}); }},
      {"map_inplace", [&] { map_inplace<int>(large, [](int value) { return value; }); }},
      {"a(mask)", [&] { a(mask).size(); }},
      {"flatnonzero", [&] { flatnonzero(a > 1); }},
      {"array_equal", [&] { array_equal(a, a); }},
      {"to_string", [&] { to_string(a); }},
      {"synchronize", synchronize}};
  for (const auto& [name, call] : calls) EXPECT_EQ(reports("each", call), report_of(name));
  EXPECT_EQ(reports("each", [&] { a(mask) = 0, a(0) = 1, a.eval(); }), "");
}

TEST(WarnSync, OnceNamesACallOnlyTheFirstTime) {
  const auto twice = [] { synchronize(), synchronize(); };
  EXPECT_EQ(reports("", twice), "");
  EXPECT_EQ(reports("each", twice), report_of("synchronize") + report_of("synchronize"));
  EXPECT_EQ(reports("once", twice), report_of("synchronize"));
  const ScopedVariable setting("INGOT_WARN_SYNC", "often");
  expect_error<ValueError>(twice, "INGOT_WARN_SYNC: 'often' is not once or each");
}

}  // namespace
}  // namespace ingot::test
