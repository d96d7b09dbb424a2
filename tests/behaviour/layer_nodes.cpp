// A layer is one node of the graph until some step of it must outlive an evaluation. Nothing but
// the host's time may show that.
#include <ingot/attention.hpp>
#include <ingot/autodiff.hpp>
#include <ingot/nn.hpp>

#include "record/handle.hpp"
#include "support/effort.hpp"
#include "support/expect.hpp"
#include "support/faulty_backend.hpp"
#include "support/thresholds.hpp"

namespace ingot::test::layer_nodes {
namespace {

const graph::Node& node_of(const Array& a) { return *record::handle_of(a).storage->node; }

Array waves(const Shape& shape) { return sin(counting(shape, float32)).eval(); }

Array plain_norm(const Array& x) {
  const Array centred = x - mean(x, -1, {.keepdims = true});
  return centred / sqrt(mean(square(centred), -1, {.keepdims = true}) + 1e-5);
}

TEST(ComposedLayerNodes, ALayerReadsItsArgumentsDirectly) {
  const Array x = waves({3, 40});
  const Array gain = waves({40});
  for (const Array& y : {nn::layer_norm(x, gain), nn::gelu(x), nn::linear(gain, x)}) {
    EXPECT_EQ(node_of(y).kind, graph::Kind::composite);
    for (const graph::Use& use : node_of(y).input_uses()) EXPECT_FALSE(use.source->is_pending());
  }
}

TEST(ComposedLayerNodes, ALayerThatStaysPendingKeepsTheSumsThatWereMade) {
  const Array x = waves({3, 300});
  const Array y = nn::layer_norm(x);
  EXPECT_THAT(explain({y}).source(0), testing::HasSubstr("Sum<"));
  const Array doubled = (y * 2).eval();
  EXPECT_FALSE(y.is_evaluated());
  EXPECT_THAT(explain({y}).source(0), testing::Not(testing::HasSubstr("Sum<")));
  x(0) = 1;
  expect_values(y * 2, doubled.to_vector<double>());
}

TEST(ComposedLayerNodes, ALayerThatReadsAnArrayTwiceOrOverwritesItIsRight) {
  const Array x = waves({1, 40});
  const std::vector<double> squares = matmul(x, x.T()).to_vector<double>();
  expect_near(nn::linear(x, x), squares, 1e-5);
  const std::vector<double> expected = plain_norm(x).to_vector<double>();
  x(_, slice(_, _, -1)) = nn::layer_norm(x);
  expect_near(flip(x, 1), expected, 1e-5);
}

TEST(ComposedLayerNodes, AFailureBetweenItsStepsLosesNothing) {
  // The rows are too long for one kernel, so the sums are stored before the last step starts.
  const Shape shape{1, 40000};
  const std::vector<double> expected = plain_norm(waves(shape) * 2).to_vector<double>();
  int failures = 0;
  for (bool has_failed = true; has_failed; failures += has_failed ? 1 : 0) {
    const FaultyBackend::Scope scope;
    const Array y = nn::layer_norm(waves(shape) * 2);
    nn::layer_norm(waves(shape) * 2).eval();
    (*scope).fail_after(failures);
    try {
      y.eval();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the back end says if it failed.
    }
    has_failed = (*scope).has_failed();
    (*scope).heal();
    expect_near(y, expected, 1e-4);
  }
  EXPECT_GE(failures, 4);
}

TEST(ComposedLayerNodes, ALoopOfLayersHasTheSamePlansAtAnyLength) {
  const Array start = waves({2, 40});
  const auto run = [&](int turns, const auto& norm) {
    Array x = start;
    for (int turn = 0; turn < turns; ++turn) x = norm(nn::gelu(x) + start);
    return x.eval();
  };
  const auto layer = [](const Array& x) { return nn::layer_norm(x); };
  expect_near(run(40, layer), run(40, plain_norm).to_vector<double>(), 1e-3);
  EXPECT_EQ(cost_of([&] { run(97, layer); }).plans, 0);
}

TEST(ComposedLayerNodes, LayersInNoOrderAreCutBeforeManyStepsArePending) {
  Array x = waves({2, 8});
  const Cost recording = cost_of([&] {
    for (unsigned turn = 0, state = 1; turn < 300; ++turn, state = state * 69069 + 1)
      x = (state >> 16) % 2 == 0 ? nn::gelu(x, {.approximate = true}) : nn::silu(x);
  });
  EXPECT_GT(recording.launches, 0);
}

TEST(ComposedLayerNodes, ACheckpointReplaysALayerThatHasNoGradient) {
  const Array fixed = waves({3, 40});
  const auto inner = [&](const Array& x) { return x * nn::layer_norm(fixed); };
  const auto loss = [&](const Array& x) { return sum(checkpoint(inner)(x)); };
  expect_near(grad(loss)(waves({3, 40})), plain_norm(fixed).to_vector<double>(), 1e-5);
}

TEST(ComposedLayerNodes, DecodingPlansNothingAsItsCacheGrows) {
  if (!has_real_thresholds()) GTEST_SKIP() << "large kernels depend on their lengths";
  const Array weight = waves({48, 16});
  const Array cache = zeros({6, 2, 2, 40, 8}, float32).eval();
  const auto decode = [&](int position) {
    Array x = nn::embedding(array({position}), weight);
    for (int layer = 0; layer < 6; ++layer) {
      const Array qkv = nn::linear(nn::layer_norm(x), weight).reshape({3, 2, 1, 8});
      cache(layer, _, _, slice(position, position + 1)) = qkv(slice(1, _));
      const Array seen = cache(layer, _, _, slice(0, position + 1));
      x = x + nn::gelu(nn::attention(qkv(0), seen(0), seen(1)).reshape(x.shape()));
    }
    argmax(x).item<std::int64_t>();
  };
  for (int position = 0; position < 8; ++position) decode(position);
  for (int position = 8; position < 30; ++position)
    EXPECT_EQ(cost_of([&] { decode(position); }).plans, 0) << position;
}

}  // namespace
}  // namespace ingot::test::layer_nodes
