// Writing to arrays and through views: order, overlap, casting and cost.
#include <cstdint>
#include <ingot/ingot.hpp>
#include <utility>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

TEST(Assignment, ANameRebindsAndATemporaryWrites) {
  const Array a = counting({3});
  Array name = a;
  name = array({7, 8, 9});
  expect_values(a, {0, 1, 2});
  a(_) = name;
  expect_values(a, {7, 8, 9});
  Array alias = a;
  alias += 1;
  expect_values(a, {8, 9, 10});
  expect_values(name, {7, 8, 9});
}

TEST(Assignment, BroadcastsAndConverts) {
  const Array a = counting({2, 3});
  a.assign(array({1.9, -2.9, 3.0}));
  expect_values(a, {1, -2, 3, 1, -2, 3});
  a(_, 1) = array({{5, 6}});
  a(0, 0) = 2.5;
  expect_values(a, {2, 5, 3, 1, 6, 3});
  a(slice(0, 0)) = 9;
  expect_values(a, {2, 5, 3, 1, 6, 3});
  EXPECT_EQ(a.dtype(), int32);
}

TEST(Assignment, APendingResultNeverSeesALaterWrite) {
  const Array a = array({4, 5, 6});
  const Array doubled = a * 2;
  const Array copied = a.copy();
  a(1) = 0;
  expect_values(doubled, {8, 10, 12});
  expect_values(copied, {4, 5, 6});
  expect_values(a, {4, 0, 6});
}

TEST(Assignment, WritingToACopyLeavesItsSource) {
  const Array a = array({4, 5, 6});
  const Array b = zeros({3}, int32);
  b.assign(a);
  b(0) = 1;
  expect_values(b, {1, 5, 6});
  expect_values(a, {4, 5, 6});
}

TEST(Assignment, AddingItsOwnTransposeReadsEverythingFirst) {
  for (const int n : {2, 512}) {
    Array a = counting({n, n});
    a += a.T();
    std::vector<double> expected;
    for (int row = 0; row < n; ++row) {
      for (int column = 0; column < n; ++column) expected.push_back((row + column) * (n + 1));
    }
    expect_values(a, expected);
  }
}

TEST(Assignment, OverlapDependsOnTheOffset) {
  const Array a = counting({8});
  for (const int d : {4, 1}) {
    a(slice(d, d + 4)) = a(slice(0, 4)) + 1;
    a.eval();
  }
  expect_array(a, {8}, {0, 1, 2, 3, 4, 2, 3, 4});
}

TEST(Assignment, ShiftsAndReversesInPlace) {
  const int n = 5000;
  const Array a = counting({n});
  a(slice(1, _)) = a(slice(_, -1));
  a.eval();
  a.assign(flip(a));
  std::vector<double> expected(n);
  for (int index = 0; index + 1 < n; ++index) expected[static_cast<size_t>(index)] = n - 2 - index;
  expect_values(a, expected);
}

TEST(CompoundAssignment, EveryOperatorOnANameAndOnAView) {
  Array named = array({12, -7});
  const Array parent = array({12, 0, -7});
  const auto view = [&] { return parent(slice(_, _, 2)); };
  Batch batch;
  const auto both_are = [&](double first, double second, Caller caller = Caller()) {
    batch.add(named.copy(), {2}, {first, second}, 0, caller);
    batch.add(view().copy(), {2}, {first, second}, 0, caller);
  };
  named += 5;
  view() += 5;
  both_are(17, -2);
  named -= 1;
  view() -= 1;
  both_are(16, -3);
  named *= 3;
  view() *= 3;
  both_are(48, -9);
  named %= 13;
  view() %= 13;
  both_are(9, 4);
  named <<= 3;
  view() <<= 3;
  both_are(72, 32);
  named |= 5;
  view() |= 5;
  both_are(77, 37);
  named &= 61;
  view() &= 61;
  both_are(13, 37);
  named ^= 9;
  view() ^= 9;
  both_are(4, 44);
  named >>= 1;
  view() >>= 1;
  both_are(2, 22);
  batch.check();

  Array real = array({3.0, 4.0});
  real /= 2;
  real(1) /= 4;
  expect_values(real, {1.5, 0.5});
}

TEST(CompoundAssignment, ComputesInTheWiderDtypeAndCastsBack) {
  Array small = array({100, -100}, int8);
  small += array({100, 1}, int64);
  EXPECT_EQ(small.dtype(), int8);
  expect_values(small, {-56, -99});
  Array single = array({1.F});
  single -= array({1 + 0x1p-30});
  expect_values(single, {-0x1p-30});
}

TEST(CompoundAssignment, ANumberKeepsItsDtypeOnceWritten) {
  Array total = 0.1;
  total += array({1.F})(0);
  EXPECT_EQ(total.item<double>(), 0.1 + 1);
  EXPECT_EQ((total * ones({2}, float32)).dtype(), float64);
}

TEST(CompoundAssignment, RefusesToChangeKindOrShape) {
  Array a = counting({3});
  Array bytes = counting({3}, uint8);
  Array truth = ones({3}, bool_);
  expect_error<TypeError>(
      [&] { a += 0.5; },
      "operator+=: int32 and float64 give float64, which the target cannot hold");
  expect_error<TypeError>([&] { a(_) /= a; },
                          "operator/=: int32 and int32 give float64, which the target cannot hold");
  expect_error<TypeError>([&] { bytes *= a; },
                          "operator*=: uint8 and int32 give int32, which the target cannot hold");
  expect_error<TypeError>([&] { truth += 1; },
                          "operator+=: bool and int64 give int64, which the target cannot hold");
  expect_error<ShapeError>([&] { a -= a(newaxis); },
                           "operator-=: shape (3,) cannot be updated from shape (1, 3)");
  expect_error<ShapeError>(
      [&] {
        a.assign(array({1, 2}));
      },
      "assign: shape (3,) cannot be filled from shape (2,)");
  EXPECT_THROW(bytes += 256, ValueError);
  EXPECT_THROW(bytes(0) = -1, ValueError);
  expect_values(a, {0, 1, 2});
  expect_values(bytes, {0, 1, 2});
}

TEST(Assignment, ASmallSliceCostsTheSliceAndNotItsParent) {
  const Array a = counting({1024, 1024}, float32);
  release_pooled_memory();
  const Stats before = stats();
  a(slice(8, 12), slice(8, 12)) += 1;
  expect_one_kernel({a});
  a.eval();
  synchronize();
  const Stats after = stats();
  EXPECT_LT(after.bytes_in_use + after.bytes_pooled - before.bytes_in_use - before.bytes_pooled,
            a.size());
  expect_values(a(8, slice(7, 9)), {8199, 8201});
}

}  // namespace
}  // namespace ingot::test
