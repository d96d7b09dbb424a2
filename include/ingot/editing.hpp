// Adding, removing and replacing elements at given places. A negative place counts from the end.
// One that is out of range is an IndexError: at the call, or for an Array of places when the
// result is read.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <variant>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

/// Places along an axis: `2`, `{0, 2}`, a range of integers, `slice(1, _, 2)`, or an Array of
/// integers or bools.
struct Places {
  Places(Integer auto place) : value(Int(place).value) {}
  Places(std::initializer_list<Int> places) : value(listed(places)) {}
  Places(const Integers auto& places) : value(listed(places)) {}
  Places(const Slice& places) : value(places) {}
  Places(const Array& places) : value(std::in_place_type<Array>, places) {}

  std::variant<std::int64_t, std::vector<std::int64_t>, Slice, Array> value;

 private:
  static std::vector<std::int64_t> listed(const auto& places) {
    std::vector<std::int64_t> list;
    for (const Int place : places) list.push_back(place.value);
    return list;
  }
};

/// A copy with `values` after the end of `axis`, in the dtype that holds both. `_` flattens both.
Array append(const Array& a, const Array& values, Axis axis = _);

/// A copy with `values`, converted to the dtype of `a`, before the elements at `places`. A single
/// place takes all of them, and several take one each. It waits only to count a mask.
Array insert(const Array& a, const Places& places, const Array& values, Axis axis = _);

/// NumPy's `delete`: a copy without the elements at `places`. An Array of several places may
/// repeat some, so it waits for their count, as it does for a mask's.
// NOLINTNEXTLINE(readability-identifier-naming): `delete` is a keyword.
Array delete_(const Array& a, const Places& places, Axis axis = _);

/// Writes `values`, repeated as often as it takes, at `places` of the flattened `target`. Where a
/// place repeats, the last value stays. Bools count as places 0 and 1. There is no `mode`.
void put(const Array& target, const Places& places, const Array& values);

/// Writes `values`, repeated as often as it takes, where all the indices of `target` are equal.
/// With over two axes, so must their extents be. With `wrap`, the diagonal of a tall matrix skips a
/// row and starts again.
void fill_diagonal(const Array& target, const Array& values, bool wrap = false);

}  // namespace ingot
