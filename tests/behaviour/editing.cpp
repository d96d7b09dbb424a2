// What NumPy cannot vouch for in joins, insert, delete_ and put: fusion, waits and messages.
#include "support/expect.hpp"

namespace ingot::test {
namespace {

TEST(Editing, FusesWithItsReaders) {
  const Array a = counting({60, 50}, float32);
  const Array row = counting({50}, float32);
  expect_one_kernel({append(a, row) * 2});
  expect_one_kernel({vstack({a, row}) + vstack({row, a})});
  expect_one_kernel({insert(a, 3, row, 0) * 2});
  expect_one_kernel({insert(a, {7, 2, 40, 2}, row, 0) * 2});
  expect_one_kernel({insert(a, slice(_, _, 3), 0, 1) * 2});
  expect_one_kernel({delete_(a, {5, 1, 30}, 1) * 2});
  expect_one_kernel({delete_(a, slice(1, _, 4)) * 2});
}

TEST(Editing, RecordsWithoutRunningUnlessAShapeDependsOnData) {
  const Array a = counting({6});
  const Array places = array({4, 1, 4});
  const Stats before = stats();
  const std::vector results{insert(a, places, 9), delete_(a, places(1))};
  put(a, places, 7);
  EXPECT_EQ(stats().kernels, before.kernels);
  EXPECT_EQ(stats().syncs, before.syncs);
  expect_values(concatenate(results), {0, 9, 1, 2, 3, 9, 9, 4, 5, 0, 2, 3, 4, 5});
}

TEST(Editing, ResultsAreCopiesAndPartsAreViews) {
  const Array a = counting({3});
  for (const Array& copy :
       {hstack({a}), delete_(a, {}), insert(a, {}, 1), append(a, a(slice(0, 0)))}) {
    copy(0) = 9;
  }
  array_split(a, 2)[1](0) = 7;
  expect_values(a, {0, 1, 7});
}

TEST(Editing, PutReadsItsValuesFirst) {
  const Array a = counting({5});
  put(a, {1, 2, 3, 4}, a);
  expect_values(a, {0, 0, 1, 2, 3});
}

TEST(Editing, AnArrayOfPlacesIsCheckedAtTheNextRead) {
  const Array a = counting({3});
  const Array beyond = array({4});
  const std::string complaint = ": an index array holds an index that is out of range";
  expect_error<IndexError>([&] { insert(a, beyond, 1).to_vector<int>(); }, "insert" + complaint);
  expect_error<IndexError>([&] { delete_(a, beyond).to_vector<int>(); }, "delete_" + complaint);
  expect_error<IndexError>(
      [&] {
        delete_(a, array({0, 3})).to_vector<int>();
      },
      "delete_" + complaint);
  put(a, beyond, 1);
  expect_error<IndexError>([&] { a.to_vector<int>(); }, "put" + complaint);
  expect_values(a, {0, 1, 2});
}

TEST(Editing, RefusesBadArguments) {
  const Array a = counting({2, 3});
  const Array pair = counting({2});
  expect_error<ShapeError>([&] { append(a, pair, 0); },
                           "append: shapes (2, 3) and (2,) do not agree outside axis 0");
  expect_error<ShapeError>(
      [&] {
        vstack({pair, a});
      },
      "vstack: shapes (2,) and (2, 3) do not agree outside axis 0");
  expect_error<ValueError>([] { hstack({}); }, "hstack: there are no arrays to join");
  expect_error<ValueError>([&] { array_split(a, 0); },
                           "array_split: axis 0 of shape (2, 3) has no 0 parts");
  expect_error<IndexError>([&] { array_split(a, {1}, 2); },
                           "array_split: axis 2 is out of range for shape (2, 3)");
  expect_error<ValueError>([] { diag_indices(-1); },
                           "diag_indices: no array has 2 axes of extent -1");

  expect_error<IndexError>(
      [&] {
        insert(a, {0, 4}, 1, 1);
      },
      "insert: 4 is out of range for axis 1 of shape (2, 3)");
  expect_error<ShapeError>(
      [&] { insert(a, 0, pair, 0); },
      "insert: along axis 0 of shape (2, 3), values of shape (2,) do not fill shape (1, 3)");
  expect_error<ShapeError>([&] { insert(a, a, 1); },
                           "insert: places of shape (2, 3) are not a vector");
  expect_error<TypeError>([&] { insert(a, array({1.0}), 1); },
                          "insert: places must be integers or bools, not float64");
  expect_error<IndexError>([&] { delete_(a, -7); },
                           "delete_: -7 is out of range for axis 0 of shape (6,)");
  expect_error<ShapeError>([&] { delete_(a, pair > 0, 1); },
                           "delete_: axis 1 of shape (2, 3) does not match a mask of shape (2,)");
  expect_error<IndexError>(
      [&] {
        put(a, {0, 6}, 1);
      },
      "put: 6 is out of range for axis 0 of shape (6,)");
  EXPECT_THROW(delete_(a, slice(_, _, 0)), ValueError);
  EXPECT_THROW(put(broadcast_to(a, {2, 2, 3}), {0, 1}, 1), ValueError);
  EXPECT_THROW(put(a, 0, int64_t{1} << 40), ValueError);
  expect_values(a, {0, 1, 2, 3, 4, 5});
}

}  // namespace
}  // namespace ingot::test
