// Functions that are composed of others, against NumPy. Each case has NumPy's spelling beside
// Ingot's. Shapes, dtypes and refusals are compared for every dtype of the operands.
#include "support/numpy_cases.hpp"

namespace ingot::test {
namespace {

using In = const Operands&;

/// Writes through a transposed view of a copy.
Array after_put(const Array& target, const Places& places, const Array& values) {
  Array copy = target.copy();
  put(copy.T(), places, values);
  return copy;
}

TEST(AsInNumpy, Joins) {
  expect_as_in_numpy({
      {"append(matrix, vector)", [](In o) { return append(o.matrix, o.vector); }},
      {"append(matrix, cube[0], 1)", [](In o) { return append(o.matrix, o.cube(0), 1); }},
      {"append(vector, 5)", [](In o) { return append(o.vector, 5); }},
      {"append(single, 0.5)", [](In o) { return append(o.single, 0.5); }},
      {"append(nothing, matrix, 0)", [](In o) { return append(o.nothing, o.matrix, 0); }},
      {"append(matrix, vector, 0)", [](In o) { return append(o.matrix, o.vector, 0); }},
      {"append(single, single, 0)", [](In o) { return append(o.single, o.single, 0); }},
      {"hstack([single, vector, triple])",
       [](In o) {
         return hstack({o.single, o.vector, o.triple});
       }},
      {"hstack([cube, cube[:, :1]])",
       [](In o) {
         return hstack({o.cube, o.cube(_, slice(_, 1))});
       }},
      {"hstack([vector, matrix])",
       [](In o) {
         return hstack({o.vector, o.matrix});
       }},
      {"vstack([vector, matrix, nothing])",
       [](In o) {
         return vstack({o.vector, o.matrix, o.nothing});
       }},
      {"vstack([vector, vector[::-1]])",
       [](In o) {
         return vstack({o.vector, flip(o.vector)});
       }},
      {"vstack([single, 2])",
       [](In o) {
         return vstack({o.single, 2});
       }},
      {"dstack([matrix, cube[1]])",
       [](In o) {
         return dstack({o.matrix, o.cube(1)});
       }},
      {"dstack([vector, vector])",
       [](In o) {
         return dstack({o.vector, o.vector});
       }},
      {"dstack([cube, cube[..., 0]])",
       [](In o) {
         return dstack({o.cube, o.cube(ellipsis, 0)});
       }},
      {"dstack([single])", [](In o) { return dstack({o.single}); }},
      {"dstack([nothing, nothing])",
       [](In o) {
         return dstack({o.nothing, o.nothing});
       }},
      {"column_stack([triple, matrix])",
       [](In o) {
         return column_stack({o.triple, o.matrix});
       }},
      {"column_stack([single, single])",
       [](In o) {
         return column_stack({o.single, o.single});
       }},
      {"array_split(flat, 7)[2]", [](In o) { return array_split(o.flat, 7)[2]; }},
      {"array_split(flat, 7)[3]", [](In o) { return array_split(o.flat, 7)[3]; }},
      {"array_split(matrix, 6, -1)[5]", [](In o) { return array_split(o.matrix, 6, -1)[5]; }},
      {"array_split(cube, [1, 9], 2)[1]",
       [](In o) {
         return array_split(o.cube, {1, 9}, 2)[1];
       }},
      {"array_split(single, 1)[0]", [](In o) { return array_split(o.single, 1)[0]; }},
      {"matrix[diag_indices(3)]",
       [](In o) { return o.matrix(diag_indices(3)[0], diag_indices(3)[1]); }},
  });
}

TEST(AsInNumpy, Insertions) {
  expect_as_in_numpy({
      {"insert(matrix, 2, 1)", [](In o) { return insert(o.matrix, 2, 1); }},
      {"insert(matrix, -1, triple, 1)", [](In o) { return insert(o.matrix, -1, o.triple, 1); }},
      {"insert(matrix, [4], triple, 1)", [](In o) { return insert(o.matrix, {4}, o.triple, 1); }},
      {"insert(matrix, 3, cube[0], 0)", [](In o) { return insert(o.matrix, 3, o.cube(0), 0); }},
      {"insert(cube, 1, matrix.T[:2], 2)",
       [](In o) { return insert(o.cube, 1, o.matrix.T()(slice(_, 2)), 2); }},
      {"insert(matrix, [4, 1, -3], triple, 1)",
       [](In o) {
         return insert(o.matrix, {4, 1, -3}, o.triple, 1);
       }},
      {"insert(vector, s_[::-2], triple[:2])",
       [](In o) { return insert(o.vector, slice(_, _, -2), o.triple(slice(_, 2))); }},
      {"insert(vector, s_[1:2], triple)",
       [](In o) { return insert(o.vector, slice(1, 2), o.triple); }},
      {"insert(vector, [3, -4, 3], triple)",
       [](In o) {
         return insert(o.vector, array({3, -4, 3}), o.triple);
       }},
      {"insert(matrix, 4, triple, 1)",
       [](In o) { return insert(o.matrix, array({4})(0), o.triple, 1); }},
      {"insert(vector, [1], triple)",
       [](In o) { return insert(o.vector, array({1}, uint8), o.triple); }},
      {"insert(vector, arange(3) != 1, single)",
       [](In o) { return insert(o.vector, arange(3) != 1, o.single); }},
      {"insert(vector, [0, 0], [2.0, 1.0])",
       [](In o) {
         return insert(o.vector, {0, 0}, array({2.0, 1.0}));
       }},
      {"insert(nothing, [0, 0], vector, 0)",
       [](In o) {
         return insert(o.nothing, {0, 0}, o.vector, 0);
       }},
      {"insert(nothing, [0, 2], 1, 1)",
       [](In o) {
         return insert(o.nothing, {0, 2}, 1, 1);
       }},
      {"insert(vector, [], 1)", [](In o) { return insert(o.vector, {}, 1); }},
      {"insert(single, 1, vector)", [](In o) { return insert(o.single, 1, o.vector); }},
      {"insert(single, 0, 1, 0)", [](In o) { return insert(o.single, 0, 1, 0); }},
      {"insert(vector, 1, matrix)", [](In o) { return insert(o.vector, 1, o.matrix); }},
      {"insert(vector, [1, 2], triple)",
       [](In o) {
         return insert(o.vector, {1, 2}, o.triple);
       }},
  });
}

TEST(AsInNumpy, DeletionsAndPuts) {
  expect_as_in_numpy({
      {"delete(matrix, -2)", [](In o) { return delete_(o.matrix, -2); }},
      {"delete(cube, [3, 0, -1], 2)",
       [](In o) {
         return delete_(o.cube, {3, 0, -1}, 2);
       }},
      {"delete(flat, [20, 2, 3, 9, 11])",
       [](In o) {
         return delete_(o.flat, std::vector{20, 2, 3, 9, 11});
       }},
      {"delete(flat, s_[19:2:-3])", [](In o) { return delete_(o.flat, slice(19, 2, -3)); }},
      {"delete(matrix, s_[1:], 0)", [](In o) { return delete_(o.matrix, slice(1, _), 0); }},
      {"delete(matrix, [[2, -2], [0, 2]], 1)",
       [](In o) {
         return delete_(o.matrix, array({{2, -2}, {0, 2}}), 1);
       }},
      {"delete(vector, [-1])", [](In o) { return delete_(o.vector, array({-1})); }},
      {"delete(vector, arange(4) > 2)", [](In o) { return delete_(o.vector, arange(4) > 2); }},
      {"delete(vector, [])", [](In o) { return delete_(o.vector, {}); }},
      {"delete(vector, [0, 1, 2, 3])",
       [](In o) {
         return delete_(o.vector, {0, 1, 2, 3});
       }},
      {"delete(nothing, s_[::2], 1)", [](In o) { return delete_(o.nothing, slice(_, _, 2), 1); }},
      {"delete(nothing, 0, 0)", [](In o) { return delete_(o.nothing, 0, 0); }},
      {"delete(single, 0)", [](In o) { return delete_(o.single, 0); }},
      {"delete(single, [0])", [](In o) { return delete_(o.single, array({0})); }},
      {"after_put(matrix, -2, 1)", [](In o) { return after_put(o.matrix, -2, 1); }},
      {"after_put(matrix, 1, vector)", [](In o) { return after_put(o.matrix, 1, o.vector); }},
      {"after_put(matrix, [7, 0, -5, 3, 1], triple)",
       [](In o) {
         return after_put(o.matrix, {7, 0, -5, 3, 1}, o.triple);
       }},
      {"after_put(matrix, [[1, 1], [-1, 4]], cube)",
       [](In o) {
         return after_put(o.matrix, array({{1, 1}, {-1, 4}}), o.cube);
       }},
      {"after_put(vector, [3, 1], single)",
       [](In o) { return after_put(o.vector, slice(_, _, -2), o.single); }},
      {"after_put(vector, [1], nothing)", [](In o) { return after_put(o.vector, {1}, o.nothing); }},
      {"after_put(single, 0, 1)", [](In o) { return after_put(o.single, 0, 1); }},
      {"after_put(nothing, [], 1)", [](In o) { return after_put(o.nothing, {}, 1); }},
      {"after_put(nothing, 0, 1)", [](In o) { return after_put(o.nothing, 0, 1); }},
  });
}

TEST(AsInNumpy, Norms) {
  expect_as_in_numpy({
      {"norm(cube)", [](In o) { return norm(o.cube); }},
      {"norm(single)", [](In o) { return norm(o.single); }},
      {"norm(nothing)", [](In o) { return norm(o.nothing); }},
      {"norm(vector, 0)", [](In o) { return norm(o.vector, 0); }},
      {"norm(cube, 1, 1, True)", [](In o) { return norm(o.cube, 1, 1, {.keepdims = true}); }},
      {"norm(matrix, 2, -1)", [](In o) { return norm(o.matrix, 2, -1); }},
      {"norm(triple, 2.5)", [](In o) { return norm(o.triple, 2.5); }},
      {"norm(matrix, -1, 0)", [](In o) { return norm(o.matrix, -1, 0); }},
      {"norm(matrix, inf, 0)", [](In o) { return norm(o.matrix, infinity, 0); }},
      {"norm(vector, -inf)", [](In o) { return norm(o.vector, -infinity); }},
      {"norm(nothing, inf, 0)", [](In o) { return norm(o.nothing, infinity, 0); }},
      {"norm(nothing, -inf, 0)", [](In o) { return norm(o.nothing, -infinity, 0); }},
      {"norm(matrix, 'fro', keepdims=True)",
       [](In o) { return norm(o.matrix, "fro", _, {.keepdims = true}); }},
      {"norm(matrix, 1)", [](In o) { return norm(o.matrix, 1); }},
      {"norm(matrix, -inf)", [](In o) { return norm(o.matrix, -infinity); }},
      {"norm(cube, inf, (2, 0), True)",
       [](In o) {
         return norm(o.cube, infinity, {2, 0}, {.keepdims = true});
       }},
      {"norm(cube, -1, (-1, 1))",
       [](In o) {
         return norm(o.cube, -1, {-1, 1});
       }},
      {"norm(nothing, 1)", [](In o) { return norm(o.nothing, 1); }},
      {"norm(cube, 1)", [](In o) { return norm(o.cube, 1); }},
      {"norm(single, 2)", [](In o) { return norm(o.single, 2); }},
      {"norm(single, None, 0)", [](In o) { return norm(o.single, _, 0); }},
      {"cross(triple, matrix.T)", [](In o) { return cross(o.triple, o.matrix.T()); }},
      {"cross(matrix, cube[1], axis=0)", [](In o) { return cross(o.matrix, o.cube(1), 0); }},
      {"cross(triple, [1.0, 0.5, 2.0])",
       [](In o) {
         return cross(o.triple, array({1.0, 0.5, 2.0}));
       }},
      {"cross(nothing[:, :3], triple)",
       [](In o) { return cross(o.nothing(_, slice(_, 3)), o.triple); }},
      {"cross(single, triple)", [](In o) { return cross(o.single, o.triple); }},
  });
}

TEST(AsInNumpy, Averages) {
  expect_as_in_numpy({
      {"average(cube, 1)", [](In o) { return average(o.cube, 1); }},
      {"average(matrix, weights=abs(cube[1]))",
       [](In o) { return average(o.matrix, abs(o.cube(1))); }},
      {"average(matrix, 1, vector, keepdims=True)",
       [](In o) { return average(o.matrix, 1, o.vector, {.keepdims = true}); }},
      {"average(cube, (2, 1), matrix.T)",
       [](In o) {
         return average(o.cube, o.matrix.T(), {2, 1});
       }},
      {"average(vector, 0, float32([1, 2, 0, 1]))",
       [](In o) {
         return average(o.vector, 0, array({1.F, 2.F, 0.F, 1.F}));
       }},
      {"average(single, weights=single)", [](In o) { return average(o.single, o.single); }},
      {"average(nothing, 1, vector)", [](In o) { return average(o.nothing, 1, o.vector); }},
      {"average(matrix, 0, vector)", [](In o) { return average(o.matrix, 0, o.vector); }},
      {"sum(cube, (0, 2))",
       [](In o) {
         return kahan_sum(o.cube, {0, 2});
       }},
      {"sum(nothing, 0, keepdims=True)",
       [](In o) { return kahan_sum(o.nothing, 0, {.keepdims = true}); }},
      {"sum(single)", [](In o) { return kahan_sum(o.single); }},
      {"nanmin(matrix, 1)", [](In o) { return nanminmax(o.matrix, 1).first; }},
      {"nanmax(matrix)", [](In o) { return nanminmax(o.matrix).second; }},
      {"nanmax(nothing, 0)", [](In o) { return nanminmax(o.nothing, 0).second; }},
      {"interp(matrix, [-1, 0, 1.5, 4, 6], flat[:5])",
       [](In o) {
         return interp(o.matrix, array({-1., 0., 1.5, 4., 6.}), o.flat(slice(_, 5)));
       }},
      {"interp(arange(-2, 9) / 2, [0, 1, 3], triple, 7, -7)",
       [](In o) {
         return interp(arange(-2, 9) / 2, array({0, 1, 3}), o.triple, {7, -7});
       }},
      {"interp(arange(9), [5, -1, 2], triple, period=4)",
       [](In o) {
         return interp(arange(9), array({5, -1, 2}), o.triple, {.period = 4});
       }},
      {"interp(0.5, [2], vector[:1])",
       [](In o) { return interp(0.5, array({2}), o.vector(slice(_, 1))); }},
      {"interp(zeros((0, 2)), [0, 1, 3], triple)",
       [](In o) {
         return interp(zeros({0, 2}), array({0, 1, 3}), o.triple);
       }},
  });
}

TEST(AsInNumpy, Bits) {
  expect_as_in_numpy(
      {
          {"packbits(cube)", [](In o) { return packbits(o.cube); }},
          {"packbits(flat[:22].reshape(11, 2), 0, 'little')",
           [](In o) {
             return packbits(o.flat(slice(_, 22)).reshape({11, 2}), 0, BitOrder::little);
           }},
          {"packbits(single, -1)", [](In o) { return packbits(o.single, -1); }},
          {"packbits(nothing, 1)", [](In o) { return packbits(o.nothing, 1); }},
          {"packbits(nothing, 0)", [](In o) { return packbits(o.nothing, 0); }},
          {"unpackbits(matrix)", [](In o) { return unpackbits(o.matrix); }},
          {"unpackbits(cube, 1, bitorder='little')",
           [](In o) { return unpackbits(o.cube, 1, BitOrder::little); }},
          {"unpackbits(matrix, 0, -3)", [](In o) { return unpackbits(o.matrix, 0, -3); }},
          {"unpackbits(single, None, 11)", [](In o) { return unpackbits(o.single, _, 11); }},
          {"unpackbits(vector, 0, 0)", [](In o) { return unpackbits(o.vector, 0, 0); }},
          {"unpackbits(nothing, 0)", [](In o) { return unpackbits(o.nothing, 0); }},
      },
      uint8);
}

TEST(AsInNumpy, AxisOfANumber) {
  expect_as_in_numpy({
      {"sum(single, 0)", [](In o) { return sum(o.single, 0); }},
      {"prod(single, -1)", [](In o) { return prod(o.single, -1); }},
      {"sum(single, 1)", [](In o) { return sum(o.single, 1); }},
      {"max(single, 0)", [](In o) { return max(o.single, 0); }},
      {"any(single, -1)", [](In o) { return any(o.single, -1); }},
      {"argmin(single, 0)", [](In o) { return argmin(o.single, 0); }},
      {"nanargmax(single, 0)", [](In o) { return nanargmax(o.single, 0); }},
      {"count_nonzero(single, 0)", [](In o) { return count_nonzero(o.single, 0); }},
      {"nansum(single, 0)", [](In o) { return nansum(o.single, 0); }},
      {"mean(single, 0)", [](In o) { return mean(o.single, 0); }},
      {"median(single, 0)", [](In o) { return median(o.single, 0); }},
      {"nanmedian(single, -1)", [](In o) { return nanmedian(o.single, -1); }},
      {"quantile(single, 0.5, 0)", [](In o) { return quantile(o.single, 0.5, 0); }},
      {"var(single, -1)", [](In o) { return var(o.single, -1); }},
      {"std(single, 0)", [](In o) { return stddev(o.single, 0); }},
      {"squeeze(single, -1)", [](In o) { return squeeze(o.single, -1); }},
      {"cumsum(single, 0)", [](In o) { return cumsum(o.single, 0); }},
      {"flip(single, 0)", [](In o) { return flip(o.single, 0); }},
      {"take(single, [0, -1], 0)",
       [](In o) {
         return take(o.single, array({0, -1}), 0);
       }},
      {"repeat(single, 3, -1)", [](In o) { return repeat(o.single, 3, -1); }},
  });
}

}  // namespace
}  // namespace ingot::test
