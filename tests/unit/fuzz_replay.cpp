// The fuzz targets on their seeds, on what the fuzzer has found, and on simple changes to both.
#include <gtest/gtest.h>

#include <string>

#include "fuzz/targets/target.hpp"

namespace ingot::fuzz {
namespace {

std::string target_name(const testing::TestParamInfo<Target>& info) {
  return std::string(info.param.name);
}

class FuzzTarget : public testing::TestWithParam<Target> {};

TEST_P(FuzzTarget, AcceptsItsSeeds) {
  for (const std::string& seed : GetParam().seeds()) {
    EXPECT_TRUE(GetParam().run(seed)) << testing::PrintToString(seed);
  }
}

/// That some are accepted shows that a change gets past the checksums.
TEST_P(FuzzTarget, HoldsForEachTruncationAndChangedByte) {
  const std::string seed = GetParam().seeds().back();
  size_t accepted = 0;
  for (size_t position = 0; position < seed.size(); ++position) {
    SCOPED_TRACE(position);
    GetParam().run(seed.substr(0, position));
    std::string changed = seed;
    changed[position] ^= 1;
    accepted += GetParam().run(changed) ? 1 : 0;
  }
  EXPECT_GT(accepted, seed.size() / 10);
  EXPECT_LT(accepted, seed.size());
}

TEST(FuzzFindings, StayMended) {
  // The result fits an array, and the count of its terms overflowed.
  EXPECT_FALSE(einsum_target().run("ab,bc,cd->da\nGGg\nGgg\nJg#"));
}

INSTANTIATE_TEST_SUITE_P(Parsers, FuzzTarget, testing::ValuesIn(all_targets()), target_name);

}  // namespace
}  // namespace ingot::fuzz
