// savetxt: what is written, and that it reads back.
#include <gtest/gtest.h>

#include <bit>
#include <ingot/ingot.hpp>
#include <random>
#include <string>
#include <vector>

#include "support/data.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/saving.hpp"
#include "support/table_file.hpp"

namespace ingot::test {
namespace {

using SavedTables = TableFile;

TEST_F(SavedTables, AreWrittenWithFewDigits) {
  const Array table = array({{0.1, -0.0}, {1e22, 1.125}});
  EXPECT_EQ(written(table), "0.1 -0.0\n1e+22 1.125\n");
  EXPECT_EQ(written(table.T(), {.delimiter = ';', .decimal = ',', .header = "x;y", .comments = ""}),
            "x;y\n0,1;1e+22\n-0,0;1,1250\n");
  EXPECT_EQ(written(array({-1, 2}), {.header = "one\ntwo"}), "# one\n# two\n-1\n2\n");
  EXPECT_EQ(written(array({{true, false}}), {.delimiter = '\t'}), "1\t0\n");
  EXPECT_EQ(written(array({std::complex(1.0, -infinity)})), "(1.0-infj)\n");
  EXPECT_EQ(written(zeros({0, 3})), "");
}

/// Of the parts of each element, widened. All NaNs are alike.
std::vector<std::uint64_t> bits_of(const Array& a) {
  std::vector<std::uint64_t> bits;
  for (const std::complex<double> element : a.to_vector<std::complex<double>>()) {
    for (const double part : {element.real(), element.imag()}) {
      bits.push_back(std::bit_cast<std::uint64_t>(std::isnan(part) ? not_a_number : part));
    }
  }
  return bits;
}

TEST_F(SavedTables, KeepEveryBit) {
  std::mt19937_64 generator(1);
  std::vector<std::uint64_t> noise(1000);
  for (std::uint64_t& word : noise) word = generator();
  const std::vector<SaveTextOptions> styles{
      {}, {.delimiter = ','}, {.delimiter = ';'}, {.delimiter = '\t', .decimal = ','}};
  for (const Dtype dtype : all_dtypes) {
    if (dtype == bool_) continue;
    const Array a = bitcast(array(noise), dtype).reshape({-1, 5});
    for (const SaveTextOptions& style : styles) {
      SCOPED_TRACE(to_string(dtype) + " with '" + style.delimiter + "'");
      savetxt(file, a, style);
      const Array loaded = loadtxt(file, {.dtype = dtype});
      ASSERT_EQ(loaded.shape(), a.shape());
      EXPECT_TRUE(loaded.to_vector<std::uint64_t>() == a.to_vector<std::uint64_t>());
      EXPECT_TRUE(bits_of(loaded) == bits_of(a));
    }
  }
}

TEST_F(SavedTables, AreReadByNumpy) {
  const Array table = array({{0.1, -1e-310, 3.0}, {1e300, 1.0 / 3, -7.0}});
  const Array complex = array({std::complex(0.1, -2.0), std::complex(-1e-7, 1e22)});
  savetxt(file, table, {.header = "x y z"});
  savetxt(scratch / "complex.txt", complex);
  expect_numpy_finds({table, complex}, {file, scratch / "complex.txt"});
}

TEST_F(SavedTables, AFailedSaveLeavesTheOldFileWhole) {
  const std::string old = written(array({1, 2}));
  const std::string context = "savetxt: '" + file.string() + "': ";
  const Array large = counting(10000);
  expect_error<IoError>(
      [&] {
        const FileSizeLimit limit(4096);
        savetxt(file, large);
      },
      context + "File too large");
  expect_error<ShapeError>(
      [&] {
        savetxt(file, zeros({1, 2, 3}));
      },
      context + "the array has shape (1, 2, 3), and a table has 1 or 2 dimensions");
  expect_error<ValueError>([&] { savetxt(file, large, {.delimiter = ',', .decimal = ','}); },
                           context + "a comma cannot be both the delimiter and the decimal mark");
  EXPECT_EQ(file_contents(file), old);
}

}  // namespace
}  // namespace ingot::test
