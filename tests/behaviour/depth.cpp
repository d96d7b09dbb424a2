// Long loops and deep nests take linear time and bounded memory, on a small stack. Time is counted,
// not measured: with a graph of bounded size, a step costs what it plans and launches.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <string>
#include <utility>
#include <vector>

#include "eval/plan.hpp"
#include "record/handle.hpp"
#include "support/expect.hpp"
#include "support/room.hpp"
#include "support/small_stack.hpp"

namespace ingot::test {
namespace {

/// What a run of steps cost.
struct Effort {
  std::int64_t launches = 0;
  std::int64_t planned_operations = 0;
  std::int64_t kernels_loaded = 0;
  /// The most that was held at the end of any of a few dozen stretches.
  std::int64_t heap_bytes = 0;
  std::int64_t device_bytes = 0;
};

using LoopBody = std::function<void(int step)>;

Effort effort_of(int first, int end, const LoopBody& body) {
  static std::int64_t planned = 0;
  const auto outer = std::exchange(
      evaluation::plan_observer,
      [](const graph::Program& program, const Target& /*target*/) { planned += program.size(); });
  const auto launches = [] { return stats().kernels + stats().library_calls; };
  Effort effort{-launches(), -planned, -kernels_loaded()};
  for (int step = first; step < end; ++step) {
    body(step);
    if ((end - 1 - step) % ((end - first) / 32 + 1) != 0) continue;
    synchronize();  // Work that is queued takes memory too.
    effort.heap_bytes = std::max(effort.heap_bytes, heap_bytes());
    effort.device_bytes = std::max(effort.device_bytes, stats().bytes_in_use);
  }
  effort.launches += launches();
  effort.planned_operations += planned;
  effort.kernels_loaded += kernels_loaded();
  evaluation::plan_observer = outer;
  return effort;
}

/// After a first fifth of the steps, each further fifth costs no more, and memory stays level.
void expect_steady(int steps, const LoopBody& body) {
  on_a_small_stack([&] {
    const Effort first = effort_of(0, steps / 5, body);
    const Effort rest = effort_of(steps / 5, steps, body);
    EXPECT_LE(rest.launches, 5 * first.launches);
    EXPECT_LE(rest.planned_operations, first.planned_operations);
    EXPECT_LE(rest.kernels_loaded, 2);
    EXPECT_LE(rest.device_bytes, 2 * first.device_bytes + 4096);
    // Room for the nodes of one chain between cuts, and for its plan.
    EXPECT_LE(rest.heap_bytes - first.heap_bytes, 512 << 10);
  });
}

TEST(Depth, TheHeapIsMeasured) {
  const std::int64_t before = heap_bytes();
  const std::vector<std::string> small_blocks(1000, std::string(100, 'x'));
  EXPECT_GE(heap_bytes() - before, 100'000);
}

TEST(Depth, AMillionAdditionsAreReadOrDropped) {
  for (const bool is_read : {true, false}) {
    const std::int64_t loaded = kernels_loaded();
    const std::int64_t level = stats().bytes_in_use;
    Array x = counting({2});
    expect_steady(1'000'000, [&](int /*step*/) { x = x + 1; });
    on_a_small_stack([&] {
      if (is_read) expect_values(x, {1'000'000, 1'000'001});
      x = Array();
    });
    EXPECT_EQ(stats().bytes_in_use, level);
    EXPECT_LE(kernels_loaded() - loaded, 4);
  }
}

TEST(Depth, ThousandsOfStoredArraysAddUp) {
  std::vector<Array> stored;
  stored.reserve(5000);
  for (int i = 0; i < 5000; ++i) stored.push_back(array({i, i}));
  const std::int64_t loaded = kernels_loaded();
  Array total = zeros({2}, int32);
  expect_steady(5000, [&](int step) { total = total + stored[step]; });
  on_a_small_stack([&] { expect_values(total, {12'497'500, 12'497'500}); });
  EXPECT_LE(kernels_loaded() - loaded, 8);
}

TEST(Depth, ACutDoesNotWalkTheReadersThatEarlierOnesLeftPending) {
  const Array one = ones({2}, int32);
  const Array kept = one * 2;
  Array x = counting({2});
  const auto run = [&] {
    for (int step = 0; step < 3000; ++step) x = x + one;
    return record::handle_of(kept).storage->node->visit;
  };
  const std::uint64_t last_walk = run();
  EXPECT_EQ(run(), last_walk);
  expect_values(x, {6000, 6001});
}

TEST(Depth, ElementWritesThatNothingReadsDoNotPileUp) {
  const Array a = counting({4}) + 1;
  const Array row = array({0});
  expect_steady(10'000, [&](int step) {
    a(0) = step;
    view::take(a, row);
  });
  expect_values(a, {9999, 2, 3, 4});
}

TEST(Depth, ArraysThatKeepEachOtherAliveAreAllReleased) {
  on_a_small_stack([] {
    constexpr int length = 100'000;
    std::vector<int> memory(length);
    int released = 0;
    Array last;
    for (int& element : memory) {
      last = wrap(&element, {}, int32, Device::cpu(), [&released, last] { ++released; });
    }
    last = Array();
    EXPECT_EQ(released, length);
  });
}

// ---- Nests. Each layer keeps the shape 4 by 4, and 100 of them change nothing.

struct Layer {
  const char* name;
  Array (*of)(const Array&);
};

const std::vector<Layer> strided_layers{
    {"Slice", [](const Array& a) { return a(slice(_, _, -1), ellipsis); }},
    {"NewAxis", [](const Array& a) { return a(newaxis)(0); }},
    {"Transpose", [](const Array& a) { return a.T(); }},
    {"Swapaxes", [](const Array& a) { return swapaxes(a, 0, 1); }},
    {"Moveaxis", [](const Array& a) { return moveaxis(a, 0, 1); }},
    {"Squeeze", [](const Array& a) { return squeeze(expand_dims(a, 1)); }},
    {"Flip", [](const Array& a) { return flip(a); }},
    {"Rot90", [](const Array& a) { return rot90(a); }},
    {"Reshape",
     [](const Array& a) {
       return ravel(a).reshape({4, 4});
     }},
    {"Split", [](const Array& a) { return split(a, 1).front(); }},
    {"Bitcast", [](const Array& a) { return bitcast(bitcast(a, uint8), int32); }},
    {"Real", [](const Array& a) { return bitcast(real(bitcast(a, float32)), int32); }},
    {"Einsum", [](const Array& a) { return einsum("ij->ji", {a}); }}};

const std::vector<Layer> read_only_layers{{"Diagonal",
                                           [](const Array& a) {
                                             return diagonal(broadcast_to(a, {4, 4, 4}));
                                           }},
                                          {"Windows", [](const Array& a) {
                                             return sliding_window_view(a, {4, 1})(0, ellipsis, 0);
                                           }}};

const std::vector<Layer> selecting_layers{
    {"Roll", [](const Array& a) { return view::roll(a, {1}); }},
    {"Tile",
     [](const Array& a) {
       return view::tile(a, {2, 1})(slice(1, 5));
     }},
    {"Take",
     [](const Array& a) {
       return view::take(a, array({1, 2, 3, 0}));
     }},
    {"Shift", [](const Array& a) { return view::shift(view::shift(a, {-1}), {1}, -7); }},
    {"Window",
     [](const Array& a) {
       return view::window(a, {-1, 0}, {5, 4})(slice(1, _));
     }},
    {"Select", [](const Array& a) { return view::select(a.T(), ones({4}, bool_)); }}};

const std::vector<Layer> copying_layers{
    {"Roll", [](const Array& a) { return roll(a, 1, 0); }},
    {"Reshape",
     [](const Array& a) {
       return a.T().reshape({16}).reshape({4, 4});
     }},
    {"Pad",
     [](const Array& a) {
       return pad(a, {{1, 0}, {0, 0}}, Pad::wrap)(slice(_, 4));
     }},
    {"Concatenate",
     [](const Array& a) {
       return concatenate({a(slice(1, _)), a(slice(_, 1))});
     }},
    {"Index",
     [](const Array& a) {
       return a(std::vector{1, 2, 3, 0});
     }},
    {"Astype", [](const Array& a) { return a.T().astype(float32).astype(int32); }}};

enum class Tie { writes_through, sees_writes, none };

/// A nest of one more than `depth` layers shows what a single one does.
void expect_nest(const Layer& layer, int depth, Tie tie) {
  SCOPED_TRACE(layer.name);
  const Array parent = counting({4, 4});
  const std::vector<double> expected = layer.of(parent).to_vector<double>();
  Array nest = layer.of(parent);
  expect_steady(depth, [&](int /*step*/) { nest = layer.of(nest); });
  on_a_small_stack([&] {
    expect_values(nest, expected);
    const auto position = static_cast<int>(expected[6]);
    const Array element = parent(position / 4, position % 4, ellipsis);
    element.assign(-1);
    EXPECT_EQ(nest(1, 2).item<int>(), tie == Tie::none ? position : -1);
    if (tie == Tie::writes_through) {
      nest(1, 2) = -2;
      EXPECT_EQ(element.item<int>(), -2);
    }
    nest = Array();
  });
}

TEST(Depth, StridedViewsNestAtNoCost) {
  const std::int64_t launches = stats().kernels;
  for (const Layer& layer : strided_layers) expect_nest(layer, 100'000, Tie::writes_through);
  for (const Layer& layer : read_only_layers) expect_nest(layer, 100'000, Tie::sees_writes);
  EXPECT_EQ(stats().kernels, launches);
}

TEST(Depth, SelectionsNest) { expect_nest(selecting_layers.front(), 5000, Tie::writes_through); }

class NestedSelections : public testing::TestWithParam<Layer> {};
class NestedCopies : public testing::TestWithParam<Layer> {};
const auto name_of_layer = [](const auto& named) { return named.param.name; };
INSTANTIATE_TEST_SUITE_P(LargeDepth, NestedSelections, testing::ValuesIn(selecting_layers),
                         name_of_layer);
INSTANTIATE_TEST_SUITE_P(LargeDepth, NestedCopies, testing::ValuesIn(copying_layers),
                         name_of_layer);

TEST_P(NestedSelections, StayTiedToTheirParent) {
  expect_nest(GetParam(), 100'000, Tie::writes_through);
}

TEST_P(NestedCopies, KeepTheirValues) { expect_nest(GetParam(), 100'000, Tie::none); }

TEST(LargeDepth, ShiftsThatKeepChangingStopCompiling) {
  const Array x = counting({5000});
  Array total = zeros_like(x);
  const std::int64_t loaded = kernels_loaded();
  on_a_small_stack([&] {
    for (int shift = 0; shift < 5000; ++shift) total += roll(x, shift);
    expect_values(total, std::vector<double>(5000, 12'497'500));
  });
  EXPECT_LE(kernels_loaded() - loaded, 6);
}

// ---- Loops that evaluate

void expect_steady_solver(int steps) {
  const Array rows = counting({100, 2});
  Array x = zeros({2}, int32);
  expect_steady(steps, [&](int step) {
    x += rows(step % 100) - step % 100 * 2;
    x.eval();
  });
  expect_values(x, {0, static_cast<double>(steps)});
}

/// Each step uses something of every part of the runtime that keeps a table.
void expect_steady_mixture(int steps) {
  const Array identity = eye(16, float32).eval();
  const Array counts = counting({16}, float32);
  expect_steady(steps, [&](int step) {
    const StreamScope scope{Stream()};
    counts(step % 16) = step % 16;
    const Array shared = cumsum(sort(matmul(identity, identity)(0)));
    const Array same = from_dlpack(to_dlpack(shared));
    const ElementwiseKernel scale("scale", {"a", "b"}, "a * b");
    float total = 0;
    for_each<float>(scale(same, counts), [&](float value) { total += value; });
    ASSERT_EQ(total, 15);
    Stream::current().record().synchronize();
  });
}

TEST(Depth, LoopsLeaveMemoryFlat) {
  expect_steady_solver(20'000);
  expect_steady_mixture(500);
}

TEST(LargeDepth, AMillionStepsLeaveMemoryFlat) { expect_steady_solver(1'000'000); }

TEST(LargeDepth, AMixtureOfEverythingLeavesMemoryFlat) { expect_steady_mixture(20'000); }

}  // namespace
}  // namespace ingot::test
