// What can be asked about a dtype. The expected answers are NumPy's.
#include "support/expect.hpp"

namespace ingot::test {
namespace {

template <class T>
void expect_limits_of_float(Dtype dtype) {
  using Limits = std::numeric_limits<T>;
  const FloatInfo found = finfo(dtype);
  EXPECT_EQ(found.dtype, dtype_of<T>());
  EXPECT_EQ(
      std::tuple(found.bits, found.nmant + 1, found.minexp + 1, found.maxexp),
      std::tuple(8 * int{sizeof(T)}, Limits::digits, Limits::min_exponent, Limits::max_exponent));
  EXPECT_EQ(
      std::tuple(found.eps, found.min, found.max, found.smallest_normal, found.smallest_subnormal),
      std::tuple(Limits::epsilon(), Limits::lowest(), Limits::max(), Limits::min(),
                 Limits::denorm_min()));
}

TEST(Dtypes, FinfoDescribesFloatsAndTheirParts) {
  expect_limits_of_float<float>(float32);
  expect_limits_of_float<double>(complex128);
  EXPECT_EQ(std::pair(finfo(float16).max, finfo(float16).smallest_subnormal),
            std::pair(65504.0, 0x1p-24));
  EXPECT_EQ(std::pair(finfo(bfloat16).eps, finfo(bfloat16).max), std::pair(0x1p-7, 0xffp120));
  expect_error<TypeError>([] { finfo(int8); }, "finfo: int8 is not a floating or complex dtype");
}

TEST(Dtypes, IinfoDescribesIntegers) {
  const auto described = [](Dtype dtype) {
    return std::tuple(iinfo(dtype).bits, iinfo(dtype).min, iinfo(dtype).max);
  };
  EXPECT_EQ(described(int8), std::tuple(8, -128, 127U));
  EXPECT_EQ(described(int64), std::tuple(64, INT64_MIN, uint64_t{INT64_MAX}));
  EXPECT_EQ(described(uint64), std::tuple(64, 0, UINT64_MAX));
  expect_error<TypeError>([] { iinfo(bool_); }, "iinfo: bool is not an integer dtype");
}

TEST(Dtypes, ResultTypeTakesNumbersAsWeak) {
  EXPECT_EQ(result_type({zeros(1, int8), zeros(1, uint8), 1000}), int16);
  EXPECT_EQ(result_type({zeros(1, float16), 2.5}), float16);
}

/// A digit for each of all_dtypes.
std::string where_true(const std::function<bool(Dtype)>& holds) {
  std::string digits;
  for (const Dtype dtype : all_dtypes) digits += holds(dtype) ? '1' : '0';
  return digits;
}

TEST(Dtypes, CanCastFollowsEachRule) {
  const auto from = [](Dtype source, Casting casting) {
    return where_true([=](Dtype target) { return can_cast(source, target, casting); });
  };
  EXPECT_EQ(from(uint8, Casting::no), "000001000000000");
  EXPECT_EQ(from(uint8, Casting::safe), "001111111111111");
  EXPECT_EQ(from(int64, Casting::safe), "000010000000101");
  EXPECT_EQ(from(float16, Casting::safe), "000000000101111");
  EXPECT_EQ(from(uint64, Casting::same_kind), "011111111111111");
  EXPECT_EQ(from(int8, Casting::same_kind), "011110000111111");
  EXPECT_EQ(from(complex128, Casting::unsafe), "111111111111111");
}

TEST(Dtypes, BelongToTheirClasses) {
  const auto members = [](DtypeClass kind) {
    return where_true([=](Dtype dtype) { return isdtype(dtype, kind); });
  };
  EXPECT_EQ(members(DtypeClass::boolean), "100000000000000");
  EXPECT_EQ(members(DtypeClass::signed_integer), "011110000000000");
  EXPECT_EQ(members(DtypeClass::unsigned_integer), "000001111000000");
  EXPECT_EQ(members(DtypeClass::integral), "011111111000000");
  EXPECT_EQ(members(DtypeClass::real_floating), "000000000111100");
  EXPECT_EQ(members(DtypeClass::complex_floating), "000000000000011");
  EXPECT_EQ(members(DtypeClass::numeric), "011111111111111");
}

}  // namespace
}  // namespace ingot::test
