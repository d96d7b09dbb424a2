// The scheduler's parts on their own, with no arrays and no device.
#include "schedule/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/trace.hpp"
#include "schedule/index.hpp"

namespace ingot::schedule {
namespace {

using graph::NodeRef;

int64_t floor_mod(int64_t a, int64_t b) { return (a % b + b) % b; }

int64_t value_of(const Affine& index, const std::vector<int64_t>& values) {
  int64_t sum = index.constant.hint();
  for (const Term& term : index.terms) sum += term.coefficient.hint() * values[term.variable];
  return sum;
}

int64_t apply(Variable::Kind kind, int64_t x, int64_t bound) {
  switch (kind) {
    case Variable::Kind::quotient: return (x - floor_mod(x, bound)) / bound;
    case Variable::Kind::remainder: return floor_mod(x, bound);
    case Variable::Kind::clamp: return std::clamp<int64_t>(x, 0, bound - 1);
    default: return std::min(x, bound - x);
  }
}

/// The value of every variable, given those of the axes.
std::vector<int64_t> values_at(const IndexAlgebra& algebra, const std::vector<int64_t>& point) {
  std::vector<int64_t> values;
  for (VariableId id = 0; id < algebra.size(); ++id) {
    const Variable& variable = algebra[id];
    values.push_back(
        variable.is_derived()
            ? apply(variable.kind, value_of(variable.operand, values), variable.bound.hint())
            : point[variable.source]);
  }
  return values;
}

TEST(IndexAlgebra, SimplifiesWithoutChangingAnyValueOrLeavingItsRange) {
  std::mt19937 engine(1);
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(engine);
  };
  for (int trial = 0; trial < 3000; ++trial) {
    IndexAlgebra algebra;
    const int rows = between(1, 6);
    const int columns = between(1, 8);
    const Affine operand =
        algebra.leaf(Variable::Kind::axis, 0, rows, only(0)) * between(-16, 16) +
        algebra.leaf(Variable::Kind::axis, 1, columns, only(1)) * between(-4, 4) + between(-30, 30);
    const auto kind = static_cast<Variable::Kind>(between(2, 5));
    const int bound = between(1, 16);
    const Affine result = algebra.derive(kind, operand, bound);
    for (int point = 0; point < rows * columns; ++point) {
      const std::vector<int64_t> values = values_at(algebra, {point / columns, point % columns});
      const int64_t expected = apply(kind, value_of(operand, values), bound);
      ASSERT_EQ(value_of(result, values), expected) << algebra.text(operand) << ", " << bound;
      ASSERT_GE(expected, algebra.range(result).low);
      ASSERT_LE(expected, algebra.range(result).high);
    }
  }
}

TEST(IndexAlgebra, UnflattensARowMajorIndexWithNoDivision) {
  IndexAlgebra algebra;
  const Affine row = algebra.leaf(Variable::Kind::axis, 0, 7, only(0));
  const Affine column = algebra.leaf(Variable::Kind::axis, 1, 5, only(1));
  EXPECT_EQ(algebra.quotient(row * 5 + column, 5), row);
  EXPECT_EQ(algebra.remainder(row * 5 + column * -1 + 4, 5), column * -1 + 4);
  EXPECT_EQ(algebra.size(), 2);
}

/// The schedule of `matrix[target] = matrix[source]`, for a 100 by 100 matrix.
Schedule schedule_of_move(const graph::Layout& target, const graph::Layout& source) {
  const graph::Lock lock;
  std::vector<NodeRef> roots;
  {
    const NodeRef matrix = graph::make_empty(float32, 10'000);
    roots.push_back(graph::make_update(matrix, graph::make_view(matrix, source), target));
  }
  graph::Trace trace;
  trace.capture(roots, {});
  return make_schedule(trace.program(), {});
}

auto kernels_in(const Schedule& schedule) {
  return std::ranges::count_if(schedule.steps,
                               [](const Step& step) { return step.kernel.has_value(); });
}

TEST(Overlap, OnlyAMoveOntoItsOwnSourceNeedsATemporary) {
  const auto row = [](int64_t i) { return graph::Layout{100 * i, {100}, {1}}; };
  const auto column = [](int64_t j) { return graph::Layout{j, {100}, {100}}; };
  const auto block = [](int64_t j) { return graph::Layout{j, {100, 50}, {100, 1}}; };
  EXPECT_EQ(kernels_in(schedule_of_move(row(0), row(1))), 1);
  EXPECT_EQ(kernels_in(schedule_of_move(column(3), column(4))), 1);
  EXPECT_EQ(kernels_in(schedule_of_move(block(0), block(50))), 1);
  EXPECT_EQ(kernels_in(schedule_of_move(block(0), block(49))), 2);
  EXPECT_EQ(kernels_in(schedule_of_move(row(2), column(7))), 2);
}

TEST(Lowering, GivesADomainOnlyTheAxesThatItsViewsNeed) {
  const Schedule rows = schedule_of_move({0, {50, 100}, {100, 1}}, {5000, {50, 100}, {100, 1}});
  EXPECT_EQ(rows.steps.back().kernel->extents, std::vector<SymInt>({5000}));
  const Schedule crossed = schedule_of_move({0, {50, 100}, {100, 1}}, {5000, {50, 100}, {1, 50}});
  EXPECT_EQ(crossed.steps.back().kernel->extents, std::vector<SymInt>({50, 100}));
  EXPECT_EQ(crossed.steps.back().outputs.front().memory, Output::Memory::reused);
}

TEST(Verifier, RejectsAValueThatHidesAnAxis) {
  Kernel kernel = *schedule_of_move({0, {100}, {1}}, {100, {100}, {1}}).steps.back().kernel;
  EXPECT_NO_THROW(kernel.verify());
  kernel.values.push_back(
      {.kind = Value::Kind::guard, .dtype = float32, .inputs = {0, no_value, no_value}});
  EXPECT_THROW(kernel.verify(), std::logic_error);
}

}  // namespace
}  // namespace ingot::schedule
