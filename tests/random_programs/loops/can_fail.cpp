// The checks of random loops notice a wrong turn or a missing exception, and cut the script down.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "random_programs/loops/checking.hpp"

namespace ingot::random_programs::loops {
namespace {

using testing::HasSubstr;

/// Views alone, so that no kernel is compiled. The library's stop moving at turn `stuck`.
Block moving_view(int64_t stuck) {
  const Term x = named("x");
  const Count i = Count::named("i");
  Term window = x(part(i, i + 2));
  const Count behind = i - (stuck < i);
  window.on_library = x(part(behind, behind + 2)).on_library;
  return {declaration("x", noise_of({50}, eager::i32, 1, 0, 100)),
          declaration("y", noise_of({5}, eager::i32, 2, 0, 100)),
          loop_of(i, 40, {reading(named("y")), reading(window)}), reading(x)};
}

TEST(LoopShrinking, LeavesTheTurnsUpToTheFault) {
  EXPECT_EQ(script_mismatch(moving_view(40)), std::nullopt);
  EXPECT_THAT(script_mismatch(moving_view(4)).value_or(""), HasSubstr("i = 5: 2 of 2 elements"));
  const Block shorter = shrink_script(moving_view(4), 60);
  ASSERT_EQ(shorter.size(), 2);
  EXPECT_EQ(shorter.back().count.constant, 6);
  EXPECT_EQ(shorter.back().body.size(), 1);
}

TEST(LoopExceptions, MustComeWhereTheModelsDo) {
  const Term x = named("x");
  Statement misfit = writing(x(up_to(2)), Write::assign, x);
  const auto script = [&] {
    return Block{declaration("x", noise_of({5}, eager::i32, 1, 0, 100)),
                 attempt_of("ShapeError", {misfit}), reading(x)};
  };
  EXPECT_EQ(script_mismatch(script()), std::nullopt);
  misfit.on_library = [](auto&) {};
  EXPECT_THAT(script_mismatch(script()).value_or(""), HasSubstr("instead of `catch`"));
}

TEST(LoopExceptions, OutOfMemoryMustChangeNothing) {
  const Term x = named("x");
  Statement starved = rebinding(x, x(from(1)));
  const Statement unhindered = starved;
  const auto script = [&] {
    return Block{declaration("x", noise_of({5}, eager::i32, 1, 0, 100)),
                 attempt_of("OutOfMemory", {starved}), reading(x)};
  };
  starved.on_library = [](auto&) { throw OutOfMemory("before the change"); };
  EXPECT_EQ(script_mismatch(script()), std::nullopt);
  starved.on_library = [&](auto& f) {
    unhindered.on_library(f);
    throw OutOfMemory("after the change");
  };
  EXPECT_NE(script_mismatch(script()), std::nullopt);
}

}  // namespace
}  // namespace ingot::random_programs::loops
