// An error that depends on data is thrown once, by the evaluating thread's next host read, and the
// work after it is right. Every source of one meets every kind of read.
#include <latch>
#include <sstream>
#include <thread>

#include "support/expect.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

struct DataFault {
  std::string message;
  /// Records work whose result is an int64 vector, of which some element is bad.
  std::function<Array()> record;
  void (*expect)(const std::function<void()>&, const std::string&, Caller);

  void expect_from(const std::function<void()>& action, Caller caller = Caller()) const {
    expect(action, message, caller);
  }
};

Array longs(std::initializer_list<int> values) { return array(values, int64); }
Array numbers() { return longs({4, 5, 6}); }
Array far_places() { return longs({0, 9, 1}); }

DataFault by_zero(const std::string& operation, std::function<Array()> record) {
  return {operation + ": integer division by zero", std::move(record),
          expect_error<ZeroDivisionError>};
}

DataFault out_of_range(const std::string& operation, std::function<Array()> record) {
  return {operation + ": an index array holds an index that is out of range", std::move(record),
          expect_error<IndexError>};
}

DataFault bad_write(const std::string& operation, void (*write)(const Array&)) {
  return out_of_range(operation, [write] {
    Array a = numbers();
    write(a);
    return a;
  });
}

DataFault bad_quotient() {
  return by_zero("floor_divide", [] { return floor_divide(numbers(), far_places()); });
}

std::vector<DataFault> data_faults() {
  const auto nans = [] { return array({{1.0, 2.0}, {not_a_number, not_a_number}}); };
  return {
      bad_quotient(),
      by_zero("remainder", [] { return numbers() % far_places(); }),
      by_zero("fmod", [] { return fmod(numbers(), far_places()); }),
      by_zero("reciprocal", [] { return reciprocal(far_places()); }),
      {"pow: an integer cannot be raised to a negative integer power",
       [] {
         return pow(numbers(), longs({1, -1, 2}));
       },
       expect_error<ValueError>},
      out_of_range("index", [] { return numbers()(far_places()); }),
      out_of_range("take", [] { return take(numbers(), far_places()); }),
      out_of_range("view::take", [] { return view::take(numbers(), far_places()); }),
      out_of_range("take_along_axis", [] { return take_along_axis(numbers(), far_places(), 0); }),
      out_of_range("insert", [] { return insert(numbers(), far_places(), 7); }),
      bad_write("index", [](const Array& a) { a(far_places()) = 1; }),
      bad_write("add_at", [](const Array& a) { add_at(a, far_places(), 1); }),
      bad_write("put", [](const Array& a) { put(a, far_places(), 1); }),
      {"average: the weights sum to zero",
       [] {
         return average(counting({2, 3}), 1, longs({1, -1, 0})).astype(int64);
       },
       expect_error<ZeroDivisionError>},
      {"nanargmin: a slice holds only NaN", [=] { return nanargmin(nans(), 1); },
       expect_error<ValueError>},
      {"nanargmax: a slice holds only NaN", [=] { return nanargmax(nans(), 1); },
       expect_error<ValueError>}};
}

using HostRead = std::pair<std::string, std::function<void(const Array&)>>;

/// Reads that need no kernel but the one that stores the vector.
std::vector<HostRead> plain_reads(const ScratchDirectory& folder) {
  const auto room = [](const Array& a) { return PinnedVector<int64_t>(a.size()); };
  const auto same = [](int64_t value, auto... /*position*/) { return value; };
  const auto after_eval = [](auto wait) {
    return [wait](const Array& a) {
      a.copy().eval();
      wait();
    };
  };
  return {{"item", [](const Array& a) { a(1).item<int>(); }},
          {"bool", [](const Array& a) { static_cast<void>(static_cast<bool>(a(1))); }},
          {"to_vector", [](const Array& a) { a.to_vector<int64_t>(); }},
          {"to_vector, converting", [](const Array& a) { flip(a).to_vector<float>(); }},
          {"copy_to", [=](const Array& a) { a.copy_to(room(a)); }},
          {"to_bytes", [](const Array& a) { to_bytes(a); }},
          {"values", [](const Array& a) { *a.values<int>().begin(); }},
          {"for_each", [=](const Array& a) { for_each<int64_t>(a, same); }},
          {"for_each_indexed", [=](const Array& a) { for_each_indexed<int64_t>(a, same); }},
          {"map_values", [=](const Array& a) { map_values<int64_t>(a, same); }},
          {"map_inplace", [=](const Array& a) { map_inplace<int64_t>(a, same); }},
          {"data", [](const Array& a) { a.copy().data<void>(); }},
          {"to_dlpack", [](const Array& a) { from_dlpack(to_dlpack(a.copy())); }},
          {"to_string", [](const Array& a) { to_string(a); }},
          {"<<", [](const Array& a) { std::ostringstream() << a; }},
          {"save", [&](const Array& a) { save(folder / "a.npy", a); }},
          {"save_npz",
           [&](const Array& a) {
             save_npz(folder / "a.npz", {{"a", a}});
           }},
          {"savetxt", [&](const Array& a) { savetxt(folder / "a.txt", a); }},
          {"download", [=](const Array& a) { download(a, room(a)).synchronize(); }},
          {"synchronize", after_eval([] { synchronize(); })},
          {"Stream::synchronize", after_eval([] { Stream::current().synchronize(); })},
          {"Event::synchronize", after_eval([] { Stream::current().record().synchronize(); })}};
}

/// Operations that read on the host in order to know their result's shape, or to give a bool.
std::vector<HostRead> computing_reads() {
  return {{"a(mask)", [](const Array& a) { a(a > 0).shape(); }},
          {"nonzero", [](const Array& a) { nonzero(a); }},
          {"view::select", [](const Array& a) { view::select(a, a > 0); }},
          {"array_equal", [](const Array& a) { array_equal(a, a); }},
          {"allclose", [](const Array& a) { allclose(a, a); }},
          {"unique", [](const Array& a) { unique(a); }},
          {"bincount", [](const Array& a) { bincount(a & 1); }},
          {"repeat", [](const Array& a) { repeat(a, a & 1); }}};
}

void expect_good_division() {
  expect_values(floor_divide(numbers(), longs({2, 1, 3})), {2, 5, 2});
  EXPECT_NO_THROW(synchronize());
}

/// The read is what evaluates the faulty work.
void read_each_fault(const std::vector<DataFault>& faults, const std::vector<HostRead>& reads) {
  for (const DataFault& fault : faults) {
    for (const HostRead& read : reads) {
      SCOPED_TRACE(read.first + " after " + fault.message);
      const Array a = fault.record();
      fault.expect_from([&] { read.second(a); });
      EXPECT_NO_THROW(read.second(a));
      expect_good_division();
    }
  }
}

TEST(DataErrors, AreThrownOnceByTheReadThatEvaluatesThem) {
  const ScratchDirectory folder;

  read_each_fault(data_faults(), plain_reads(folder));
  read_each_fault({bad_quotient()}, computing_reads());
}

TEST(LargeDataErrors, AreThrownOnceWhateverTheyFuseWith) {
  read_each_fault(data_faults(), computing_reads());
}

TEST(DataErrors, AreThrownOnceByTheNextReadOfAnyArray) {
  const ScratchDirectory folder;
  std::vector<HostRead> reads = plain_reads(folder);
  for (const HostRead& read : computing_reads()) reads.push_back(read);
  for (const DataFault& fault : data_faults()) {
    for (const HostRead& read : reads) {
      SCOPED_TRACE(read.first + " after " + fault.message);
      const Array innocent = numbers();
      fault.record().copy().eval();
      fault.expect_from([&] { read.second(innocent); });
      EXPECT_NO_THROW(read.second(innocent));
      expect_values(innocent, {4, 5, 6});
    }
  }
}

TEST(DataErrors, AreNotThrownAgainByAnArrayThatStayedPending) {
  for (const DataFault& fault : data_faults()) {
    SCOPED_TRACE(fault.message);
    const Array a = fault.record();
    fault.expect_from([&] { (a + 1).to_vector<int>(); });
    EXPECT_NO_THROW(a.to_vector<int>());
  }
  const Array a = bad_quotient().record();
  bad_quotient().expect_from([&] { (a + 1).to_vector<int>(); });
  a(0) = 7;
  expect_values(a, {7, 0, 6});
}

TEST(DataErrors, AreNotThrownAgainByAViewThatKeepsItsBadPositions) {
  const Array a = numbers();
  const Array chosen = view::take(a, far_places());
  const DataFault fault = out_of_range("view::take", {});
  fault.expect_from([&] { chosen.to_vector<int>(); });
  for (int round = 0; round < 3; ++round) {
    chosen.assign(round);
    expect_values(a, {1.0 * round, 1.0 * round, 6});
  }
}

TEST(DataErrors, AreStillThrownByAnArrayWhoseGoodPartWasReadBefore) {
  const DataFault fault = bad_quotient();
  const Array a = fault.record();
  expect_values(a(slice(1, _)) + 1, {1, 7});
  fault.expect_from([&] { fault.record().to_vector<int>(); });
  fault.expect_from([&] { a.to_vector<int>(); });
}

TEST(DataErrors, ComeFromAnEditThatWaits) {
  out_of_range("delete_", {}).expect_from([] { delete_(numbers(), far_places()); });
  expect_good_division();
}

TEST(DataErrors, SeveralBeforeOneReadAreOneThrow) {
  const DataFault fault = bad_quotient();
  fault.record().eval();
  fault.record().eval();
  {
    const DeviceScope scope(Device::cpu());
    fault.record().eval();
  }
  fault.expect_from([] { synchronize(); });
  expect_good_division();
}

TEST(DataErrors, CrossDevicesAndStreams) {
  const Stream side;
  const Array on_cpu = numbers().to(Device::cpu());
  const Array stored = numbers();
  const std::vector<std::function<void()>> reads{
      [&] { on_cpu.to_vector<int>(); }, [&] { stored.to_vector<int>(); },
      [&] { side.synchronize(); }, [&] { side.record().synchronize(); },
      [&] { Stream().synchronize(); }};
  for (const DataFault& fault : data_faults()) {
    for (const auto& read : reads) {
      {
        const StreamScope scope(side);
        fault.record().copy().eval();
      }
      fault.expect_from(read);
      expect_good_division();
    }
  }
  if (default_device().is_cpu()) return;
  bad_quotient().expect_from([] { bad_quotient().record().to(Device::cpu()); });
}

TEST(DataErrors, GoToTheThreadThatEvaluates) {
  for (const DataFault& fault : data_faults()) {
    const Array a = fault.record().copy();
    std::latch evaluated(1);
    std::latch read_elsewhere(1);
    const std::jthread evaluator([&] {
      a.eval();
      evaluated.count_down();
      read_elsewhere.wait();
      fault.expect_from([] { synchronize(); });
      expect_good_division();
    });
    evaluated.wait();
    EXPECT_NO_THROW(a.to_vector<int>());
    expect_good_division();
    read_elsewhere.count_down();
  }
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

}  // namespace
}  // namespace ingot::test
