// A bool view of bytes that are not all 0 or 1. The expected values are NumPy's.
#include <cstdint>
#include <ingot/ingot.hpp>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

class BytesAsBools : public testing::Test {
 protected:
  Array bytes_ = array({2, 0, 255, 1, 128, 0}, uint8);
  Array flags_ = bitcast(bytes_, bool_);
};

TEST_F(BytesAsBools, AnyByteButZeroIsTrue) {
  Batch batch;
  batch.add(flags_.astype(int32), {6}, {1, 0, 1, 1, 1, 0});
  batch.add(!flags_, {6}, {0, 1, 0, 0, 0, 1});
  batch.add(flags_ & flip(flags_), {6}, {0, 0, 1, 1, 0, 0});
  batch.add(bitcast(bytes_ + 2, bool_) * 3, {6}, {3, 3, 3, 3, 3, 3});
  batch.add(view::roll(flags_, {1}) * 3, {6}, {0, 3, 0, 3, 3, 3});
  batch.add(count_nonzero(flags_), {}, {4});
  batch.add(cumsum(flags_), {6}, {1, 1, 2, 3, 4, 4});
  batch.add(flatnonzero(flags_), {4}, {0, 2, 3, 4});
  batch.add(sum(bitcast(array({0x0200}, int16), bool_)), {}, {1});
  batch.add(sum(flags_.to(Device::cpu()).to(default_device())), {}, {4});
  batch.add(sum(bitcast(bytes_.to(Device::cpu()), bool_).to(default_device())), {}, {4});
  batch.check();
}

TEST_F(BytesAsBools, AWriteLeavesTheOtherBytesAlone) {
  flags_(1) = true;
  flags_(slice(3, 4)).assign(array({false}));
  flags_(array({5, 5})) = array({false, true});
  flags_(arange(6) == 2) = false;
  expect_values(bytes_, {2, 1, 0, 0, 128, 1});
  expect_values(flags_ * 3, {3, 3, 0, 0, 3, 3});
}

TEST_F(BytesAsBools, AddAtCountsEachAsZeroOrOne) {
  add_at(flags_, array({0, 1, 1}), array({false, true, true}));
  add_at(flags_, array({2, 5}), array({-1, 256}));
  expect_values(bytes_, {1, 1, 0, 1, 128, 1});
  expect_values(flags_ * 3, {3, 3, 0, 3, 3, 3});
}

TEST_F(BytesAsBools, BoolsMayBeOverwrittenWithAnyByte) {
  const Array bools = array({false, true, false});
  bitcast(bools, uint8)(slice(_, 1)) = array({6}, uint8);
  expect_values(bools * 3, {3, 3, 0});

  const Array by_element = array({false, true, false});
  bitcast(by_element, uint8)(0) = 2;
  expect_values(by_element * 3, {3, 3, 0});

  const Array by_loop = array({false, true, false});
  map_inplace<int>(bitcast(by_loop, uint8), [](int byte) { return 255 * byte; });
  expect_values(by_loop * 3, {0, 3, 0});
}

}  // namespace
}  // namespace ingot::test
