// Every source of an error in the data, and every kind of read.
#pragma once

#include <sstream>

#include "support/expect.hpp"
#include "support/files.hpp"

namespace ingot::test {

struct DataFault {
  std::string message;
  /// Records work whose result is an int64 vector.
  std::function<Array()> record;
  void (*expect)(const std::function<void()>&, const std::string&, Caller);

  void expect_from(const std::function<void()>& action, Caller caller = Caller()) const {
    expect(action, message, caller);
  }
};

inline Array longs(std::initializer_list<int> values) { return array(values, int64); }
inline Array four_to_six() { return longs({4, 5, 6}); }
inline Array far_places() { return longs({0, 9, 1}); }

inline DataFault by_zero(const std::string& operation, std::function<Array()> record = {}) {
  return {operation + ": integer division by zero", std::move(record),
          expect_error<ZeroDivisionError>};
}

inline DataFault out_of_range(const std::string& operation, std::function<Array()> record = {}) {
  return {operation + ": an index array holds an index that is out of range", std::move(record),
          expect_error<IndexError>};
}

inline DataFault bad_quotient() {
  return by_zero("floor_divide", [] { return floor_divide(four_to_six(), far_places()); });
}

inline DataFault bad_gather() {
  return out_of_range("index", [] { return four_to_six()(far_places()); });
}

/// Those that make up an element.
inline std::vector<DataFault> spoiling_faults() {
  const auto nans = [] { return array({{1.0, 2.0}, {not_a_number, not_a_number}}); };
  const auto divisors = [] { return longs({1, -1, 2}); };
  return {bad_quotient(),
          by_zero("remainder", [] { return four_to_six() % far_places(); }),
          by_zero("fmod", [] { return fmod(four_to_six(), far_places()); }),
          by_zero("reciprocal", [] { return reciprocal(far_places()); }),
          {"pow: an integer cannot be raised to a negative integer power",
           [=] { return pow(four_to_six(), divisors()); }, expect_error<ValueError>},
          bad_gather(),
          out_of_range("take", [] { return take(four_to_six(), far_places()); }),
          out_of_range("view::take", [] { return view::take(four_to_six(), far_places()); }),
          out_of_range("take_along_axis",
                       [] { return take_along_axis(four_to_six(), far_places(), 0); }),
          out_of_range("insert", [] { return insert(four_to_six(), far_places(), 7); }),
          out_of_range("delete_", [] { return delete_(four_to_six(), longs({9})); }),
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

/// Reads of an int64 vector that need no kernel but the one that stores it.
inline std::vector<HostRead> plain_reads(const ScratchDirectory& folder) {
  const auto room = [](const Array& a) { return PinnedVector<int64_t>(a.size()); };
  const auto same = [](int64_t value, auto... /*position*/) { return value; };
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
          {"download, polling", [=](const Array& a) {
             PinnedVector<int64_t> elements = room(a);
             const Event event = download(a, elements);
             Stream::current(Device::cpu()).wait(event);
             event.is_done();
           }}};
}

/// Operations that read on the host in order to know their result's shape, or to give a bool.
inline std::vector<HostRead> computing_reads() {
  return {{"a(mask)", [](const Array& a) { a(a > 0).shape(); }},
          {"nonzero", [](const Array& a) { nonzero(a); }},
          {"view::select", [](const Array& a) { view::select(a, a > 0); }},
          {"array_equal", [](const Array& a) { array_equal(a, a); }},
          {"allclose", [](const Array& a) { allclose(a, a); }},
          {"unique", [](const Array& a) { unique(a); }},
          {"bincount", [](const Array& a) { bincount(a & 1); }},
          {"repeat", [](const Array& a) { repeat(a, a & 1); }}};
}

}  // namespace ingot::test
