// Products against NumPy and plain loops: their values, their copies and their errors.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <iterator>
#include <map>
#include <sstream>

#include "support/backend.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/plain_product.hpp"

namespace ingot::test::products {
namespace {

using Arrays = std::vector<Array>;

// ---- Against NumPy

Array call(const std::string& operation, std::istream& words, const Arrays& x) {
  if (operation == "einsum") return einsum(*std::istream_iterator<std::string>(words), x);
  const std::vector<int> n(std::istream_iterator<int>(words), {});
  if (operation == "trace") return trace(x[0], n[0], n[1], n[2]);
  if (operation == "cov") return cov(x[0], {.rowvar = n[0] != 0, .ddof = n[1]});
  if (operation == "vecdot") return vecdot(x[0], x[1], n[0]);
  if (operation == "tensordot") {
    return n.size() == 1 ? tensordot(x[0], x[1], n[0])
                         : tensordot(x[0], x[1], {n[0], n[1]}, {n[2], n[3]});
  }
  const std::map<std::string, Array (*)(const Array&, const Array&)> others{
      {"matmul", matmul}, {"dot", dot}, {"inner", inner}, {"outer", outer}, {"kron", kron}};
  return others.at(operation)(x[0], x[1]);
}

TEST(Products, MatchNumpy) {
  const ScratchDirectory folder;
  std::istringstream lines(run_python("numpy_side/products.py", {folder.path()}));
  int cases = 0;
  for (std::string line; std::getline(lines, line); ++cases) {
    SCOPED_TRACE(line);
    std::istringstream words(line);
    int number = 0;
    int count = 0;
    std::string operation;
    words >> number >> count >> operation;
    Arrays operands(count);
    for (int index = 0; index < count; ++index) {
      operands[index] = load(folder / fmt::format("{}.{}.npy", number, index));
    }
    const Array actual = call(operation, words, operands);
    const Array expected = load(folder / fmt::format("{}.npy", number));
    EXPECT_EQ(actual.shape(), expected.shape());
    EXPECT_EQ(actual.dtype(), expected.dtype());
    expect_numbers(actual, expected.to_vector<Complex>(), operation == "cov" ? 1e-13 : 0);
  }
  EXPECT_GT(cases, 40);
}

// ---- Against plain loops

void expect_product(const Array& a, const Array& b, int copies, Caller caller = Caller()) {
  const Array product = matmul(a, b);
  expect_launches(product, copies, 1, caller);
  expect_numbers(product, looped(a, b), 0, caller);
}

TEST(Products, ReadTransposesAndSlicesWhereTheyLie) {
  for (const Dtype dtype : {float32, bfloat16}) {
    const Array a = small({3, 20, 21}, dtype);
    const Array b = small({3, 22, 23}, dtype, 2);
    const Array wide = a(_, slice(1, 10), slice(3, 15));
    const Array tall = b(_, slice(2, 14), slice(1, 11));
    expect_product(wide, tall, 0);
    expect_product(swapaxes(tall, 1, 2), swapaxes(wide, 1, 2), 0);
    expect_product(wide(1), swapaxes(wide, 1, 2)(2), 0);
    expect_product(broadcast_to(wide(0), {3, 9, 12}), tall, 0);
  }
}

TEST(Products, CopyOnlyWhatBlasCannotRead) {
  const Array a = small({10, 20});
  const Array b = small({10, 10}, float32, 2);
  expect_product(a(_, slice(_, _, 2)), b, 1);
  expect_product(flip(b, 0), b, 1);
  expect_product(b, broadcast_to(b(0), {10, 10}), 1);
  expect_product(sliding_window_view(a(0), {10}), b, 1);
}

TEST(Products, FuseBeforeAndAfterTheCall) {
  const Array a = small({10, 10});
  const Array result = matmul((a * 2 + 1).T(), a) * 3 - a;
  expect_launches(result, 2, 1);
  expect_numbers(result, looped((a * 2 + 1).T(), a, 3, -1, a.to_vector<Complex>()));
}

TEST(Products, DoNotSeeLaterWrites) {
  const Array a = small({10, 10});
  const Numbers expected = looped(a.T(), a);
  const Array product = matmul(a.T(), a);
  a(0) = 100;
  eval({a, product});
  expect_numbers(product, expected);
}

TEST(Products, AccumulateHalvesInFloat32) {
  for (const Dtype dtype : {float16, bfloat16}) {
    const Array a = array(std::vector<int>(5 * 8192, 1), dtype).reshape({5, 8192});
    expect_values(matmul(a, a.T()), std::vector<double>(25, 8192));
    expect_values(dot(a(0), a(1)), {8192});
  }
}

TEST(Products, OfManySmallMatrices) {
  const int64_t batch = 4 * most_multiprocessors() + 1;
  for (const auto& [rows, depth, columns] : {std::array{61, 44, 52}, {19, 32, 20}, {64, 64, 64}}) {
    const Array a = small({batch, rows, depth});
    const Array each = small({batch, depth, columns}, float32, 3);
    const std::vector<int> left = a.to_vector<int>();
    const std::vector<int> right = each.to_vector<int>();
    const std::vector<int> found = matmul(a, each).to_vector<int>();
    for (const int64_t matrix : {int64_t{0}, batch / 2, batch - 1}) {
      for (int64_t i = 0; i < rows * columns; ++i) {
        int total = 0;
        for (int64_t k = 0; k < depth; ++k) {
          total += left[(matrix * rows + i / columns) * depth + k] *
                   right[(matrix * depth + k) * columns + i % columns];
        }
        ASSERT_EQ(found[matrix * rows * columns + i], total) << rows << " " << matrix << " " << i;
      }
    }
  }
}

/// Small integers, whose products sum exactly in any order.
Array whole_numbers(const Shape& shape, Dtype dtype) {
  const Array i = counting(shape, int64);
  return (i * i % 1009 % 7 - 3).astype(dtype).eval();
}

TEST(ThinProducts, ShareALongInnerDimension) {
  const auto expect_product = [](const Array& a, const Array& b, Caller caller = Caller()) {
    const Array exact = matmul(a.astype(int64), b.astype(int64));
    expect_values(matmul(a, b), exact.to_vector<double>(), caller);
  };
  for (const Dtype dtype : {float32, float64}) {
    const Array tall = whole_numbers({20'011, 16}, dtype);
    const Array wide = whole_numbers({7, 20'011}, dtype);
    expect_product(tall.T(), tall);
    expect_product(tall(_, slice(4, 12)).T(), tall(_, slice(_, 12)));
    expect_product(tall(_, slice(1, 9)).T(), tall(_, slice(3, 8)));
    expect_product(wide, wide.T());
    expect_product(wide, tall);
    const Array batch = whole_numbers({3, 9001, 8}, dtype);
    expect_product(swapaxes(batch, 1, 2), batch(1));
  }
}

TEST(ThinProducts, TakeEverySide) {
  for (const Dtype dtype : {float32, float64}) {
    const Array numbers = whole_numbers({1003, 9}, dtype);
    const Array exact = matmul(numbers.T().astype(int64), numbers.astype(int64)).eval();
    for (const auto& [rows, columns] : {std::pair{8, 2}, {2, 8}, {5, 7}, {7, 4}, {8, 8}, {9, 5}}) {
      const Array left = numbers(_, slice(_, rows)).T();
      const Array right = numbers(_, slice(_, columns));
      const auto expected = exact(slice(_, rows), slice(_, columns)).to_vector<double>();
      expect_values(matmul(left, right), expected);
      expect_values(matmul(left.copy().eval(), right), expected);
    }
  }
}

TEST(ThinProducts, ReadNothingPastTheirLastRow) {
  if (!runs_on("cpu")) GTEST_SKIP() << "It wraps host memory.";
  constexpr int64_t rows = 200, columns = 5;
  const size_t page = getpagesize();
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto* end = static_cast<float*>(pages) + page / sizeof(float);
  ASSERT_EQ(mprotect(end, page, PROT_NONE), 0);
  std::fill(end - rows * columns, end, 2);
  {
    const Array x = wrap(end - rows * columns, {rows, columns}, float32, Device::cpu());
    expect_values(matmul(x.T(), x), std::vector<double>(columns * columns, 4 * rows));
  }
  munmap(pages, 2 * page);
}

TEST(ThinProducts, OfMillionsOfEqualTermsStayAccurate) {
  if (runs_on("emulator")) GTEST_SKIP() << "It would take long.";
  constexpr int64_t depth = 1 << 23;
  const Array x = full({depth, 4}, 0.1, float32).eval();
  const double exact = depth * std::pow(double{0.1F}, 2);
  expect_near(matmul(x.T(), x) / exact, std::vector<double>(16, 1), 5e-5);
}

TEST(ThinProducts, ScaleAndAddOnce) {
  const Array x = whole_numbers({40'001, 8}, int64);
  const Array exact = matmul(x.T(), x);
  for (const Dtype dtype : {float32, complex128}) {
    const Array c = ones({8, 8}, dtype);
    gemm(x.astype(dtype).T(), x.astype(dtype), c, 2, 3);
    expect_numbers(c, (2 * exact + 3).to_vector<Complex>());
  }
}

/// A library's kernels each have their own demands of strides and alignment.
TEST(LargeProducts, TakeBatchesHoweverTheyLie) {
  using Arrange = Array (*)(const Array&, int side);
  const std::vector<Arrange> arrangements{
      [](const Array& a, int side) { return a(_, slice(_, side), slice(_, side)).copy().eval(); },
      [](const Array& a, int side) { return a(_, slice(1, side + 1), slice(1, side + 1)); },
      [](const Array& a, int side) { return swapaxes(a(_, slice(_, side), slice(_, side)), 1, 2); },
      [](const Array& a, int side) { return a(0, slice(_, side), slice(_, side)); },
      [](const Array& a, int side) {
        return swapaxes(a.reshape({a.shape(1), -1, a.shape(2)}), 0, 1)(_, slice(_, side),
                                                                       slice(_, side));
      }};
  const int many = runs_on("gpu") ? 70'000 : 5;  // More than a grid has layers.
  for (const auto& [batch, side, stored] : {std::array{3, 24, 32}, {3, 23, 25}, {many, 24, 25}}) {
    const Array integers =
        random::Generator(1).integers(0, 4, {batch, stored, stored}, int32).eval();
    for (const Arrange first : arrangements) {
      for (const Arrange second : arrangements) {
        const Array expected = matmul(first(integers, side), second(integers, side)).eval();
        for (const Dtype dtype : {float16, bfloat16, float32, float64, complex64, complex128}) {
          const Array a = integers.astype(dtype).eval();
          const Array left = first(a, side);
          const Array right = second(a, side);
          const Array wide = ones(expected.shape(), result_type(dtype, float32)).eval();
          EXPECT_TRUE(all(matmul(left, right) == expected)) << dtype << wide.shape();
          const FastMath allows_tf32;
          gemm(left, right, wide, 2, 3);
          EXPECT_TRUE(all(wide == 2 * expected + 3)) << dtype << wide.shape();
        }
      }
    }
  }
}

TEST(Einsum, KeepsTheStepsOfHalvesInFloat32) {
  // Each step's value is beyond float16.
  const Array large = array({512, 512, 512, 512}, float16);
  const Array tiny = array(std::vector(4, 0x1p-14), float16);
  const Array triple = einsum("i,i,i", {large, large, tiny});
  EXPECT_EQ(triple.dtype(), float16);
  expect_values(triple, {64});
  expect_values(einsum("i,->", {large * 64, tiny(0)}), {8});
  EXPECT_EQ(einsum("i->", {large}).dtype(), float16);

  const Array a = array(std::vector(32 * 32, 1), float16).reshape({32, 32});
  const Array chain = einsum("ij,ij,jk->ik", {a, a, a});
  EXPECT_EQ(chain.dtype(), float16);
  expect_values(chain, std::vector<double>(a.size(), 32));
}

TEST(Products, KeepEveryBitOfFloat32) {
  constexpr int side = 128;
  constexpr double fine = 1 + 0x1p-16;  // TF32 would round it to 1.
  const Array a = array(std::vector<double>(side * side, fine), float32).reshape({side, side});
  const Array b = array(std::vector<double>(side * side, 1), float32).reshape({side, side});
  expect_values(matmul(a, b), std::vector<double>(side * side, side * fine));
}

TEST(Products, TakeNumbersAsNumpyDoes) {
  const Array a = small({2});
  EXPECT_EQ(dot(a, 2.0).dtype(), float64);
  EXPECT_EQ(einsum("i,", {a, 2}).dtype(), float64);
  const DeviceScope elsewhere(Device::cpu());
  for (const Array& product : {dot(2, a), outer(2, a), kron(a, 2), einsum(",,i", {2, 2, a})}) {
    EXPECT_EQ(product.device(), a.device());
  }
}

TEST(Einsum, OfOneOperandWithNoSumIsAView) {
  const Array a = counting({2, 2});
  einsum("ii->i", {a}).assign(7);
  expect_values(a, {7, 1, 2, 7});
}

// ---- Errors

TEST(ProductErrors, NameTheOperationAndTheShapes) {
  const Array a = empty({2, 3});
  const auto shape_error = [](const std::function<void()>& action, const std::string& message) {
    expect_error<ShapeError>(action, message);
  };
  const std::string misfit =
      ": shapes (2, 3) and (4,) do not fit: the summed axes have 3 and 4 elements";
  shape_error([&] { matmul(a, empty({4})); }, "matmul" + misfit);
  shape_error([&] { dot(a, empty({4})); }, "dot" + misfit);
  shape_error([&] { inner(a, empty({4})); }, "inner" + misfit);
  shape_error([&] { vecdot(a, empty({4})); }, "vecdot" + misfit);
  shape_error([&] { tensordot(a, empty({4}), 1); }, "tensordot" + misfit);
  shape_error([&] { matmul(2, a); }, "matmul: shapes () and (2, 3) must have a dimension each");
  shape_error(
      [&] {
        vecdot(a, empty({4, 3}));
      },
      "vecdot: the batches of shapes (2, 3) and (4, 3) do not broadcast");
  shape_error([&] { gemm(a, a.T(), a); }, "gemm: shapes (2, 3) and (3, 2) give (2, 2), not (2, 3)");
  shape_error(
      [&] {
        tensordot(a, a, {0, 1}, {0});
      },
      "tensordot: axes (0, 1) of shape (2, 3) and axes (0,) of shape (2, 3) do not pair up");
  shape_error([&] { cov(empty({1, 2, 3})); }, "cov: shape (1, 2, 3) has more than 2 dimensions");
  const Array seven = empty({1, 1, 1, 1, 1, 1, 1});
  shape_error([&] { tensordot(seven, seven, 0); },
              "tensordot: shapes (1, 1, 1, 1, 1, 1, 1) and (1, 1, 1, 1, 1, 1, 1) give 14 "
              "dimensions, and an array has at most 12");
  expect_error<ValueError>([&] { tensordot(a, a, -1); }, "tensordot: cannot sum over -1 axes");
  expect_error<IndexError>([&] { tensordot(a, a, 3); },
                           "tensordot: shapes (2, 3) and (2, 3) do not have 3 axes each");
  EXPECT_THROW(trace(empty({3})), ShapeError);
  EXPECT_THROW(trace(a, 0, 1, 1), ValueError);
  EXPECT_THROW(vecdot(a, a, 2), IndexError);
}

template <class ErrorType>
void expect_einsum_error(const std::string& subscripts, const std::string& reason) {
  expect_error<ErrorType>(
      [&] {
        einsum(subscripts, {empty({2, 3}), empty({4})});
      },
      fmt::format("einsum: '{}' of (2, 3), (4,): {}", subscripts, reason));
}

TEST(ProductErrors, EinsumSaysWhatIsWrongWithItsSubscripts) {
  expect_einsum_error<ValueError>("ij", "the subscripts are for 1 operand");
  expect_einsum_error<ValueError>("i1,k", "'i1' is not letters with at most one '...'");
  expect_einsum_error<ValueError>("ij,k->..i", "'..i' is not letters with at most one '...'");
  expect_einsum_error<ValueError>("ij,k->z", "no operand has 'z'");
  expect_einsum_error<ValueError>("ij,k->ii", "the result repeats 'i'");
  expect_einsum_error<ShapeError>("i,k", "'i' does not fit shape (2, 3)");
  expect_einsum_error<ShapeError>("ii,k", "'i' has both 2 and 3 elements");
  expect_einsum_error<ShapeError>("ij,j", "'j' has both 3 and 4 elements");
  expect_einsum_error<ShapeError>("...,...", "'...' has both 3 and 4 elements");
  expect_einsum_error<ShapeError>("...j,k->j", "the result needs a '...'");
  expect_error<ValueError>([] { einsum("", {}); },
                           "einsum: '' of nothing: the subscripts are for 1 operand");
  const Array seven = empty({1, 1, 1, 1, 1, 1, 1});
  expect_error_with<ShapeError>(
      [&] {
        einsum("abcdefg,hijklmn", {seven, seven});
      },
      {"einsum: 'abcdefg,hijklmn' of ",
       "the result has 14 dimensions, and an array has at most 12"});
}

}  // namespace
}  // namespace ingot::test::products
