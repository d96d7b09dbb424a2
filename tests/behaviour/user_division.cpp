// Division in the text of users' kernels: C++'s, but that it never traps.
#include <gmock/gmock.h>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

Array divided_by(const std::string& text, const Array& a, const Array& b) {
  return ElementwiseKernel("divided", {"a", "b"}, text)(a, b);
}

void expect_zero_division(const std::function<Array()>& compute, Caller caller = Caller()) {
  expect_error<ZeroDivisionError>([&] { compute().to_vector<double>(); },
                                  "a user's kernel: integer division by zero", caller);
}

TEST(UserDivision, OfIntegersByZeroIsAnError) {
  const Array a = array({6, 6, 6});
  const Array b = array({2, 0, 3});
  for (const char* text : {"a / b", "a %= b; return a;", "#define OVER(x) (a / x)\nreturn OVER(b);",
                           "struct { int low : 12; } s{a}; s.low /= b; return s.low;",
                           "[](T x, T y) { while (x % y == 0) x /= y; return x; }(a, b)"}) {
    SCOPED_TRACE(text);
    expect_zero_division([&] { return divided_by(text, a, b); });
  }
  expect_zero_division([&] { return divided_by("int(a) / int(b)", a * 1.0, b * 1.0); });
  expect_values(divided_by("a / b", a, b + 1), {2, 6, 1});
}

TEST(UserDivision, SpoilsOnlyWhatDependsOnIt) {
  const Array a = array({6, 6, 6});
  const Array b = array({2, 0, 3});
  const Array healthy = divided_by("a / b", a, b + 1);
  Array spoilt = divided_by("a / b", a, b);
  expect_one_kernel({healthy, spoilt});
  eval(healthy, spoilt);
  expect_values(healthy, {2, 6, 1});
  expect_zero_division([&] { return spoilt; });
  expect_zero_division([&] { return spoilt + healthy; });
}

TEST(UserDivision, ByZeroNeverReachesSharedMemory) {
  if (!default_device().is_cpu()) GTEST_SKIP() << "it reads the memory from the host";
  const Array target = array({1, 1});
  const auto* memory = target.data<std::int32_t>();
  expect_error<ZeroDivisionError>(
      [&] {
        target.assign(divided_by("a / b", array({6, 6}), array({2, 0})));
      },
      "a user's kernel: integer division by zero");
  EXPECT_EQ(std::vector(memory, memory + 2), std::vector({1, 1}));
}

TEST(UserDivision, OfTheLowestIntegerByMinusOneWraps) {
  Batch batch;
  batch.add(divided_by("a / b", array({INT32_MIN, 7}), array({-1, -1})), {2}, {INT32_MIN, -7});
  const Array lowest = array({std::numeric_limits<std::int64_t>::min(), std::int64_t{7}});
  batch.add(divided_by("a % b", lowest, array({-1, -1})), {2}, {0, 0});
  batch.add(divided_by("a /= b; return a;", lowest, array({-1, -1})), {2}, {-0x1p63, -7});
  batch.check();
}

TEST(UserDivision, InAReductionRaisesOnlyForItsOwnRows) {
  const ReductionKernel positive_mean("positive_mean",
                                      {.state = "T total, count;",
                                       .identity = "{0, 0}",
                                       .map = "x > 0 ? State{x, 1} : State{0, 0}",
                                       .merge = "{a.total + b.total, a.count + b.count}",
                                       .finish = "a.total / a.count"});
  expect_values(positive_mean(counting({3, 41}), 1), {20, 61, 102});
  expect_values(positive_mean(counting({3, 3}), 0), {4, 4, 5});
  expect_zero_division([&] { return positive_mean(counting({3, 41}) - 50, 1); });
}

TEST(UserDivision, KeepsTheMeaningOfEveryOtherText) {
  const Array a = array({-7, 100});
  const Array b = array({2, 7});
  Batch batch;
  batch.add(divided_by("1 + a * 3 / b % -b * 2 /* a / 0 */ // a % 0", a, b), {2}, {1, 1});
  batch.add(divided_by("a /= b > 2 ? b - 2 : 1; return a / (b / b);", a, b), {2}, {-7, 20});
  batch.add(divided_by("constexpr int n = 6, m = 3; T all[n / m] = {a, b}; return all[1] + '/' + "
                       "\"a/b%c\"[3] + 1'000 / +b;",
                       a, b),
            {2}, {2 + '/' + '%' + 500, 7 + '/' + '%' + 142});
  batch.add(divided_by("struct Ratio { T n; Ratio operator/(Ratio r) const { return {n / r.n}; } };"
                       "return (Ratio{a} / Ratio{b}).n;",
                       a, b),
            {2}, {-3, 14});
  batch.add(divided_by("T n = 0; a /= int(n); return a + b / n;", a * 1.0, a * 1.0), {2},
            {-infinity, infinity});
  batch.add(
      divided_by("c128 z{a, b}; z /= b; z /= c128{0, 1}; return real(z / a * a / z + 1 / (z / z));",
                 a * 1.0, b * 1.0),
      {2}, {2, 2}, 1e-14);
  batch.add(divided_by("a / b", array({UINT32_MAX, 5U}), array({UINT32_MAX, UINT32_MAX})), {2},
            {1, 0});
  for (const char* text :
       {"struct { int low : 12; } s{a}; s.low /= b; s.low %= 100; return s.low;",
        "volatile T x = a; x /= b; return x;", "return [](auto... x) { return (... / x); }(a, b);",
        "#define N 2\n#define H (4 / N + 5 % N)\n# if H == 3\nreturn a / b;\n#endif\n;",
        "struct P { T n; void operator/=(P p) { n /= p.n; } } p{a}; p /= {b}; return p.n;"}) {
    batch.add(divided_by(text, a, b), {2}, {-3, 14});
  }
  batch.check();
}

TEST(UserDivision, ThatDoesNotCompileNamesItsLine) {
  EXPECT_THAT([] { divided_by("T c = a / b;\nreturn c % b;", ones(2), ones(2)).eval(); },
              testing::ThrowsMessage<CompileError>(testing::StartsWith(
                  "divided: line 2 of its text does not compile:\n    return c % b;\n")));
}

}  // namespace
}  // namespace ingot::test
