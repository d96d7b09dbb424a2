// Sums of many terms that are stored, or too costly for one kernel. The terms must take turns.
#include <functional>
#include <map>

#include "support/expect.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

/// Adds term `i` of a series in `x` to the state, which starts as two copies of `x`.
using AddTerm = std::function<void(const Array& x, int i, Array& s, Array& other)>;

const std::map<std::string, AddTerm> series{
    {"costly terms", [](auto& x, int i, auto& s, auto&) { s = s + fmod(sin(x * i), 0.3); }},
    {"scans", [](auto& x, int i, auto& s, auto&) { s = s + cumsum(x * i, 1); }},
    {"terms on the left", [](auto& x, int i, auto& s, auto&) { s = cumsum(x * i, 1) + s; }},
    {"in a slice",
     [](auto& x, int i, auto& s, auto&) { s(slice(1, _)) += cumsum(x * i, 1)(slice(1, _)); }},
    {"shifted", [](auto& x, int i, auto& s, auto&) { s = roll(s, 1, 0) + cumsum(x * i, 1); }},
    {"terms with a boundary",
     [](auto& x, int i, auto& s, auto&) {
       const Array term = cumsum(x * i, 1);
       term(0) = 0;
       s = s + term;
     }},
    {"perturbed copies",
     [](auto& x, int i, auto& s, auto&) {
       const Array term = x.copy();
       term(i) = 0;
       term(-i) = 1;
       s = s + term;
     }},
    {"two sums",
     [](auto& x, int i, auto& s, auto& squares) {
       const Array term = cumsum(x * i, 1);
       s = s + term;
       squares = squares + term * term;
     }},
    {"a recurrence", [](auto&, int, auto& s, auto& term) {
       term = cumsum(term, 1) / 64;
       s = s + term;
     }}};

TEST(LongSums, NeedMemoryForAFewTermsAndGiveTheSameBits) {
  // Loops so short are scheduled whole.
  constexpr int terms = 20;
  const Array x = (counting({4096, 64}, float32) / 1e6).eval();
  for (const auto& [name, add_term] : series) {
    SCOPED_TRACE(name);
    std::vector<Array> stepwise{x.copy(), x.copy()};
    for (int i = 1; i <= terms; ++i) {
      add_term(x, i, stepwise[0], stepwise[1]);
      eval(stepwise);
    }
    std::vector<Array> fused{x.copy(), x.copy()};
    {
      const ScopedRoom room(11 * x.size() * itemsize(float32));
      for (int i = 1; i <= terms; ++i) add_term(x, i, fused[0], fused[1]);
      eval(fused);
    }
    EXPECT_TRUE(array_equal(fused[0], stepwise[0]));
    EXPECT_TRUE(array_equal(fused[1], stepwise[1]));
  }
}

TEST(LongSums, ThatStayPendingHoldOnlyTheirLastTerms) {
  const Array x = ones({4096, 64}, float32).eval();
  const ScopedRoom room(11 * x.size() * itemsize(float32));
  Array s = x;
  for (int i = 1; i <= 20; ++i) s = s + cumsum(x * i, 1);
  expect_values(max(s), {1 + 64 * 210});
  expect_values(min(s), {1 + 210});
}

TEST(LongSums, StoreNoPartialSumThatIsLargerThanWhatItFrees) {
  const Array x = empty({4096, 64}, float32).eval();
  Array s = flip(cumsum(empty({4096, 64, 64}, float32).eval(), 1));
  for (int i = 1; i <= 12; ++i) s = s + cumsum(x * i, 1)(ellipsis, newaxis);
  const Plan plan = explain({max(s)});
  EXPECT_LT(plan.temporary_bytes(), 3 * s.size() * itemsize(float32) / 2) << plan.text();
}

TEST(LongSums, OfTermsThatOneKernelStoresAreNotCut) {
  constexpr int64_t length = 1 << 18;
  const Array x = empty({40, length}, float32).eval();
  Array s = x(0);
  for (int i = 1; i <= 8; ++i) s = s + flip(sum(x * i, 0));
  const Plan plan = explain({s}, {.target = "sm_90"});
  EXPECT_EQ(plan.kernels(), 2) << plan.text();
  EXPECT_EQ(plan.temporary_bytes(), 8 * length * itemsize(float32));
}

}  // namespace
}  // namespace ingot::test
