// A write to a masked array that fails changes neither its values nor its mask.
#include <ingot/ma.hpp>

#include "support/expect.hpp"
#include "support/faulty_backend.hpp"

namespace ingot::test {
namespace {

using ma::MaskedArray;

std::vector<int> both_parts(const MaskedArray& m) {
  return concatenate({m.data(), m.mask().astype(int32)}).to_vector<int>();
}

/// In these states a write to the mask has work to do that can fail.
MaskedArray with_logged_flags() {
  MaskedArray m = counting({16});
  for (int i = 2; i < 16; i += 2) m(i) = ma::masked;
  return m;
}

MaskedArray with_shared_flags() {
  MaskedArray m = with_logged_flags();
  m.mask().data<bool>();
  return m;
}

MaskedArray with_shared_values() {
  MaskedArray m = with_logged_flags();
  m.data().data<int>();
  return m;
}

MaskedArray one_and_a_gap() { return ma::masked_equal(array({-1, -2}), -2); }

TEST(MaskedFailures, LeaveBothPartsAsTheyWere) {
  const std::vector<void (*)(const MaskedArray&)> writes{
      [](const MaskedArray& m) { m(slice(2, 4)) = one_and_a_gap(); },
      [](const MaskedArray& m) {
        m(std::vector{2, 3}) = one_and_a_gap();
      },
      [](const MaskedArray& m) { m(m.data() % 8 == 3) = one_and_a_gap(); },
      [](const MaskedArray& m) {
        m(std::vector{1, 3}) += one_and_a_gap();
      },
      [](const MaskedArray& m) { m(m.data() < 4) += one_and_a_gap()(1); },
      [](const MaskedArray& m) { m(3) = one_and_a_gap()(1); },
      [](const MaskedArray& m) { view::roll(m, {1})(3) = 7; }};
  int failures = 0;
  for (const auto make : {with_logged_flags, with_shared_flags, with_shared_values}) {
    const std::vector<int> before = both_parts(make());
    for (size_t index = 0; index < writes.size(); ++index) {
      const MaskedArray undisturbed = make();
      writes[index](undisturbed);
      const std::vector<int> after = both_parts(undisturbed);
      ASSERT_NE(before, after);
      for (int successes = 0;; ++successes, ++failures) {
        SCOPED_TRACE(testing::Message() << "write " << index << " after " << successes);
        const FaultyBackend::Scope scope;
        const MaskedArray m = make();
        (*scope).fail_after(successes);
        try {
          writes[index](m);
        } catch (const Error&) {
          (*scope).heal();
          ASSERT_EQ(both_parts(m), before);
          continue;
        }
        (*scope).heal();
        EXPECT_EQ(both_parts(m), after);
        break;
      }
    }
  }
  EXPECT_GT(failures, 60);
}

TEST(MaskedFailures, ByAnErrorInTheMaskLeaveSharedValuesAlone) {
  const MaskedArray m = with_shared_flags();
  m.data().data<int>();
  const std::vector<int> before = both_parts(m);
  const auto spoilt = ma::masked_where(floor_divide(1, counting({16})) > 0, counting({16}) + 7);
  EXPECT_THROW(m.assign(spoilt), ZeroDivisionError);
  EXPECT_EQ(both_parts(m), before);
}

TEST(MaskedFailures, OfALoopNeverUnmaskAnOldValue) {
  constexpr int count = 10'000;  // More than the loop reads at first.
  bool has_failed = true;
  for (int successes = 0; has_failed; ++successes) {
    const FaultyBackend::Scope scope;
    const MaskedArray m = ma::masked_greater(counting({count}), 100).eval();
    (*scope).fail_after(successes);
    try {
      ma::map_inplace<int>(m, [](std::optional<int> v) { return v.value_or(-1); });
    } catch (const Error&) {
    }
    has_failed = (*scope).has_failed();
    (*scope).heal();
    EXPECT_FALSE(any(m.filled(0) > 100)) << "after " << successes;
    EXPECT_TRUE(has_failed || m.count().item<int>() == count);
  }
}

}  // namespace
}  // namespace ingot::test
