#include <gtest/gtest.h>

#include <vector>

#include "dist/partition.hpp"

namespace ingot::test {
namespace {

using dist::Partition;

/// `owners` has the rank of each index.
void expect_owners(const Partition& partition, const std::vector<int>& owners, int ranks) {
  std::vector<int> by_blocks(owners.size(), -1);
  for (int rank = 0; rank < ranks; ++rank) {
    const dist::Range block = partition.block(rank);
    ASSERT_TRUE(0 <= block.start && block.start <= block.stop && block.stop <= std::ssize(owners));
    for (int64_t index = block.start; index < block.stop; ++index) {
      EXPECT_EQ(std::exchange(by_blocks[index], rank), -1);
    }
  }
  EXPECT_EQ(by_blocks, owners);
  std::vector<int> by_parts;
  for (const auto& [rank, range] : partition.parts(partition.all())) {
    by_parts.insert(by_parts.end(), range.size(), rank);
  }
  EXPECT_EQ(by_parts, owners);
}

/// And so for each of its slices, and for theirs down to `depth`.
void expect_owners_of_slices(const Partition& partition, const std::vector<int>& owners, int ranks,
                             int depth) {
  expect_owners(partition, owners, ranks);
  if (depth == 0) return;
  for (int start = 0; start < std::ssize(owners); ++start) {
    for (const int step : {-3, -1, 1, 2}) {
      std::vector<int> chosen;
      for (int index = start; index >= 0 && index < std::ssize(owners); index += step) {
        chosen.push_back(owners[index]);
      }
      if (start % 2 == 1) chosen.pop_back();
      expect_owners_of_slices(partition.sliced(start, step, std::ssize(chosen)), chosen, ranks,
                              depth - 1);
    }
  }
}

TEST(Partitions, SlicesLeaveEveryIndexOnItsRank) {
  expect_owners_of_slices(Partition::even(10, 4), {0, 0, 0, 1, 1, 1, 2, 2, 3, 3}, 4, 2);
  expect_owners_of_slices(Partition::even(3, 5), {0, 1, 2}, 5, 2);
  expect_owners_of_slices(Partition::on_rank(4, 2), {2, 2, 2, 2}, 4, 2);
  expect_owners(Partition::even(0, 3), {}, 3);
}

TEST(Partitions, AStencilOnAThousandRanksReachesOnlyTheNeighbours) {
  constexpr int64_t rows = int64_t{1} << 40;
  const Partition whole = Partition::even(rows, 1024);
  const Partition north = whole.sliced(0, 1, rows - 2);
  const Partition centre = whole.sliced(1, 1, rows - 2);
  const Partition south = whole.sliced(2, 1, rows - 2);
  EXPECT_TRUE(north.meeting(south) == centre);
  EXPECT_TRUE(south.meeting(centre) == centre);
  const std::vector<dist::Part> parts = south.parts(centre.block(500));
  ASSERT_EQ(parts.size(), 2U);
  EXPECT_EQ(parts[0].rank, 500);
  EXPECT_EQ(parts[1].rank, 501);
  EXPECT_EQ(parts[1].range.size(), 1);
}

}  // namespace
}  // namespace ingot::test
