// The data errors that are thrown once: skipped writes, waits, and writes to shared memory.
#include <ingot/ma.hpp>
#include <thread>

#include "support/data_faults.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

struct SkippingWrite {
  std::string operation;
  /// To places 0, 9 and 1 of 4, 5, 6.
  void (*write)(const Array&);
  std::vector<double> result;
};

const std::vector<SkippingWrite> skipping_writes{
    {"index", [](const Array& a) { a(far_places()) = 1; }, {1, 1, 6}},
    {"index",
     [](const Array& a) {
       a(far_places()) = longs({1, 2, 3});
     },
     {1, 3, 6}},
    {"index", [](const Array& a) { a(far_places()) += 10; }, {14, 15, 6}},
    {"index",
     [](const Array& a) {
       a(far_places()) *= longs({2, 3, 4});
     },
     {8, 20, 6}},
    {"index", [](const Array& a) { view::shift(a, {1})(far_places()) += 10; }, {14, 5, 6}},
    {"index", [](const Array& a) { ma::masked_array(a)(far_places()) += 10; }, {14, 15, 6}},
    {"add_at", [](const Array& a) { add_at(a, far_places(), 1); }, {5, 6, 6}},
    {"put", [](const Array& a) { put(a, far_places(), 1); }, {1, 1, 6}},
    {"view::take", [](const Array& a) { view::take(a, far_places()) += 10; }, {14, 15, 6}},
    {"view::take", [](const Array& a) { view::take(a, far_places())(1) = 0; }, {4, 5, 6}}};

/// 4, 5, 6, in memory that other code uses too.
Array shared_four_to_six() {
  Array a = four_to_six();
  a.data<int64_t>();
  return a;
}

TEST(SkippedWrites, ThrowOnceAndKeepTheGoodPlaces) {
  for (const auto make : {four_to_six, shared_four_to_six}) {
    for (size_t index = 0; index < skipping_writes.size(); ++index) {
      const auto& [operation, write, result] = skipping_writes[index];
      SCOPED_TRACE(index);
      const Array a = make();
      write(a);
      expect_values(four_to_six(), {4, 5, 6});
      out_of_range(operation).expect_from([&] { a.to_vector<int>(); });
      expect_values(a, result);
      EXPECT_NO_THROW(synchronize());
    }
  }
}

TEST(SkippedWrites, AreReportedByEveryKindOfRead) {
  const ScratchDirectory folder;
  std::vector<HostRead> reads = plain_reads(folder);
  reads.emplace_back("a result", [](const Array& a) { sum(a * 2).item<int>(); });
  reads.emplace_back("a wait", [](const Array& a) { (a.eval(), synchronize()); });
  for (const HostRead& read : reads) {
    SCOPED_TRACE(read.first);
    const Array a = four_to_six();
    a(far_places()) = 1;
    out_of_range("index").expect_from([&] { read.second(a); });
    EXPECT_NO_THROW(read.second(a));
    expect_values(a, {1, 1, 6});
  }
}

TEST(SkippedWrites, OfOneArrayDoNotSilenceAnother) {
  const Array first = four_to_six();
  const Array second = four_to_six();
  first(far_places()) = 1;
  second(far_places()) = 2;
  eval(first, second);
  for (const Array& a : {first, second}) {
    out_of_range("index").expect_from([&] { a.to_vector<int>(); });
  }
  expect_values(first + second, {3, 3, 12});
}

TEST(SkippedWrites, ThroughAViewThatKeepsItsBadPositionsThrowEachTime) {
  const Array a = four_to_six();
  const Array chosen = view::take(a, far_places());
  const DataFault fault = out_of_range("view::take");
  for (int round = 0; round < 3; ++round) {
    fault.expect_from([&] { chosen.to_vector<int>(); });
    chosen.assign(round);
    fault.expect_from([&] { a.to_vector<int>(); });
    expect_values(a, {1.0 * round, 1.0 * round, 6});
  }
  EXPECT_NO_THROW(synchronize());
}

TEST(SkippedWrites, SpoilTheArrayIfAValueOrAPlaceIsMadeUp) {
  const Array reversed = four_to_six();
  const Array chosen = view::take(reversed, longs({0, 1, 9}));
  chosen.assign(flip(chosen));
  const Array misplaced = four_to_six();
  misplaced(floor_divide(0, far_places()).eval()) = 1;
  for (int time = 0; time < 2; ++time) {
    out_of_range("view::take").expect_from([&] { reversed.to_vector<int>(); });
    by_zero("floor_divide").expect_from([&] { misplaced.to_vector<int>(); });
  }
}

TEST(SkippedWrites, InALongLoopTakeLevelMemory) {
  const Array a = four_to_six();
  const Array places = far_places();
  int64_t level = 0;
  for (int step = 0; step < 6000; ++step) {
    a(places) = step;
    a.eval();
    if (step == 2000) level = heap_bytes();
  }
  EXPECT_LT(heap_bytes() - level, default_device().is_cpu() ? 1 << 16 : 1 << 20);
  out_of_range("index").expect_from(synchronize);
  expect_values(a, {5999, 5999, 6});
}

TEST(Synchronize, ThrowsWhatNoOneHasBeenToldOf) {
  for (const DataFault& fault : spoiling_faults()) {
    SCOPED_TRACE(fault.message);
    const Array told = fault.record().copy().eval();
    std::jthread([&] { fault.record().copy().eval(); }).join();
    fault.expect_from([&] { told.to_vector<int>(); });
    fault.expect_from(synchronize);
    EXPECT_NO_THROW(synchronize());
    fault.expect_from([&] { told.to_vector<int>(); });
  }
}

TEST(Synchronize, ThrowsOnceForEachKindOfError) {
  bad_quotient().record().eval();
  bad_quotient().record().eval();
  bad_gather().record().eval();
  bad_quotient().expect_from(synchronize);
  bad_gather().expect_from(synchronize);
  EXPECT_NO_THROW(synchronize());
}

TEST(Synchronize, OfAStreamOrAnEventThrowsForTheWorkBeforeIt) {
  const Stream side;
  const StreamScope scope(side);
  const Event before = side.record();
  bad_quotient().record().eval();
  EXPECT_NO_THROW(before.synchronize());
  bad_quotient().expect_from([&] { side.record().synchronize(); });
  EXPECT_NO_THROW(side.synchronize());
  bad_gather().record().eval();
  if (!side.device().is_cpu()) {
    EXPECT_NO_THROW(Stream().synchronize());
  }
  bad_gather().expect_from([&] { side.synchronize(); });
  EXPECT_NO_THROW(synchronize());
}

TEST(Downloads, ThrowFromTheirOwnEvent) {
  PinnedVector<int64_t> bad(3);
  PinnedVector<int64_t> good(3);
  const Event spoilt = download(bad_gather().record(), bad);
  download(four_to_six() + 1, good).synchronize();
  EXPECT_EQ(good[2], 7);
  for (int time = 0; time < 2; ++time) bad_gather().expect_from([&] { spoilt.synchronize(); });
  EXPECT_NO_THROW(synchronize());
}

TEST(Downloads, OfAnArrayThatHasThrownAlreadyAreNewsToAWait) {
  const Array a = bad_gather().record();
  bad_gather().expect_from([&] { a.to_vector<int>(); });
  PinnedVector<int64_t> elements(3);
  download(a, elements);
  bad_gather().expect_from([] { Stream::current().synchronize(); });
}

TEST(SpoiltWrites, ToSharedMemoryThrowAtTheCallAndChangeNothing) {
  const Array told = bad_quotient().record();
  bad_quotient().expect_from([&] { told.to_vector<int>(); });
  const Array a = shared_four_to_six();
  const std::vector<std::function<void()>> writes{[&] { a.assign(bad_quotient().record()); },
                                                  [&] { a.assign(told); },
                                                  [&] { a(1) = told(2); },
                                                  [&] { a(_) += bad_quotient().record(); },
                                                  [&] { a(a > 4) = sum(told); },
                                                  [&] { a(told > 0) = 1; },
                                                  [&] { a(floor_divide(0, far_places())) = 1; },
                                                  [&] {
                                                    add_at(a, longs({0, 0, 1}), told);
                                                  }};
  for (const auto& write : writes) {
    bad_quotient().expect_from(write);
    expect_values(a, {4, 5, 6});
    EXPECT_NO_THROW(synchronize());
  }
}

TEST(SpoiltWrites, LeaveAWrappedVectorAsItWas) {
  const DeviceScope scope(Device::cpu());
  std::vector<int64_t> own{4, 5, 6};
  Array a = wrap(own.data(), {3}, int64, Device::cpu());
  by_zero("remainder").expect_from([&] { a %= far_places(); });
  EXPECT_EQ(own, (std::vector<int64_t>{4, 5, 6}));
  a %= longs({3, 3, 4});
  EXPECT_EQ(own, (std::vector<int64_t>{1, 2, 2}));
}

TEST(SpoiltWrites, AreTheOnlyOnesThatSharedMemoryWaitsFor) {
  if (default_device().is_cpu()) GTEST_SKIP() << "only a GPU is waited for";
  Array a = shared_four_to_six();
  const Array places = longs({2, 0});
  const int64_t before = stats().syncs;
  a += 1;
  a(places) = 0;
  a(places) += 2;
  add_at(a, places, 1);
  EXPECT_EQ(stats().syncs, before);
  a %= 4;
  EXPECT_GT(stats().syncs, before);
  expect_values(a, {3, 2, 3});
}

}  // namespace
}  // namespace ingot::test
