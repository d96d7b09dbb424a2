// Raw bytes, packed bits, and text through fmt.
#include <cstring>
#include <ingot/fmt.hpp>

#include "support/expect.hpp"
#include "support/sanitizer.hpp"

namespace ingot::test {
namespace {

TEST(Bytes, EveryDtypeGoesOutAndBackAtAnOddOffset) {
  for (const Dtype dtype : all_dtypes) {
    const Array a = counting({2, 3}, dtype).T();
    const std::vector<std::byte> bytes = to_bytes(a);
    ASSERT_EQ(std::ssize(bytes), 6 * itemsize(dtype));
    std::string record(bytes.size() + 5, '#');
    to_bytes(a, record, 3);
    EXPECT_EQ(std::memcmp(record.data() + 3, bytes.data(), bytes.size()), 0);
    EXPECT_TRUE(record.starts_with("###") && record.ends_with("##"));
    const Array back = from_bytes(record, {3, 2}, dtype, 3);
    EXPECT_EQ(back.dtype(), dtype);
    expect_array(back, {3, 2}, a.to_vector<double>());
  }
}

TEST(Bytes, AreInTheHostsOrder) {
  const std::vector<std::uint8_t> bytes{9, 1, 0, 2, 1, 255, 255, 0, 0};
  expect_array(from_bytes(bytes, int16, 1), {4}, {1, 258, -1, 0});
  expect_array(from_bytes(bytes, {-1, 2}, uint16, 1), {2, 2}, {1, 258, 65535, 0});
  expect_array(from_bytes(std::array{0.5F, 2.F}, {}, float32, 4), {}, {2});
  expect_array(from_bytes(bytes, float64, 9), {0}, {});
  EXPECT_EQ(to_bytes(from_bytes(bytes, {3}, bool_)), to_bytes(array({true, true, false})));
  EXPECT_TRUE(to_bytes(zeros({0, 3})).empty());
}

TEST(Bytes, MustFitTheirRange) {
  std::string seven = "1234567";
  expect_error<ValueError>([&] { from_bytes(seven, uint8, 8); },
                           "from_bytes: offset 8 is outside a range of 7 bytes");
  expect_error<ShapeError>([&] { from_bytes(seven, int32, 1); },
                           "from_bytes: the 6 bytes after offset 1 are not whole int32 items");
  expect_error<ShapeError>([&] { from_bytes(seven, {2}, int32); },
                           "from_bytes: int32 of shape (2,) takes 8 bytes, and 7 follow offset 0");
  expect_error<ShapeError>([&] { to_bytes(array({1}), seven, 4); },
                           "to_bytes: int32 of shape (1,) takes 4 bytes, and 3 follow offset 4");
  expect_error<ValueError>([&] { to_bytes(array({1}), seven, -1); },
                           "to_bytes: offset -1 is outside a range of 7 bytes");
  EXPECT_EQ(seven, "1234567");
}

TEST(Bytes, MoreThanTheHostHoldsIsOutOfMemory) {
  const Array huge = zeros({int64_t{1} << 60}, uint8);
  const std::string complaint =
      ": the host has no room for the elements of shape (1152921504606846976,)";
  expect_error<OutOfMemory>([&] { huge.to_vector<double>(); }, "to_vector" + complaint);
  if (is_sanitized()) return;  // Its allocator aborts instead of throwing.
  expect_error<OutOfMemory>([&] { huge.to_vector<bool>(); }, "to_vector" + complaint);
  expect_error<OutOfMemory>([&] { to_bytes(huge); }, "to_bytes" + complaint);
  expect_error<OutOfMemory>([&] { map_values<float>(huge, [](float x) { return x; }); },
                            "map_values" + complaint);
}

TEST(Bits, FuseAndUndoEachOther) {
  const Array bytes = counting({2, 128}, uint8);
  const Array again = packbits(unpackbits(bytes, 1), 1);
  expect_one_kernel({again});
  expect_array(again, {2, 128}, bytes.to_vector<double>());
}

TEST(Bits, RefuseBadArguments) {
  expect_error<TypeError>([] { packbits(ones({3})); },
                          "packbits: takes integers or bools, not float64");
  expect_error<TypeError>([] { unpackbits(ones({3}, int8)); }, "unpackbits: takes uint8, not int8");
  expect_error<ValueError>(
      [] { unpackbits(ones({2}, uint8), 0, -17); },
      "unpackbits: a count of -17 drops more than the 16 bits along shape (2,)");
}

TEST(Format, AnEmptySpecificationGivesToString) {
  const Array a = array({{1.5, -2.0}, {0.25, 100.0}});
  EXPECT_EQ(fmt::format("{}", a), to_string(a));
  EXPECT_EQ(fmt::format("{} {} {}", a.shape(), a.dtype(), Device::cuda(1)),
            "(2, 2) float64 cuda:1");
  EXPECT_EQ(fmt::format("{:>6}|{:<{}}|", int8, Shape{3}, 5), "  int8|(3,) |");
}

// The expected text is that of np.array2string(a, precision=..., floatmode="fixed").
TEST(Format, ASpecificationAppliesToEachNumber) {
  const Array a = array({{1.5F, -2.F}, {0.25F, 100.F}});
  EXPECT_EQ(fmt::format("{:.3f}", a), "[[  1.500  -2.000]\n [  0.250 100.000]]");
  EXPECT_EQ(fmt::format("{:.1e}", a(1)), "[2.5e-01 1.0e+02]");
  EXPECT_EQ(fmt::format("{:.2f}", a(0, 1)), "-2.00");
  EXPECT_EQ(fmt::format("{:.1f}", array({-not_a_number, -infinity, 1.0}, float16)),
            "[ nan -inf  1.0]");
  EXPECT_EQ(fmt::format("{:.1f}", array({std::complex(1.0, 2.0), std::complex(-3.0, -10.0)})),
            "[ 1.0 +2.0j -3.0-10.0j]");
  EXPECT_EQ(fmt::format("{:.3f}", zeros({0})), "[]");
  EXPECT_EQ(fmt::format("{:.2f}", counting({20}, float64)),
            "[ 0.00  1.00  2.00  3.00  4.00  5.00  6.00  7.00  8.00  9.00 10.00 11.00\n"
            " 12.00 13.00 14.00 15.00 16.00 17.00 18.00 19.00]");
  EXPECT_EQ(fmt::format("{:.1f}", counting({2000}, float64)),
            "[   0.0    1.0    2.0 ... 1997.0 1998.0 1999.0]");
}

TEST(Format, TakesWidthsBasesAndNestedArguments) {
  const Array a = array({10, 255});
  EXPECT_EQ(fmt::format("{:#04x} {:4} {:.1f}", a, a, a), "[0x0a 0xff] [  10  255] [ 10.0 255.0]");
  EXPECT_EQ(fmt::format("{:d}", array({true, false})), "[1 0]");
  EXPECT_EQ(fmt::format("{:{}.{}f} {}", a, 7, 2, 1), "[  10.00  255.00] 1");
  EXPECT_EQ(fmt::format("{1:.{0}f}", 1, a), "[ 10.0 255.0]");
  expect_error<ValueError>([] { std::ignore = fmt::format("{:x}", array({0.5})); },
                           "format: {:x} is no format for float64");
}

}  // namespace
}  // namespace ingot::test
