// Checks that the distributed tests share. Every rank runs every test, and checks for itself.
#pragma once

#include <mpi.h>

#include <cstdlib>
#include <functional>
#include <ingot/dist.hpp>
#include <string_view>
#include <utility>

#include "support/expect.hpp"

namespace ingot::test {

inline dist::Transport wanted_transport() {
  const char* given = std::getenv("INGOT_TEST_TRANSPORT");
  const std::string_view name = given != nullptr ? given : "mpi";
  return name == "nccl"     ? dist::Transport::nccl
         : name == "staged" ? dist::Transport::staged
                            : dist::Transport::mpi;
}

/// Whole numbers from -11 to 11 in no order, with repeats. Their sums are exact.
inline Array jumbled(const Shape& shape, Dtype dtype = float64, int seed = 0) {
  std::vector<int> values = count_to(static_cast<int>(zeros(shape).size()));
  for (int& value : values) value = (value * value * 7 + value * 5 + seed * 3) % 23 - 11;
  return array(values, dtype).reshape(shape);
}

/// Real and imaginary parts in turn. The host takes them apart, so it needs no kernel.
inline std::vector<double> parts_of(const Array& a) {
  std::vector<double> parts;
  for (const auto value : a.to_vector<std::complex<double>>()) {
    parts.insert(parts.end(), {value.real(), value.imag()});
  }
  return parts;
}

/// `actual` has the shape, the dtype and the values of `expected`, which one device computed. Each
/// rank checks its own block, and MPI adds up their sizes, so this does not rely on gather().
inline void expect_same(const ShardedArray& actual, const Array& expected, double tolerance = 0,
                        Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line,
                                   "rank " + std::to_string(dist::rank()));
  EXPECT_EQ(actual.dtype(), expected.dtype());
  ASSERT_EQ(actual.shape(), expected.shape());
  Array own = expected.eval();
  if (const std::optional<int> axis = actual.axis()) {
    std::int64_t rows = actual.local().shape(*axis);
    if (own.ndim() == 0) own = own(newaxis);
    const Array lines = swapaxes(own, 0, *axis);
    own = swapaxes(lines(slice(actual.offset(), actual.offset() + rows)), 0, *axis);
    MPI_Allreduce(MPI_IN_PLACE, &rows, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(rows, lines.shape(0));
  }
  EXPECT_EQ(actual.local().shape(), own.shape());
  const std::vector<double> got = parts_of(actual.local());
  const std::vector<double> wanted = parts_of(own);
  EXPECT_TRUE(std::equal(got.begin(), got.end(), wanted.begin(), wanted.end(),
                         [=](double a, double b) { return is_near(a, b, tolerance); }))
      << actual.local() << "\nis not\n"
      << own;
}

inline void expect_same(const Array& actual, const Array& expected, double tolerance = 0,
                        Caller caller = Caller()) {
  expect_same(ShardedArray(actual), expected, tolerance, caller);
}

/// `function` is generic, and gives the same for `a` as for `a` sharded along `axis`.
void expect_same_sharded(const auto& function, const Array& a, int axis, double tolerance = 0,
                         Caller caller = Caller()) {
  expect_same(function(dist::shard(a, axis).eval()), function(a), tolerance, caller);
}

inline std::int64_t bytes_sent_by(const std::function<void()>& action) {
  const std::int64_t before = dist::traffic().bytes;
  action();
  return dist::traffic().bytes - before;
}

/// In a line of ranks.
inline int neighbours() {
  return (dist::rank() > 0 ? 1 : 0) + (dist::rank() + 1 < dist::size() ? 1 : 0);
}

/// Changes one of dist::settings while it lives.
template <class T>
class Overridden {
 public:
  Overridden(T& setting, std::type_identity_t<T> value)
      : setting_(setting), usual_(std::exchange(setting, value)) {}
  Overridden(Overridden&&) = delete;
  ~Overridden() { setting_ = usual_; }

 private:
  T& setting_;
  T usual_;
};

}  // namespace ingot::test
