// Scatter, gather and resharding.
#include "sharded_checks.hpp"

namespace ingot::test {
namespace {

TEST(Movement, BlocksAreAsEvenAsTheyCanBe) {
  for (const int rows : {0, 2, 7}) {
    const ShardedArray s = dist::zeros({3, rows}, int32, -1);
    const int length = rows / dist::size();
    const int longer = rows % dist::size();
    EXPECT_EQ(s.axis(), 1);
    EXPECT_EQ(s.local().shape(), (Shape{3, length + (dist::rank() < longer ? 1 : 0)}));
    EXPECT_EQ(s.offset(), dist::rank() * length + std::min(dist::rank(), longer));
  }
}

TEST(Movement, ScatterShardsTheArrayOfRankZero) {
  for (const Shape& shape : {Shape{12, 5}, Shape{7, 2}, Shape{0, 3}}) {
    const Array a = jumbled(shape);
    for (const int axis : {0, 1}) {
      const ShardedArray s = dist::scatter(dist::rank() == 0 ? a : Array(), axis);
      EXPECT_EQ(s.axis(), axis);
      expect_same(s, a);
      expect_same(dist::gather(s), a);
    }
  }
}

TEST(Movement, DtypesThatNcclLacksTravelToo) {
  for (const Dtype dtype : {bool_, int16, complex64}) {
    const Array a = jumbled({12}, dtype);
    expect_same(dist::gather(dist::shard(a)), a);
  }
}

TEST(Movement, AnArrayOnTheCpuIsScatteredToTheRanksDevices) {
  const Array a = jumbled({7, 2}).to(Device::cpu());
  const ShardedArray s = dist::scatter(a);
  EXPECT_EQ(s.device(), dist::device());
  expect_same(s, a);
}

TEST(Movement, GatherCanGoToOneRank) {
  const Array a = jumbled({7, 2});
  const int last = dist::size() - 1;
  const Array whole = dist::gather(dist::shard(a).eval(), last);
  expect_same(whole, dist::rank() == last ? a : empty({0}));
}

TEST(Movement, GatherKeepsTheOrderOfAReversedSlice) {
  expect_same_sharded([](const auto& a) { return dist::gather(ShardedArray(a(slice(9, 2, -2)))); },
                      jumbled({12, 5}), 0);
}

TEST(Movement, ReshardChangesTheAxisOrEvensTheBlocks) {
  const Array a = jumbled({7, 2});
  const ShardedArray s = dist::shard(a).eval();
  const ShardedArray columns = dist::reshard(s, 1);
  EXPECT_EQ(columns.axis(), 1);
  expect_same(columns, a);
  expect_same(dist::reshard(columns, 0), a);

  const ShardedArray evened = dist::reshard(s(slice(_, 4)), 0);
  EXPECT_EQ(evened.local().shape(), dist::zeros({4, 2}).local().shape());
  expect_same(evened, a(slice(_, 4)));
}

TEST(Movement, TheResultsAreCopies) {
  const Array a = jumbled({12, 5});
  const Array source = a.copy();
  const ShardedArray s = dist::scatter(source);
  const Array whole = dist::gather(s);
  const ShardedArray columns = dist::reshard(s, 1);
  source.assign(1);
  expect_same(s, a);
  s.assign(2);
  expect_same(whole, a);
  expect_same(columns, a);
}

TEST(Movement, EachElementIsSentOnceToEachRankThatLacksIt) {
  const int ranks = dist::size();
  const Array a = jumbled({12, 12});
  const int64_t block = 12 * 12 * 8 / ranks;
  ShardedArray s;
  EXPECT_EQ(bytes_sent_by([&] { s = dist::scatter(a); }),
            dist::rank() == 0 ? (ranks - 1) * block : 0);
  EXPECT_EQ(bytes_sent_by([&] { dist::gather(s); }), (ranks - 1) * block);
  EXPECT_EQ(bytes_sent_by([&] { dist::gather(s, 0); }), dist::rank() == 0 ? 0 : block);
  EXPECT_EQ(bytes_sent_by([&] { dist::reshard(s, 1); }), block - block / ranks);
  EXPECT_EQ(bytes_sent_by([&] { dist::shard(a); }), 0);
}

}  // namespace
}  // namespace ingot::test
