// Functions that make arrays of indices, and writes along an axis or a diagonal.
#include "support/effort.hpp"
#include "support/numpy_cases.hpp"

namespace ingot::test {
namespace {

using In = const Operands&;

/// Writes to a copy whose axes are reversed in memory.
template <class Write, class... Arguments>
Array after_write(Write write, const Array& target, const Arguments&... arguments) {
  Array copy = target.T().copy().T();
  write(copy, arguments...);
  return copy;
}

Array on_grid(const Array& matrix, const Array& rows, const Array& columns) {
  const std::vector<Array> grid = ix_({rows, columns});
  return matrix(grid[0], grid[1]);
}

TEST(ComposedLikeNumpy, Coordinates) {
  expect_as_in_numpy({
      {"argwhere(cube)", [](In o) { return argwhere(o.cube); }},
      {"argwhere(triple)", [](In o) { return argwhere(o.triple); }},
      {"argwhere(single)", [](In o) { return argwhere(o.single); }},
      {"argwhere(0)", [](In) { return argwhere(0); }},
      {"argwhere(nothing)", [](In o) { return argwhere(o.nothing); }},
      {"indices((2, 1, 3))",
       [](In) {
         return indices({2, 1, 3});
       }},
      {"indices((2, 2), vector.dtype)",
       [](In o) {
         return indices({2, 2}, o.vector.dtype());
       }},
      {"indices((3, 0))",
       [](In) {
         return indices({3, 0});
       }},
      {"indices(())", [](In) { return indices({}); }},
      {"matrix[ix_([2, 0], vector != 1)]",
       [](In o) {
         return on_grid(o.matrix, array({2, 0}), o.vector != 1);
       }},
      {"ix_(triple, vector, triple)[1]",
       [](In o) {
         return ix_({o.triple, o.vector, o.triple})[1];
       }},
      {"unravel_index(abs(matrix), (2, 3, 2))",
       [](In o) {
         return stack(unravel_index(abs(o.matrix), {2, 3, 2}));
       }},
      {"unravel_index(7, (3, 4))",
       [](In) {
         return stack(unravel_index(7, {3, 4}));
       }},
      {"unravel_index(arange(0), (2, 0))",
       [](In) {
         return stack(unravel_index(arange(0), {2, 0}));
       }},
      {"ravel_multi_index((abs(matrix), 1, abs(vector)), (11, 2, 100))",
       [](In o) {
         return ravel_multi_index({abs(o.matrix), 1, abs(o.vector)}, {11, 2, 100});
       }},
  });
}

TEST(ComposedLikeNumpy, WritesAlongAnAxisOrADiagonal) {
  expect_as_in_numpy({
      {"after_write(put_along_axis, matrix, array([[3], [-4], [1]]), 1, 1)",
       [](In o) {
         return after_write(put_along_axis, o.matrix, array({{3}, {-4}, {1}}), 1, 1);
       }},
      {"after_write(put_along_axis, cube, argsort(cube, 1, stable=True), vector, 1)",
       [](In o) { return after_write(put_along_axis, o.cube, argsort(o.cube, 1), o.vector, 1); }},
      {"after_write(put_along_axis, matrix, array([[2, 0, 2]]), triple, -1)",
       [](In o) {
         return after_write(put_along_axis, o.matrix, array({2, 0, 2})(newaxis), o.triple, -1);
       }},
      {"after_write(put_along_axis, nothing, zeros((0, 1), int), 1, 1)",
       [](In o) {
         return after_write(put_along_axis, o.nothing, zeros({0, 1}, int64), 1, 1);
       }},
      {"after_write(fill_diagonal, matrix, 1)",
       [](In o) { return after_write(fill_diagonal, o.matrix, 1, false); }},
      {"after_write(fill_diagonal, matrix.T, vector[:2])",
       [](In o) { return after_write(fill_diagonal, o.matrix.T(), o.vector(slice(_, 2)), false); }},
      {"after_write(fill_diagonal, flat.reshape(8, 3), vector)",
       [](In o) {
         return after_write(fill_diagonal, o.flat.reshape({8, 3}), o.vector, false);
       }},
      {"after_write(fill_diagonal, flat.reshape(8, 3), vector, True)",
       [](In o) {
         return after_write(fill_diagonal, o.flat.reshape({8, 3}), o.vector, true);
       }},
      {"after_write(fill_diagonal, cube[:, :2, :2], triple)",
       [](In o) {
         return after_write(fill_diagonal, o.cube(_, slice(_, 2), slice(_, 2)), o.triple, false);
       }},
      {"after_write(fill_diagonal, nothing, 1)",
       [](In o) { return after_write(fill_diagonal, o.nothing, 1, false); }},
      {"after_write(fill_diagonal, vector, 1)",
       [](In o) { return after_write(fill_diagonal, o.vector, 1, false); }},
      {"take_along_axis(matrix, array([[3, 0]]))",
       [](In o) {
         return take_along_axis(o.matrix, array({3, 0})(newaxis));
       }},
  });
}

TEST(ComposedTriangleIndices, ListEachElementOfTheTriangleInOrder) {
  constexpr int64_t far = std::numeric_limits<int64_t>::max();
  for (const auto& [n, m] : {std::pair(4, 4), {3, 6}, {6, 3}, {0, 2}, {2, 0}}) {
    for (const int64_t k : std::vector<int64_t>{-far, -2, 0, 1, 3, far}) {
      SCOPED_TRACE(testing::PrintToString(std::tuple(n, m, k)));
      std::vector<double> lower;
      std::vector<double> upper;
      for (int place = 0; place < n * m; ++place) {
        const int row = place / m;
        const int column = place % m;
        if (column - row <= k) lower.push_back(10 * row + column);
        if (column - row >= k) upper.push_back(10 * row + column);
      }
      const auto digits = [](const MatrixIndices& at) { return 10 * at.rows + at.columns; };
      expect_values(digits(tril_indices(n, k, m)), lower);
      expect_values(digits(triu_indices(n, k, m)), upper);
    }
  }
}

TEST(ComposedTriangleIndices, AreExactWhereFloatsAreNot) {
  constexpr int64_t n = 260'000'001;
  using List = std::vector<int64_t>;
  const auto [rows, columns] = tril_indices(n);
  ASSERT_EQ(rows.size(), n * (n + 1) / 2);
  for (const int64_t row : {n - 1, n - 2, int64_t{200'000'000}, int64_t{134'217'729}}) {
    const Slice around_start = slice(row * (row + 1) / 2 - 1, row * (row + 1) / 2 + 2);
    EXPECT_EQ(rows(around_start).to_vector<int64_t>(), (List{row - 1, row, row}));
    EXPECT_EQ(columns(around_start).to_vector<int64_t>(), (List{row - 1, 0, 1}));
  }
  const MatrixIndices upper = triu_indices(n, 1);
  EXPECT_EQ(upper.rows(slice(n - 2, n)).to_vector<int64_t>(), (List{0, 1}));
  EXPECT_EQ(upper.columns(slice(n - 2, n)).to_vector<int64_t>(), (List{n - 1, 2}));
}

TEST(ComposedCoordinates, FuseIntoWhatReadsThem) {
  const Array a = counting({64, 64});
  const auto pairs = [&] {
    const auto [rows, columns] = triu_indices(64, 1);
    return a(rows, columns) * 2;
  };
  EXPECT_EQ(cost_of(pairs).launches, 0);
  expect_one_kernel({pairs()});
  expect_one_kernel({indices({64, 64})(1) * a});
}

TEST(ComposedCoordinates, IndicesBeyondTheShapeRaiseAtTheRead) {
  const std::string complaint = ": an index is negative, or too large for the shape";
  for (const int bad : {-1, 6}) {
    for (const Array& along_axis : unravel_index(array({0, bad}), {2, 3})) {
      expect_error<ValueError>([&] { along_axis.to_vector<int>(); }, "unravel_index" + complaint);
    }
    const Array positions = ravel_multi_index({0, array({0, bad})}, {2, 6});
    expect_error<ValueError>([&] { positions.to_vector<int>(); }, "ravel_multi_index" + complaint);
  }
  expect_error<ValueError>(
      [] {
        unravel_index(0, {2, 0})[0].item<int>();
      },
      "unravel_index" + complaint);
}

TEST(ComposedCoordinates, RefuseBadArguments) {
  expect_error<ValueError>([] { tril_indices(2, 0, -1); },
                           "tril_indices: no matrix has 2 rows and -1 columns");
  expect_error_with<ShapeError>([] { triu_indices(int64_t{1} << 40); },
                                {"triu_indices: ", "too large"});
  expect_error<ShapeError>([] { ix_({ones({1, 2})}); }, "ix_: shape (1, 2) is not 1-d");
  expect_error<ShapeError>([] { ix_(std::vector(13, arange(1))); },
                           "ix_: there are 13 vectors, and an array has at most 12 dimensions");
  expect_error<TypeError>([] { unravel_index(0.5, {2}); },
                          "unravel_index: indices must be integers, not float64");
  expect_error<ValueError>(
      [] {
        ravel_multi_index({arange(2)}, {2, 3});
      },
      "ravel_multi_index: shape (2, 3) does not match 1 arrays of indices");
}

TEST(ComposedPutAlongAxis, SkipsAnIndexOutOfRangeAndThrowsOnce) {
  const Array a = counting({2, 2});
  put_along_axis(a, array({2, 0})(_, newaxis), 9);
  expect_error<IndexError>([&] { a.to_vector<int>(); },
                           "put_along_axis: an index array holds an index that is out of range");
  expect_values(a, {0, 1, 9, 3});
}

TEST(ComposedPutAlongAxis, RefusesBadArguments) {
  const Array a = counting({2, 2});
  expect_error<TypeError>(
      [&] {
        put_along_axis(a, ones({2, 2}), 0);
      },
      "put_along_axis: indices must be integers, not float64");
  expect_error<ShapeError>([&] { put_along_axis(a, arange(2), 0); },
                           "put_along_axis: shapes (2, 2) and (2,) do not agree outside axis -1");
  expect_error_with<ValueError>(
      [&] {
        put_along_axis(broadcast_to(a, {2, 2}), a & 1, 0);
      },
      {"put_along_axis: ", "read-only"});
}

TEST(ComposedWritesAtPlaces, NameTheWholeOfAReadOnlyTarget) {
  const Array target = broadcast_to(arange(5), {2, 5});
  const std::string cause = "the array of shape (2, 5) is a read-only view";
  expect_error<ValueError>(
      [&] {
        put_along_axis(target, zeros({2, 1}, int64), 1);
      },
      "put_along_axis: " + cause);
  expect_error<ValueError>([&] { fill_diagonal(target, 1); }, "fill_diagonal: " + cause);
  expect_error<ValueError>([&] { put(target, 0, zeros(0)); }, "put: " + cause);
}

TEST(ComposedFillDiagonal, NeedsEqualExtentsBeyondTwoAxes) {
  expect_error<ShapeError>(
      [] {
        fill_diagonal(ones({2, 2, 3}), 0);
      },
      "fill_diagonal: the extents of shape (2, 2, 3) differ");
}

}  // namespace
}  // namespace ingot::test
