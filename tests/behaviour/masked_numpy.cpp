// Masked arrays against numpy.ma, for every dtype.
#include "support/masked.hpp"
#include "support/numpy_cases.hpp"

namespace ingot::test {
namespace {

// numpy_side/expressions.py has these two under the same names.

MaskedArray gaps(const Array& values) {
  const Array place = arange(values.size()).reshape(values.shape());
  return ma::masked_array(values, (place % 4 == 2) | (place % 5 == 0));
}

Array values_and_mask(const MaskedArray& m) {
  return stack({m.filled(0), m.mask().astype(m.dtype())});
}

#define MASKED_CASE(in_python, ...)                                    \
  NumpyCase {                                                          \
    "values_and_mask(" in_python ")",                                  \
        [](const Operands& x) { return values_and_mask(__VA_ARGS__); } \
  }

TEST(AsInNumpy, MaskedByConditions) {
  expect_as_in_numpy({
      MASKED_CASE("ma.masked_where(cube == vector, gaps(cube))",
                  ma::masked_where(x.cube == x.vector, gaps(x.cube))),
      MASKED_CASE("ma.masked_greater_equal(gaps(cube), single)",
                  ma::masked_greater_equal(gaps(x.cube), x.single)),
      MASKED_CASE("ma.masked_less(cube, single)", ma::masked_less(x.cube, x.single)),
      MASKED_CASE("ma.masked_values(cube, single)", ma::masked_values(x.cube, x.single)),
      MASKED_CASE("ma.masked_inside(cube, flat[1], flat[2])",
                  ma::masked_inside(x.cube, x.flat(1), x.flat(2))),
      MASKED_CASE("ma.masked_outside(cube, flat[2], flat[1])",
                  ma::masked_outside(x.cube, x.flat(2), x.flat(1))),
  });
}

TEST(AsInNumpy, MaskedElementwise) {
  expect_as_in_numpy({
      MASKED_CASE("gaps(cube) + gaps(matrix)", gaps(x.cube) + gaps(x.matrix)),
      MASKED_CASE("gaps(cube) * gaps(matrix)", gaps(x.cube) * gaps(x.matrix)),
      MASKED_CASE("gaps(cube) / gaps(matrix)", gaps(x.cube) / gaps(x.matrix)),
      MASKED_CASE("gaps(cube) < gaps(matrix)", gaps(x.cube) < gaps(x.matrix)),
      MASKED_CASE("gaps(cube) == gaps(matrix)", gaps(x.cube) == gaps(x.matrix)),
      MASKED_CASE("ma.remainder(gaps(cube), gaps(matrix))", gaps(x.cube) % gaps(x.matrix)),
      MASKED_CASE("ma.floor_divide(gaps(cube), gaps(matrix))",
                  ma::floor_divide(gaps(x.cube), gaps(x.matrix))),
      MASKED_CASE("ma.fmod(gaps(cube), gaps(matrix))", ma::fmod(gaps(x.cube), gaps(x.matrix))),
      MASKED_CASE("ma.hypot(gaps(cube), gaps(matrix))", ma::hypot(gaps(x.cube), gaps(x.matrix))),
      MASKED_CASE("ma.logical_xor(gaps(cube), gaps(matrix))",
                  ma::logical_xor(gaps(x.cube), gaps(x.matrix))),
      MASKED_CASE("ma.sqrt(gaps(cube))", ma::sqrt(gaps(x.cube))),
      MASKED_CASE("ma.log(gaps(cube))", ma::log(gaps(x.cube))),
      MASKED_CASE("ma.log2(gaps(cube))", ma::log2(gaps(x.cube))),
      MASKED_CASE("ma.log10(gaps(cube))", ma::log10(gaps(x.cube))),
      MASKED_CASE("ma.tan(gaps(cube))", ma::tan(gaps(x.cube))),
      MASKED_CASE("ma.arcsin(gaps(cube))", ma::asin(gaps(x.cube))),
      MASKED_CASE("ma.arccos(gaps(cube))", ma::acos(gaps(x.cube))),
      MASKED_CASE("ma.arccosh(gaps(cube))", ma::acosh(gaps(x.cube))),
      MASKED_CASE("ma.arctanh(gaps(cube))", ma::atanh(gaps(x.cube))),
      MASKED_CASE("ma.exp(gaps(cube))", ma::exp(gaps(x.cube))),
      MASKED_CASE("ma.abs(gaps(cube))", ma::abs(gaps(x.cube))),
      MASKED_CASE("ma.where(gaps(vector), gaps(cube), gaps(matrix))",
                  ma::where(gaps(x.vector), gaps(x.cube), gaps(x.matrix))),
  });
}

TEST(AsInNumpy, MaskedReductions) {
  expect_as_in_numpy({
      MASKED_CASE("ma.sum(gaps(cube), 1)", ma::sum(gaps(x.cube), 1)),
      MASKED_CASE("ma.prod(gaps(cube), 1)", ma::prod(gaps(x.cube), 1)),
      MASKED_CASE("ma.min(gaps(cube), 1)", ma::min(gaps(x.cube), 1)),
      MASKED_CASE("ma.max(gaps(cube), 1)", ma::max(gaps(x.cube), 1)),
      MASKED_CASE("ma.all(gaps(cube), 1)", ma::all(gaps(x.cube), 1)),
      MASKED_CASE("ma.any(gaps(cube), 1)", ma::any(gaps(x.cube), 1)),
      MASKED_CASE("ma.count(gaps(cube), 1)", ma::count(gaps(x.cube), 1)),
      MASKED_CASE("ma.sum(gaps(cube), (0, 2), keepdims=True)",
                  ma::sum(gaps(x.cube), {0, 2}, {.keepdims = true})),
      MASKED_CASE("ma.ptp(gaps(cube), 1)", ma::ptp(gaps(x.cube), 1)),
      MASKED_CASE("ma.mean(gaps(cube), 1).astype(mean(cube).dtype)", ma::mean(gaps(x.cube), 1)),
      MASKED_CASE("ma.var(gaps(cube), 1, ddof=1).astype(var(cube).dtype)",
                  ma::var(gaps(x.cube), 1, {.ddof = 1})),
      MASKED_CASE("ma.std(gaps(cube), 1).astype(var(cube).dtype)", ma::stddev(gaps(x.cube), 1)),
      MASKED_CASE("ma.median(gaps(cube), 1).astype(mean(cube).dtype)", ma::median(gaps(x.cube), 1)),
      MASKED_CASE("ma.argmax(gaps(cube), 2)", ma::argmax(gaps(x.cube), 2)),
      MASKED_CASE("ma.average(gaps(cube), 1, gaps(arange(3.0)))",
                  ma::average(gaps(x.cube), 1, gaps(arange(3.0)))),
      MASKED_CASE("ma.dot(gaps(matrix), gaps(matrix).T)",
                  ma::dot(gaps(x.matrix), gaps(x.matrix).T())),
  });
}

TEST(AsInNumpy, MaskedSequencesAndCopies) {
  expect_as_in_numpy({
      MASKED_CASE("ma.cumsum(gaps(cube))", ma::cumsum(gaps(x.cube))),
      MASKED_CASE("ma.cumprod(gaps(cube), 1)", ma::cumprod(gaps(x.cube), 1)),
      MASKED_CASE("ma.diff(gaps(cube), 1, 0)", ma::diff(gaps(x.cube), 1, 0)),
      MASKED_CASE("ma.diff(gaps(cube).ravel(), 2)", ma::diff(ma::ravel(gaps(x.cube)), 2)),
      MASKED_CASE("masked_last(gaps(cube), 1)", ma::sort(gaps(x.cube), 1)),
      MASKED_CASE("ma.concatenate([gaps(cube)[0], matrix], 1)",
                  ma::concatenate({gaps(x.cube)(0), x.matrix}, 1)),
      MASKED_CASE("ma.vstack([gaps(matrix), gaps(vector)])",
                  ma::vstack({gaps(x.matrix), gaps(x.vector)})),
      MASKED_CASE("roll(gaps(cube), 1, 2)", ma::roll(gaps(x.cube), 1, 2)),
      MASKED_CASE("tile(gaps(vector), (2, 2))", ma::tile(gaps(x.vector), {2, 2})),
      MASKED_CASE("ma.repeat(gaps(matrix), 2, 1)", ma::repeat(gaps(x.matrix), 2, 1)),
      MASKED_CASE("ma.diag(gaps(vector), 1)", ma::diag(gaps(x.vector), 1)),
      MASKED_CASE("gaps(cube)[[1, 0], :, [2, 3]]",
                  gaps(x.cube)(std::vector{1, 0}, _, std::vector{2, 3})),
  });
}

}  // namespace
}  // namespace ingot::test
