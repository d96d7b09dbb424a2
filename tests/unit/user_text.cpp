// Users' text under NVRTC, which compiles without a GPU and words its errors its own way.
#include "codegen/user_text.hpp"

#include <gmock/gmock.h>

#include "runtime/cuda/nvrtc_compiler.hpp"
#include "support/expect.hpp"

namespace ingot::codegen {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class UserTextForGpus : public testing::Test {
 protected:
  void SetUp() override {
    if (compiler_.identity().empty()) GTEST_SKIP() << "NVRTC is not installed";
  }

  void compile(const Array& a) const {
    compiler_.compile({.name = "kernel", .text = test::gpu_plan({a}).source(0)});
  }

  std::string complaint_about(const std::string& text) const {
    try {
      compile(ElementwiseKernel("bad", {"x"}, text)(input));
    } catch (const CompileError& error) {
      const auto id = graph::intern({"bad", float32, float32, {{"x", float32}}, text});
      return quote_user_line(std::array{*id}, error.what());
    }
    return "nothing";
  }

  const Array input = test::counting({8, 1000}, float32);

 private:
  runtime::cuda::NvrtcCompiler compiler_{90};
};

TEST_F(UserTextForGpus, CompilesWithMathComplexNumbersAndAStruct) {
  const ElementwiseKernel wave("wave", {"x"},
                               "c64 z = exp(c64{0, x}); z *= z;\n"
                               "return real(z / 2) + std::pow(x, 2) + sinf(x) + round(x) * pi;");
  const ReductionKernel spread("spread", {.state = "T low, high;",
                                          .identity = "{highest<T>(), lowest<T>()}",
                                          .map = "{x, x}",
                                          .merge = "{min(a.low, b.low), max(a.high, b.high)}",
                                          .finish = "a.high - a.low"});
  EXPECT_NO_THROW(compile(spread(wave(input), 1)));
}

TEST_F(UserTextForGpus, CompilesWithCheckedDivisions) {
  const ElementwiseKernel mix(
      "mix", {"x", {"n", int16}},
      "constexpr int six = 6, three = 3; int all[six / three] = {n, 5};\n"
      "struct { int low : 4; } bits{n}; bits.low /= n; volatile int v = n; v /= bits.low;\n"
      "c64 z{x, 1}; z /= x; all[1] %= n; int16_t m = -n;\n"
      "return real(z / x) + [](int a, int b) { return a / b; }(all[1], m);");
  EXPECT_NO_THROW(compile(mix(input, input)));
  EXPECT_THAT(complaint_about("T y = x / x;\nreturn x % y;"),
              StartsWith("bad: line 2 of its text"));
}

TEST(UserText, CanRaiseOnlyIfItDividesByAVariable) {
  const auto can_raise = [](const std::string& text, Dtype dtype = int32) {
    return graph::may_divide_by_zero(*graph::intern({"f", dtype, dtype, {{"x", dtype}}, text}));
  };
  EXPECT_FALSE(can_raise("x / 2 + x % 0x10 + x / 0.5 + '/' /* x / x */ // x % x"));
  EXPECT_TRUE(can_raise("x / 0"));
  EXPECT_TRUE(can_raise("x / -1"));
  EXPECT_TRUE(can_raise("x /= 2 - x; return x;"));
  EXPECT_FALSE(can_raise("T t = clamp(1 / (x - 2), T(0), T(1)); return t / x;", float32));
  for (const char* text :
       {"1 / int(x)", "1 / (x > 0)", "1 / (x == 0)", "1 / i8(x)", "1 / isnan(x)", "1 / (not x)"}) {
    EXPECT_TRUE(can_raise(text, float32)) << text;
  }
}

TEST_F(UserTextForGpus, IsQuotedWhereItIsWrong) {
  EXPECT_THAT(complaint_about("T y = x;\ny += typo;\nreturn y;"),
              StartsWith("bad: line 2 of its text does not compile:\n    y += typo;\n"));
  EXPECT_THAT(complaint_about("if (x > 0) return x;"), HasSubstr("\n    if (x > 0) return x;\n"));
  EXPECT_THAT(complaint_about("return x; }"), HasSubstr("return x; }"));
  EXPECT_THAT(complaint_about("return exp(&x);"), StartsWith("bad: line 1 of its text"));
}

TEST(UserText, AddsNothingToAnErrorThatIsNotAboutIt) {
  const auto id = graph::intern({"fine", float32, float32, {{"x", float32}}, "x"});
  EXPECT_EQ(quote_user_line(std::array{*id}, "there is no compiler"), "there is no compiler");
}

}  // namespace
}  // namespace ingot::codegen
