// Elementwise functions and reductions that are given as C++ text.
#include <gmock/gmock.h>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

ElementwiseKernel lerp() { return {"lerp", {"a", "b", "t"}, "a + t * (b - a)"}; }

ReductionKernel norm() {
  return {"norm", {.identity = "0", .map = "x * x", .merge = "a + b", .finish = "sqrt(a)"}};
}

ReductionKernel spread() {
  return {"spread",
          {.state = "T low, high; int count;",
           .identity = "{highest<T>(), lowest<T>(), 0}",
           .map = "{x, x, 1}",
           .merge = "{min(a.low, b.low), max(a.high, b.high), a.count + b.count}",
           .finish = "if (a.count == 0) return -1;\n"
                     "return a.high - a.low + a.count / 1e6;"},
          {.result = float64}};
}

void expect_compile_error(const Array& a, const std::string& start) {
  EXPECT_THAT([&] { a.eval(); }, testing::ThrowsMessage<CompileError>(testing::StartsWith(start)));
}

TEST(ElementwiseKernels, BroadcastPromoteAndFuse) {
  const Array column = counting({2, 1}, float32);
  const Array row = counting({3}, int8);
  const Array y = lerp()(column + 1, row, 0.5) * 2;
  EXPECT_EQ(y.dtype(), float32);
  expect_one_kernel({sum(y, 1)});
  EXPECT_THAT(gpu_plan({y}).text(), testing::HasSubstr("_lerp_multiply_f32"));
  expect_array(y, {2, 3}, {1, 2, 3, 2, 3, 4});
  expect_array(lerp()(zeros({0, 3}), row, 1), {0, 3}, {});
}

TEST(ElementwiseKernels, TakeEightOperandsAndTypesOfTheirOwn) {
  const ElementwiseKernel digits("digits", {"a", "b", "c", "d", "e", "f", "g", "h"},
                                 "T all[] = {a, b, c, d, e, f, g, h}, number = 0;\n"
                                 "for (T digit : all) number = 10 * number + digit;\n"
                                 "return number;  // The last line may be a comment.");
  const ElementwiseKernel exceeds("exceeds", {"x", {"bits", uint8}}, "x > (1 << bits)",
                                  {.result = bool_});
  const ElementwiseKernel halve("halve", {"x"}, "x / 2", {.dtype = float64});
  const Array a = counting({3});
  Batch batch;
  batch.add(digits(a, 1, 2, 3, 4, 5, a + 6, true), {3}, {1234561, 11234571, 21234581});
  batch.add(exceeds(counting({3}, float32) + 1.5, a), {3}, {1, 1, 0});
  batch.add(halve(a), {3}, {0, 0.5, 1});
  batch.check();
  EXPECT_EQ(exceeds(a, a).dtype(), bool_);
}

// CUDA 13.0's optimiser forgets this wrap; see NvrtcCompiler::compile.
TEST(ElementwiseKernels, WrapNarrowIntegers) {
  const ElementwiseKernel negate("negate", {"x"}, "T y = -x; return y;", {.result = int32});
  expect_values(negate(array({-32768, -5, 7}, int16)), {-32768, 5, -7});
  expect_values(negate(array({-128, -5, 7}, int8)), {-128, 5, -7});
}

TEST(ElementwiseKernels, TellAnExpressionFromStatements) {
  const Array a = counting({3});
  Batch batch;
  for (const char* text : {"2 * x /* We return twice x. */", "[&] { return 2 * x; }()",
                           "if (x > 0) { return 2 * x; } else { return 0; }  // Or (x + x)"}) {
    batch.add(ElementwiseKernel("twice", {"x"}, text)(a), {3}, {0, 2, 4});
  }
  batch.check();
}

TEST(ElementwiseKernels, HaveMathComplexNumbersAndHalves) {
  const ElementwiseKernel math(
      "math", {"x"},
      "std::pow(x, 2) + sqrtf(4) + max(x, 0) + clamp(x, -1, 1) + round(x / 2) + fabs(x) + "
      "int64_t(log(exp(x)) + 0.25 > 0) + fma(x, 0, cos(pi))");
  const ElementwiseKernel turn("turn", {"z"}, "z *= T{0, 1}; return -z * z / 2 + abs(z);");
  const ElementwiseKernel third("third", {"x"}, "x / 3 + x / 3 + x / 3");
  const Array z = turn(array({std::complex<float>(3, 4)}));
  const Array half = third(array({2049.0, 1.0}, float16));
  Batch batch;
  batch.add(math(array({-3.0F, 1.0F})), {2}, {10, 7}, 1e-6);
  batch.add(real(z), {1}, {1.5}, 1e-6);
  batch.add(imag(z), {1}, {12}, 1e-6);
  batch.add(half, {2}, {2048, 1});
  batch.check();
  EXPECT_EQ(half.dtype(), float16);
}

TEST(ElementwiseKernels, RunOnlyOnTheArraysOwnElements) {
  // Zero would never get to 1, and would divide by zero.
  const ElementwiseKernel steps("steps", {"n"},
                                "T count = n / n - 1;\n"
                                "for (; n != 1; ++count) n = n % 2 ? 3 * n + 1 : n / 2;\n"
                                "return count;");
  const ReductionKernel shares("shares", {.identity = "0", .map = "60 / x", .merge = "a + b"});
  const Array starts = array(std::vector<int>(303, 6)).reshape({3, 101});
  expect_values(sum(steps(starts), 1), {808, 808, 808});
  expect_values(shares(starts, 1), {1010, 1010, 1010});
}

TEST(ElementwiseKernels, RunALoopOnceForAllItsReaders) {
  const ElementwiseKernel odd_part("odd_part", {"n"}, "while (n % 2 == 0) n /= 2; return n;");
  const Array parts = odd_part(arange(1, 1'000'000));
  expect_one_kernel({max(parts), sum(parts)});
}

TEST(UserKernels, AreKnownByTheirTextAndNotByTheirObjectOrNumbers) {
  const Array a = counting({3});
  const auto shifted = [&](const char* text, int by) {
    return ElementwiseKernel("shift", {"x", "by"}, text)(a, by);
  };
  expect_values(shifted("x + by", 1), {1, 2, 3});
  expect_values(shifted("x - by", 1), {-1, 0, 1});
  const std::int64_t loaded = kernels_loaded();
  expect_values(shifted("x + by", 5), {5, 6, 7});
  EXPECT_EQ(kernels_loaded(), loaded);

  const auto folded = [&](const char* merge) {
    return ReductionKernel("fold", {.identity = "0", .merge = merge})(a);
  };
  expect_values(folded("a + b"), {3});
  expect_values(folded("max(a, b)"), {2});
  expect_values(shifted("x + by", 1) * shifted("x - by", 1) + folded("a + b"), {2, 3, 6});
}

TEST(ReductionKernels, ReduceAnyAxesAndFuseAsSumDoes) {
  const Array a = array({{3.0F, 4.0F}, {-12.0F, 5.0F}});
  Batch batch;
  batch.add(norm()(a, 1), {2}, {5, 13});
  batch.add(norm()(a(0), _, {.keepdims = true}), {1}, {5});
  batch.add(norm()(a(1, 0)), {}, {12});
  batch.add(norm()(array({3, 4}), 0, {.dtype = float16}), {}, {5});
  batch.add(spread()(zeros({2, 0}, float32), 1), {2}, {-1, -1});
  batch.add(spread()(zeros({0, 2}, float32), 1), {0}, {});
  batch.check();

  const Array rows = counting({64, 1000}, float32);
  expect_one_kernel({rows / norm()(rows - 1, 1, {.keepdims = true})});
}

TEST(ReductionKernels, MergeAStructAcrossLanesThreadsAndBlocks) {
  const Array a = counting({3, 70'001});
  expect_near(spread()(a, 1), {70'000.070001, 70'000.070001, 70'000.070001}, 1e-14);
  expect_near(spread()(a.reshape({70'001, 3}), 0), {210'000.070001, 210'000.070001, 210'000.070001},
              1e-14);
  expect_near(norm()(full({70'001}, 0.1F)), {0.1 * std::sqrt(70'001)}, 1e-6);
}

TEST(UserKernels, QuoteTheLineOfAMistake) {
  const Array a = counting({3}, float32);
  const auto applied = [&](const char* text) { return ElementwiseKernel("bad", {"x"}, text)(a); };
  expect_compile_error(applied("T y = x;\n  y += typo;\nreturn y;"),
                       "bad: line 2 of its text does not compile:\n    y += typo;\n");
  expect_compile_error(applied("x +\n"), "bad: line 1 of its text does not compile:\n    x +\n");
  expect_compile_error(ReductionKernel("bad", {.identity = "0", .merge = "a + x"})(a),
                       "bad: line 1 of its merge does not compile:\n    a + x\n");
  expect_compile_error(
      ReductionKernel(
          "bad",
          {.state = "double sums[4];", .identity = "{}", .map = "{}", .merge = "a", .finish = "0"})(
          a),
      "bad: line 1 of its state does not compile:\n    double sums[4];\n");
  expect_values(a, {0, 1, 2});
}

TEST(UserKernels, RefuseBadArguments) {
  expect_error<ValueError>([] { ElementwiseKernel("my kernel", {"x"}, "x"); },
                           "ElementwiseKernel: the name 'my kernel' is not an identifier");
  expect_error<ValueError>([] { ElementwiseKernel("f", {"float x"}, "x"); },
                           "f: the name 'float x' is not an identifier");
  expect_error<ValueError>(
      [] {
        ElementwiseKernel("f", {"x", "x"}, "x");
      },
      "f: two parameters are named 'x'");
  expect_error<ValueError>([] { ElementwiseKernel("f", {}, "1"); },
                           "f: a kernel has 1 to 8 parameters, not 0");
  expect_error<ValueError>([] { ReductionKernel("f", {.identity = "0"}); },
                           "f: its merge is empty");
  expect_error<ValueError>([] { lerp()(1, 2); }, "lerp: it takes 3 operands, not 2");
  expect_error<ValueError>([] { lerp()(zeros({1}, int8), 300, 1); },
                           "lerp: the number 300 is out of range for int8");
  EXPECT_THROW(lerp()(zeros({2}), zeros({3}), 1), ShapeError);
  EXPECT_THROW(norm()(zeros({2}), 1), IndexError);
}

}  // namespace
}  // namespace ingot::test
