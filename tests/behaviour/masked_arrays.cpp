// Making masked arrays, computing with them and printing them. masked_numpy.cpp has the usual
// cases.
#include <ingot/fmt.hpp>
#include <type_traits>

#include "support/elementwise.hpp"
#include "support/masked.hpp"

namespace ingot::test {
namespace {

template <class Left, class Right>
concept AddsInPlace = requires(Left left, Right right) {
  left += right;
};

static_assert(!std::is_constructible_v<Array, MaskedArray>);
static_assert(!std::is_convertible_v<MaskedArray, bool>);
static_assert(!std::is_assignable_v<Array, MaskedArray> && !AddsInPlace<Array, MaskedArray>);
static_assert(!std::is_assignable_v<MaskedArray&, ma::Masked> &&
              !std::is_assignable_v<MaskedArray&, int>);
static_assert(std::is_same_v<decltype(Array() * MaskedArray()), MaskedArray>);
static_assert(std::is_same_v<decltype(Array() && MaskedArray()), MaskedArray>);
static_assert(std::is_same_v<decltype(sqrt(MaskedArray())), MaskedArray>);
static_assert(std::is_same_v<decltype(view::shift(Array(), {1}, 2)), Array>);

TEST(MaskedArrays, GiveBackTheirParts) {
  const MaskedArray m = gappy({1, gone, 3, gone}).reshape({2, 2});
  Batch batch;
  batch.add(ma::filled(m, -1), {2, 2}, {1, -1, 3, -1});
  batch.add(m.filled(array({{7.5}, {8.5}})), {2, 2}, {1, 7, 3, 8});
  batch.add(ma::compressed(m.T()), {2}, {1, 3});
  batch.add(m.count(0), {2}, {2, 0});
  batch.add(m.mask(), {2, 2}, {0, 1, 0, 1});
  batch.add(m.data(), {2, 2}, {1, 99, 3, 99});
  batch.check();
  EXPECT_EQ(m.filled(0.5).dtype(), int32);
  EXPECT_FALSE(static_cast<bool>(m(0, 1)));
  EXPECT_TRUE(m(0, 0));
  EXPECT_EQ(MaskedArray().mask().dtype(), bool_);
  expect_masked(ma::masked_all({2}), {gone, gone});
}

TEST(MaskedArrays, ShareTheirValuesButNotTheMaskTheyWereGiven) {
  const Array values = counting({3});
  const Array flags = array({true, true, false});
  const MaskedArray shared = ma::masked_array(values, flags);
  const MaskedArray copied = ma::masked_where(flags, values);
  const MaskedArray bare = values;
  shared(0) = 7;
  bare.filled(0)(1) = 5;
  bare.compressed()(1) = 5;
  expect_values(values, {7, 1, 2});
  expect_values(flags, {1, 1, 0});
  expect_masked(copied, {gone, gone, 2});
}

TEST(MaskedArrays, ResultsHaveAMaskOfTheirOwn) {
  const MaskedArray m = gappy({1, gone});
  for (const MaskedArray& result : {-m, m.copy(), ma::cumsum(m), ma::roll(m, 0), ma::diff(m, 0)}) {
    result(0) = masked;
    result(1) = 0;
  }
  expect_masked(m, {1, gone});
}

TEST(MaskedArrays, NumbersAndTheMaskedConstantAreWeak) {
  const MaskedArray m = gappy({1, gone}, int8);
  for (const MaskedArray& result : {m + 1, m % 2, m % 0, ma::pow(m, 2), ma::pow(m, m > 0),
                                    m * masked, ma::where(m, masked, m)}) {
    EXPECT_EQ(result.dtype(), int8);
  }
  expect_all_masked({{m + masked, {gone, gone}}, {2 - m, {1, gone}}});
}

TEST(MaskedArrays, AMaskedElementRaisesNoDataError) {
  const MaskedArray a = gappy({7, gone, 7, 7});
  const MaskedArray b = gappy({2, 0, gone, 0}, int32, 0);
  MaskedArray updated = a.copy();
  updated %= b;
  expect_all_masked({{a % b, {1, gone, gone, gone}},
                     {ma::floor_divide(a, b), {3, gone, gone, gone}},
                     {ma::fmod(a, 0), {gone, gone, gone, gone}},
                     {ma::reciprocal(b), {0, gone, gone, gone}},
                     {ma::pow(a, gappy({2, -1, gone, 0}, int32, -1)), {49, gone, gone, 1}},
                     {updated, {1, gone, gone, gone}}});
  expect_values(updated.data(), {1, 99, 7, 7});
  expect_error_with<ValueError>([&] { ma::pow(a, b - 3).to_vector<int>(); }, {"negative"});
}

TEST(MaskedArrays, FunctionsAreMaskedOutsideTheirDomains) {
  const Array x = array({-1.0, 0.0, 1.0, infinity, not_a_number});
  const Array huge = array({1e308, 1e307, 0.0, 1.0, 1.0});
  expect_all_masked({{ma::sqrt(x), {gone, 0, 1, gone, gone}},
                     {ma::log1p(x), {gone, 0, std::log(2), gone, gone}},
                     {ma::rsqrt(x), {gone, gone, 1, 0, gone}},
                     {ma::lgamma(x), {gone, gone, 0, gone, gone}},
                     {ma::atanh(x * (1 - 1e-16)), {gone, 0, gone, gone, gone}},
                     {ma::pow(x, -0.5), {gone, gone, 1, 0, gone}},
                     {1 / MaskedArray(x), {-1, gone, 1, 0, gone}},
                     {MaskedArray(huge) / 1, {gone, 1e307, 0, 1, 1}},
                     {ma::abs(x), {1, 0, 1, infinity, not_a_number}},
                     {ma::masked_invalid(x), {-1, 0, 1, gone, gone}},
                     {ma::masked_outside(x, 1, 0), {gone, 0, 1, gone, not_a_number}}});
}

TEST(MaskedArrays, EveryFunctionOfTheTableIsThePlainOneUnderItsOperandsMasks) {
  const MaskedArray a = gappy({0.5, gone, 0.5, 0.5}, float64, 0.5);
  const MaskedArray b = gappy({2, 2, gone, 2}, int32, 2);
  const MaskedArray c = gappy({3, 3, 3, gone}, float64, 3);
  const auto plain = call_every_function(a.data(), b.data(), c.data());
  const auto results = call_every_function(a, b, c);
  const std::map<std::string, int> arities{
#define INGOT_FUNCTION(name, ...) {#name, INGOT_BY_ARITY(__VA_ARGS__, 3, 2, 1, )},
#include "ingot/elementwise.def"
  };
  std::vector<Array> masks;
  for (const auto& [name, result] : results) {
    EXPECT_EQ(gpu_plan({result.data()}).source(0), gpu_plan({plain.at(name)}).source(0)) << name;
    masks.push_back(result.mask());
  }
  const Array all_masks = stack(masks).eval();
  int row = 0;
  for (const auto& [name, arity] : arities) {
    const bool is_outside = name == "acosh";
    const std::vector<bool> expected{is_outside, true, is_outside || arity > 1,
                                     is_outside || arity > 2};
    EXPECT_EQ(all_masks(row++).to_vector<bool>(), expected) << name;
  }
}

TEST(MaskedArrays, APolynomialIsMaskedWhereItsPointsAre) {
  expect_masked(ma::polyval(array({2, 0, -1}), gappy({3, gone, 0})), {17, gone, -1});
  expect_masked(ma::polyval(gappy({2, gone}), gappy({3, 0})), {gone, gone});
  using ma::polyval, ingot::polyval;
  expect_values(polyval(array({2, 0, -1}), 3.0), {17});
}

TEST(MaskedArrays, ReductionsSkipAHiddenNanAndSpreadAShownOne) {
  const MaskedArray m =
      gappy({1, gone, 3, 1, not_a_number, gone, gone, gone, gone}, float64, not_a_number)
          .reshape({3, 3});
  expect_all_masked(
      {{ma::mean(m, 1), {2, not_a_number, gone}},
       {ma::var(m, 1), {1, not_a_number, gone}},
       {ma::var(m, 1, {.ddof = 2}), {gone, gone, gone}},
       {ma::var(ma::masked_greater(array({1.0, 3.0, 9.0}), 5), _, {.correction = 1.5}), {4}},
       {ma::rms(m, 1), {std::sqrt(5), not_a_number, gone}},
       {ma::logsumexp(m, 1), {3 + std::log1p(std::exp(-2)), not_a_number, gone}},
       {ma::kahan_sum(m, 1), {4, not_a_number, gone}},
       {ma::max(m, 1), {3, not_a_number, gone}},
       {ma::median(m, 1), {2, not_a_number, gone}}});
}

TEST(MaskedArrays, NothingIsLeftOfAnEmptyAxisOrOfTooFewElements) {
  const Array nothing = zeros({2, 0});
  expect_all_masked({{ma::sum(nothing, 1), {gone, gone}},
                     {ma::median(nothing, 1), {gone, gone}},
                     {ma::stddev(ones({1}), _, {.ddof = 1}), {gone}},
                     {ma::average(ones({2}), array({1, -1})), {gone}}});
  expect_error_with<ValueError>([&] { ma::min(nothing, 1); }, {"min", "empty axis"});
}

TEST(MaskedArrays, MaskedElementsLoseTiesWithTheGreatestValue) {
  const MaskedArray bytes = gappy({gone, 255, gone, 255}, uint8);
  const MaskedArray floats = gappy({gone, not_a_number, infinity, gone, 1}, float32);
  expect_all_masked({{ma::argmin(bytes), {1}},
                     {ma::argmax(bytes(slice(_, _, 2))), {gone}},
                     {ma::argsort(bytes), {1, 3, 0, 2}},
                     {ma::argsort(floats), {4, 2, 1, 0, 3}},
                     {ma::sort(floats), {1, infinity, not_a_number, gone, gone}}});
}

TEST(MaskedArrays, CopiesMoveTheMaskWithTheValues) {
  const MaskedArray m = gappy({1, gone});
  const MaskedArray bare = array({3, 4});
  expect_all_masked({{ma::pad(bare, {{1, 0}}, Pad::constant, masked), {gone, 3, 4}},
                     {ma::pad(m, {{1, 1}}, Pad::constant, 7), {7, 1, gone, 7}},
                     {ma::pad(m, {{1, 1}}, Pad::wrap), {gone, 1, gone, 1}},
                     {ma::hstack({m, 5, masked}), {1, gone, 5, gone}},
                     {ma::column_stack({m, bare}), {1, 3, gone, 4}},
                     {ma::dstack({bare, m}), {3, 1, 4, gone}}});
}

TEST(MaskedArrays, MaskedElementsMatchAnything) {
  const MaskedArray m = gappy({1, gone});
  EXPECT_TRUE(ma::allequal(m, array({1, 5})));
  EXPECT_FALSE(ma::allequal(m, array({2, 99})));
  EXPECT_TRUE(ma::allclose(m, 1 + 1e-9));
  EXPECT_FALSE(ma::allclose(m, 1.1));
}

TEST(MaskedArrays, AMeanOfProductsIsOnePass) {
  const auto stored = [] {
    return ma::masked_array(empty({4096, 4096}, float32), empty({4096, 4096}, bool_)).eval();
  };
  const MaskedArray a = stored();
  const MaskedArray b = stored();
  for (const int axis : {0, 1}) {
    const Plan plan = ma::explain({ma::mean(a * b, axis)}, {.target = "sm_90"});
    EXPECT_EQ(plan.kernels(), 1) << plan.text();
    EXPECT_LT(plan.temporary_bytes(), a.size() / 8) << plan.text();
  }
}

TEST(MaskedArrays, AHostReadComputesTheValuesAndTheMaskTogether) {
  const std::vector<void (*)(const MaskedArray&)> reads{
      [](const MaskedArray& m) { m.to_vector<int>(); },
      [](const MaskedArray& m) { m(0).item<int>(); },
      [](const MaskedArray& m) { static_cast<void>(static_cast<bool>(m(0))); },
      [](const MaskedArray& m) { to_string(m); },
      [](const MaskedArray& m) { *m.values<int>().begin(); },
      [](const MaskedArray& m) { ma::for_each<int>(m, [](auto) {}); },
      [](const MaskedArray& m) { ma::map_values<int>(m, [](auto value) { return value; }); },
      [](const MaskedArray& m) { ma::map_inplace<int>(m, [](auto value) { return value; }); }};
  const MaskedArray a = gappy({gone, gone, 3, 4}).reshape({2, 2});
  for (size_t index = 0; index < reads.size(); ++index) {
    SCOPED_TRACE(index);
    const MaskedArray means = ma::mean(a * a, 1);
    const int64_t before = stats().kernels;
    reads[index](means);
    EXPECT_EQ(stats().kernels - before, 1);

    // Both parts meet the bad index, and the error is thrown once.
    const MaskedArray m = gappy({gone, 1});
    m(array({1, 9})) = 5;
    expect_error_with<IndexError>([&] { reads[index](m); }, {"out of range"});
    expect_masked(m, {gone, 5});
  }
}

TEST(MaskedArrays, StoreNoMaskWhileNothingIsMasked) {
  constexpr int size = 1 << 16;
  const Array values = counting({size}, uint8);
  synchronize();
  const int64_t before = stats().bytes_in_use;
  const auto arrays_stored = [&] {
    synchronize();
    return (stats().bytes_in_use - before) / size;
  };
  MaskedArray m = ma::masked_array(values, zeros({size}, bool_));
  m += m;
  m(3) = 1;
  m(m > 200) = 0;
  view::shift(m, {1}) = 5;
  ma::map_inplace<uint8_t>(m(slice(_, 100)), [](std::optional<uint8_t> value) { return value; });
  const MaskedArray result = ma::flip(m)(arange(size)) % 7 + m;
  ma::eval(m, result);
  EXPECT_EQ(result.count().item<int>(), size);
  EXPECT_EQ(arrays_stored(), 1);

  m(0) = masked;
  m.shrink_mask();
  EXPECT_FALSE(m(0).item<int>());
  EXPECT_EQ(arrays_stored(), 2);
  m(0) = 1;
  m(slice(1, 3)).shrink_mask();
  m.eval();
  EXPECT_EQ(arrays_stored(), 1);
}

TEST(MaskedArrays, PrintAsNumpyDoes) {
  EXPECT_EQ(to_string(gappy({1, gone, -30})), "[1 -- -30]");
  EXPECT_EQ(to_string(gappy({1, gone, 0.25, 1e20}, float64).reshape({2, 2})),
            "[[1.0 --]\n [0.25 1e+20]]");
  EXPECT_EQ(to_string(gappy({1, gone, 0}, bool_)), "[True -- False]");
  EXPECT_EQ(to_string(gappy({1, gone}, complex128)), "[(1+0j) --]");
  EXPECT_EQ(to_string(MaskedArray(masked)), "--");
  EXPECT_EQ(to_string(gappy({1, 2.5}, float64)), "[1.  2.5]");
  EXPECT_EQ(to_string(ma::masked_equal(arange(2000), 1)), "[0 -- 2 ... 1997 1998 1999]");
  EXPECT_EQ(fmt::format("{:.1f}", gappy({1, gone, 10}, float64, 1e9)), "[ 1.0   -- 10.0]");
}

TEST(MaskedArrays, ErrorsNameTheOperation) {
  MaskedArray m = gappy({1, gone});
  expect_error<ShapeError>([&] { ma::masked_array(m, ones({3})); },
                           "masked_array: a mask of shape (3,) does not broadcast to shape (2,)");
  expect_error<ValueError>([&] { ma::bitcast(m, int64); },
                           "bitcast: masked int32 items cannot share one flag as int64");
  const MaskedArray longer = gappy({1, gone, 3});
  expect_error_with<ShapeError>([&] { m + longer; }, {"add: "});
  expect_error_with<ShapeError>([&] { m % longer; }, {"remainder: "});
  expect_error_with<ShapeError>([&] { ma::pow(m, longer); }, {"pow: "});
  expect_error_with<ShapeError>([&] { m.filled(longer.data()); }, {"filled: "});
  expect_error_with<IndexError>([&] { ma::mean(m, 1); }, {"mean: "});
  expect_error_with<IndexError>([&] { ma::median(m, 1); }, {"median: "});
  expect_error_with<ShapeError>([&] { m += longer; }, {"operator+=: "});
  expect_error_with<TypeError>([&] { m /= gappy({gone, 1}); }, {"operator/=: "});
  expect_error_with<ShapeError>([&] { m.assign(longer); }, {"assign: "});
  expect_masked(m, {1, gone});
}

TEST(MaskedArrays, MoveBetweenDevices) {
  if (default_device().is_cpu()) GTEST_SKIP() << "there is one device";
  const MaskedArray here = gappy({4, gone});
  const MaskedArray there = here.to(Device::cpu());
  expect_masked(ma::where(there > 9, masked, 8 / there), {2, gone});
  expect_masked(view::shift(there, {1}), {gone, 4});
  expect_error_with<DeviceError>([&] { here + there; }, {"add: ", "cpu"});
  expect_error_with<DeviceError>([&] { ma::masked_array(here, there); }, {"masked_array: ", "cpu"});
}

}  // namespace
}  // namespace ingot::test
