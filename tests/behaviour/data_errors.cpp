// An error in the data stays with the value: every read of that throws, and no other read does.
#include <ingot/ma.hpp>
#include <thread>

#include "ops/indexing/positions.hpp"
#include "support/data_faults.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

void read_longs(const Array& a) { a.to_vector<int64_t>(); }

void expect_spoilt(const Array& a, const DataFault& fault, Caller caller = Caller()) {
  for (int time = 0; time < 2; ++time) fault.expect_from([&] { read_longs(a); }, caller);
}

/// The first read of each fault is what evaluates it.
void read_each_fault(const std::vector<DataFault>& faults, const std::vector<HostRead>& reads) {
  for (const DataFault& fault : faults) {
    for (const HostRead& read : reads) {
      SCOPED_TRACE(read.first + " after " + fault.message);
      const Array a = fault.record();
      for (int time = 0; time < 2; ++time) fault.expect_from([&] { read.second(a); });
      EXPECT_NO_THROW(synchronize());
    }
  }
}

TEST(DataErrors, AreThrownByEveryRead) {
  const ScratchDirectory folder;
  read_each_fault(spoiling_faults(), plain_reads(folder));
  read_each_fault({bad_quotient()}, computing_reads());
}

TEST(LargeDataErrors, AreThrownWhateverTheyFuseWith) {
  read_each_fault(spoiling_faults(), computing_reads());
}

TEST(DataErrors, LeaveHealthyArraysAlone) {
  const ScratchDirectory folder;
  std::vector<HostRead> reads = plain_reads(folder);
  for (const HostRead& read : computing_reads()) reads.push_back(read);
  for (const DataFault& fault : spoiling_faults()) {
    const Array spoilt = fault.record().copy().eval();
    for (const HostRead& read : reads) {
      SCOPED_TRACE(read.first + " after " + fault.message);
      EXPECT_NO_THROW(read.second(four_to_six()));
    }
    expect_spoilt(spoilt, fault);
  }
}

TEST(DataErrors, StayWithTheirOwnResultOfASharedKernel) {
  const Array a = four_to_six();
  const Array places = far_places();
  const std::vector<Array> results{a(places), a + places, floor_divide(a, places), a % (places + 1),
                                   a(places % 3)};
  EXPECT_EQ(explain(results).kernels(), 1);
  eval(results);
  expect_values(results[1], {4, 14, 7});
  expect_values(results[3], {0, 5, 0});
  expect_values(results[4], {4, 4, 5});
  expect_spoilt(results[0], bad_gather());
  expect_spoilt(results[2], bad_quotient());

  // The same holds for an error that comes in with an input.
  const std::vector<Array> next{results[0] + a, a * 2};
  EXPECT_EQ(explain(next).kernels(), 1);
  eval(next);
  expect_values(next[1], {8, 10, 12});
  expect_spoilt(next[0], bad_gather());
}

TEST(DataErrors, PassToAllThatIsComputedFromThem) {
  const Array spoilt = bad_gather().record().eval();
  expect_spoilt(spoilt, bad_gather());
  const Array square = broadcast_to(spoilt.astype(float32)(_, newaxis), {3, 64});
  const Array patched = four_to_six();
  patched(slice(_, 1)) = spoilt(slice(_, 1));
  const Array scattered = four_to_six();
  scattered(spoilt % 3) = 0;
  const Array element = spoilt(0);
  for (const Array& a : {spoilt(slice(_, 1)), spoilt.copy(), element, bitcast(spoilt, uint8),
                         sum(spoilt), sort(spoilt), cumsum(spoilt), matmul(square.T(), square),
                         concatenate({four_to_six(), spoilt}), four_to_six()(spoilt % 3),
                         view::tile(spoilt, {2}), spoilt(four_to_six() > 5), patched, scattered,
                         ma::sum(ma::masked_equal(spoilt, 4)).filled(0)}) {
    expect_spoilt(a, bad_gather());
  }
  EXPECT_NO_THROW(synchronize());
  expect_values(zeros_like(spoilt), {0, 0, 0});
}

TEST(DataErrors, NameTheFirstMistakeAndNotWhatItLedTo) {
  const Array divisors = longs({0, 2, 3})(longs({1, 9}));
  floor_divide(6, divisors).eval();
  bad_gather().expect_from(synchronize);
  EXPECT_NO_THROW(synchronize());
  expect_spoilt(floor_divide(6, divisors), bad_gather());
}

TEST(DataErrors, AreRaisedAgainByAnArrayThatStayedPending) {
  for (const DataFault& fault : spoiling_faults()) {
    SCOPED_TRACE(fault.message);
    const Array a = fault.record();
    expect_spoilt(a + 1, fault);
    expect_spoilt(a, fault);
  }
}

TEST(DataErrors, AreNotSilencedByAnotherArrayOfTheSameKind) {
  const DataFault fault = bad_quotient();
  const Array q = fault.record();
  const Array p = fault.record();
  const Array good_part = (q(slice(1, _)) + 1).eval();
  expect_spoilt(p, fault);
  expect_spoilt(q, fault);
  expect_values(good_part, {1, 7});
}

TEST(DataErrors, ComeFromAnEditThatWaits) {
  out_of_range("delete_").expect_from([] { delete_(four_to_six(), far_places()); });
  EXPECT_NO_THROW(synchronize());
}

TEST(DataErrors, EndWhenTheArrayIsWhollyOverwritten) {
  using Write = void (*)(const Array&);
  const std::vector<Write> writes{
      [](const Array& a) { a.assign(7); },
      [](const Array& a) { flip(a.T()).assign(7); },
      [](const Array& a) { upload(a, PinnedVector<int64_t>(6, 7)).synchronize(); },
      [](const Array& a) {
        for (int row = 0; row < 2; ++row) (a(row) = 7, a.eval());
      },
      [](const Array& a) {
        for (int column = 0; column < 3; ++column) a(_, column) = 7;
      },
      [](const Array& a) {
        for (int at = 5; at >= 0; --at) a(at % 2, at / 2) = 7;
      }};
  for (const Write write : writes) {
    const Array a = floor_divide(6, counting({2, 3}, int64));
    expect_spoilt(a, bad_quotient());
    const Array earlier = a.copy();
    write(a);
    expect_values(a, {7, 7, 7, 7, 7, 7});
    expect_spoilt(earlier, bad_quotient());
  }
}

TEST(DataErrors, EndWhateverPiecesTheArrayIsOverwrittenIn) {
  const Array scattered = floor_divide(6, counting({40}));
  scattered(slice(0, _, 2)) = 0;
  for (int odd = 1; odd < 39; odd += 2) scattered(odd) = 1;
  expect_spoilt(scattered, bad_quotient());
  for (int odd = 39; odd > 20; odd -= 2) scattered(odd) = 1;
  EXPECT_EQ(sum(scattered).item<int>(), 20);

  constexpr int rows = 1'100'000;
  const Array tall = floor_divide(6, arange(2 * rows).astype(int8)).reshape({rows, 2});
  tall(_, 0) = 1;
  expect_spoilt(tall, bad_quotient());
  tall(_, 1) = 2;
  EXPECT_EQ(sum(tall).item<int>(), 3 * rows);
}

TEST(DataErrors, LeaveTheRangeOfCopyToAsItWas) {
  std::vector<int64_t> own(6, -1);
  bad_quotient().expect_from([&] { floor_divide(6, counting({6}, int64)).copy_to(own); });
  EXPECT_EQ(own, std::vector<int64_t>(6, -1));
  flip(floor_divide(6, counting({6}, int64) + 1)).copy_to(own);
  EXPECT_EQ(own, (std::vector<int64_t>{1, 1, 1, 2, 3, 6}));
}

TEST(DataErrors, OutlastAWriteThatLeavesAnyElement) {
  for (int spared = 0; spared < 6; ++spared) {
    const Array a = floor_divide(6, counting({6}));
    a(slice(_, spared)) = 7;
    a(slice(spared + 1, _)) = 7;
    expect_spoilt(a, bad_quotient());
    a(spared) = 7;
    expect_values(a, {7, 7, 7, 7, 7, 7});
  }
  Array updated = bad_quotient().record();
  updated *= 0;
  expect_spoilt(updated, bad_quotient());
}

TEST(DataErrors, EndWhenThePartThatTheyWereWrittenToIsOverwritten) {
  const Array table = zeros({3, 3}, int64);
  table(1) = bad_gather().record();
  table(2) = 2;
  expect_spoilt(table, bad_gather());
  table(1) = 1;
  expect_values(table, {0, 0, 0, 1, 1, 1, 2, 2, 2});
}

TEST(DataErrors, OfTheHighestCodeAreRaisedToo) {
  const Array values = counting({3});
  const Array spoilt = ops::raising_where("", values, values == 1, DataError::bad_class);
  EXPECT_THROW(spoilt.to_vector<int>(), IndexError);
}

TEST(DataErrors, ReachEveryThread) {
  for (const DataFault& fault : spoiling_faults()) {
    const Array a = fault.record().copy();
    std::jthread([&] { a.eval(); }).join();
    expect_spoilt(a, fault);
    std::jthread([&] { expect_spoilt(a, fault); }).join();
  }
}

TEST(DataErrors, CrossDevicesAndStreams) {
  const Stream side;
  for (const DataFault& fault : spoiling_faults()) {
    const Array a = fault.record().copy();
    {
      const StreamScope scope(side);
      a.eval();
    }
    expect_values(four_to_six(), {4, 5, 6});
    expect_spoilt(a + 1, fault);
  }
  const Device gpu = default_device();
  if (gpu.is_cpu()) return;
  bad_quotient().expect_from([] { bad_quotient().record().to(Device::cpu()); });
  const DeviceScope scope(Device::cpu());
  bad_quotient().expect_from([&] { bad_quotient().record().to(gpu); });
}

TEST(DataErrors, LeaveAnEarlierFileAsItWas) {
  const ScratchDirectory folder;
  const DataFault fault = bad_quotient();
  for (const char* name : {"a.npy", "a.npz", "a.txt"}) write_contents(folder / name, "earlier");
  for (const HostRead& read : plain_reads(folder)) {
    if (read.first.starts_with("save")) fault.expect_from([&] { read.second(fault.record()); });
  }
  for (const char* name : {"a.npy", "a.npz", "a.txt"}) {
    EXPECT_EQ(file_contents(folder / name), "earlier") << name;
  }
}

TEST(DataErrors, AreFoundInALongLoopThatNeverWaits) {
  const Array order = longs({1, 2, 0});
  Array healthy = four_to_six();
  Array spoilt = four_to_six();
  int64_t level = 0;
  // Each half has more launches than a page has flags.
  for (int step = 0; step < 6000; ++step) {
    healthy = healthy(order).eval();
    spoilt = spoilt(step == 100 ? far_places() : order).eval();
    if (step == 3000) level = heap_bytes();
  }
  EXPECT_LT(heap_bytes() - level, 1 << 20);
  expect_values(healthy, {4, 5, 6});
  expect_spoilt(spoilt, bad_gather());
}

}  // namespace
}  // namespace ingot::test
