// What is not supported. Every rank throws the same, however many there are, and nothing is sent.
#include "sharded_checks.hpp"

namespace ingot::test {
namespace {

class Refusals : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(dist::traffic().bytes, bytes_before_); }

  ShardedArray rows = dist::zeros({3, 3});
  ShardedArray columns = dist::zeros({3, 3}, float64, 1);

 private:
  int64_t bytes_before_ = dist::traffic().bytes;
};

TEST_F(Refusals, NothingGathersUnasked) {
  const std::string reason =
      ": this is not supported for shape (3, 3) sharded along axis 0; call dist::gather for the "
      "whole array, or local() for this rank's block";
  expect_error<ValueError>([&] { unique(rows); }, "use as an Array" + reason);
  expect_error<ValueError>([&] { zeros({3, 3}).assign(rows); }, "use as an Array" + reason);
  expect_error<ValueError>([&] { rows.to_vector<double>(); }, "to_vector" + reason);
  expect_error<ValueError>([&] { ShardedArray(zeros({3, 3})) += rows; }, "operator+=" + reason);
}

TEST_F(Refusals, LinesAcrossRanks) {
  const std::string reason =
      ": this is not supported across sharded axis 0 of shape (3, 3); call dist::reshard or "
      "dist::gather first";
  expect_error<ValueError>([&] { sort(rows, 0); }, "sort" + reason);
  expect_error<ValueError>([&] { cumsum(rows); }, "cumsum" + reason);
  expect_error<ValueError>([&] { nancumsum(rows, 0); }, "nancumsum" + reason);
  expect_error<ValueError>([&] { nancumprod(rows); }, "nancumprod" + reason);
  expect_error<ValueError>([&] { median(rows); }, "median" + reason);
  expect_error<ValueError>([&] { roll(rows, 1); }, "roll" + reason);
}

TEST_F(Refusals, OperandsShardedAlongDifferentAxes) {
  const std::string reason =
      ": shape (3, 3) sharded along axis 0 with shape (3, 3) sharded along axis 1 is not "
      "supported; call dist::reshard or dist::gather on one of them";
  expect_error<ValueError>([&] { rows + columns; }, "operator+" + reason);
  expect_error<ValueError>([&] { rows.assign(columns); }, "assign" + reason);
  expect_error<ValueError>([&] { matmul(rows, columns); }, "matmul" + reason);
}

TEST_F(Refusals, BroadcastingAShardedAxis) {
  const std::string reason =
      ": broadcasting sharded axis 0 of shape (1, 3) is not supported; call dist::gather on it "
      "first";
  expect_error<ValueError>([&] { rows(slice(_, 1)) * zeros({3, 1}); }, "operator*" + reason);
  expect_error<ValueError>([&] { rows -= rows(slice(_, 1)); }, "operator-=" + reason);
}

TEST_F(Refusals, ArraysAsIndices) {
  const std::string message =
      "index: arrays as indices are not supported for a ShardedArray; use where() for a mask, or "
      "dist::gather";
  expect_error<ValueError>([&] { rows(rows > 0) = 1; }, message);
  expect_error<ValueError>([&] { rows(_, std::vector{0, 1}); }, message);
  expect_error<ValueError>([&] { rows(std::vector<DynamicIndex>{_, arange(2)}); }, message);
}

TEST_F(Refusals, BadArgumentsNameTheWholeShape) {
  expect_error<ShapeError>(
      [&] {
        rows + zeros({2, 3});
      },
      "operator+: shapes (3, 3) and (2, 3) do not broadcast");
  expect_error<ShapeError>(
      [&] {
        rows.assign(zeros({2, 3}));
      },
      "assign: shape (3, 3) cannot be filled from shape (2, 3)");
  expect_error<ShapeError>(
      [&] {
        rows += zeros({2, 3});
      },
      "operator+=: shape (3, 3) cannot be updated from shape (2, 3)");
  expect_error<IndexError>([&] { rows(3); }, "index: 3 is out of range for axis 0 of shape (3, 3)");
  expect_error<IndexError>([&] { sum(rows, 2); }, "sum: axis 2 is out of range for shape (3, 3)");
  expect_error<ValueError>([&] { max(rows(_, slice(0, 0)), 1); },
                           "max: cannot reduce an empty axis of shape (3, 0)");
  expect_error<IndexError>(
      [&] {
        dist::scatter(dist::rank() == 0 ? zeros({3}) : zeros({3, 3}), 1);
      },
      "dist::scatter: axis 1 is out of range for shape (3,)");
  expect_error<ValueError>(
      [&] { dist::gather(rows, -1); },
      "dist::gather: there is no rank -1 among " + std::to_string(dist::size()));
  expect_error_with<TypeError>([&] { rows << 1; }, {"float64"});
  expect_error_with<ShapeError>([&] { dist::map([](const Array& x) { return sum(x); }, rows); },
                                {"dist::map: the function is not elementwise: it gave shape ()"});
}

TEST_F(Refusals, Products) {
  expect_error<ShapeError>([&] { matmul(rows, 2); },
                           "matmul: shapes (3, 3) and () must have a dimension each");
  expect_error<ShapeError>(
      [&] {
        matmul(columns, zeros({2, 3}));
      },
      "matmul: shapes (3, 3) and (2, 3) do not fit: the summed axes have 3 and 2 elements");
  expect_error<ValueError>(
      [&] {
        dot(rows, zeros({2, 3, 3}));
      },
      "dot: shapes (3, 3) and (2, 3, 3) are not supported for a ShardedArray; use matmul");
}

}  // namespace
}  // namespace ingot::test
