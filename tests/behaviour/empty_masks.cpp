// As in NumPy, an empty axis of a mask matches an axis of any extent.
#include <ingot/ma.hpp>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

Array no_choice(const Shape& shape) { return zeros(shape, bool_); }

TEST(EmptyMasks, ChooseNothingFromAnyAxis) {
  expect_array(arange(4)(no_choice({0})), {0}, {});
  const Array a = counting({2, 3, 4});
  expect_array(a(no_choice({0})), {0, 3, 4}, {});
  expect_array(a(no_choice({0, 3})), {0, 4}, {});
  expect_array(a(no_choice({2, 0})), {0, 4}, {});
  expect_array(a(no_choice({0, 0, 0})), {0}, {});
  expect_array(a(_, no_choice({0})), {2, 0, 4}, {});
  expect_array(a(ellipsis, no_choice({0})), {2, 3, 0}, {});
  expect_array(a(1, _, no_choice({0})), {0, 3}, {});
  expect_array(a(no_choice({0}), no_choice({0})), {0, 4}, {});
  expect_array(a(no_choice({0}), array({1})), {0, 4}, {});
  expect_array(a(slice(_, _, -1))(no_choice({0})), {0, 3, 4}, {});
  expect_array(view::select(a, no_choice({0})), {0, 3, 4}, {});
}

TEST(EmptyMasks, WriteNothing) {
  const Array a = counting({2, 3});
  a(no_choice({0})) = 9;
  a(no_choice({0})) = array({7, 8, 9});
  a(_, no_choice({0})) += 9;
  a(no_choice({2, 0})) = zeros({0}, int32);
  view::select(a, no_choice({0, 0})).assign(9);
  expect_values(a, {0, 1, 2, 3, 4, 5});
}

TEST(EmptyMasks, IndexMaskedArrays) {
  const ma::MaskedArray m = ma::masked_array(counting({3}), array({false, true, false}));
  const ma::MaskedArray none = m(no_choice({0}));
  EXPECT_EQ(none.shape(), Shape({0}));
  EXPECT_EQ(none.mask().shape(), Shape({0}));
  m(no_choice({0})) = 9;
  m(no_choice({0})) = ma::masked;
  expect_values(m.filled(-1), {0, -1, 2});
}

TEST(EmptyMasks, MustMatchAlongTheirOtherAxes) {
  const Array a = counting({2, 3});
  expect_error<ShapeError>(
      [&] {
        a(no_choice({0, 5}));
      },
      "index: shape (2, 3) does not match a mask of shape (0, 5) at axis 0");
  expect_error<ShapeError>([&] { a(slice(0, 0))(no_choice({2})); },
                           "index: shape (0, 3) does not match a mask of shape (2,) at axis 0");
}

}  // namespace
}  // namespace ingot::test
