#include "nn/attention_forms.hpp"

#include <array>

#include "nn/attention_calls.hpp"
#include "nn/attention_tiles.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

/// Only cuDNN's result has statistics, and only if it `keeps_statistics`.
FusedResult attend_in_best_form(const AttentionOperands& operands, bool keeps_statistics) {
  if (std::optional<Array> decoded = attend_by_decoding(operands)) return {*std::move(decoded)};
  if (auto fused = attend_by_cudnn(operands, keeps_statistics)) return *std::move(fused);
  return {attend_by_tiles(operands, most_tile_scores(operands.q.device()))};
}

/// The inputs are q, k, v and the mask. The first result has the elements of attention's in their
/// order in memory. With statistics there is a second, cuDNN's whole vector, which it reads in
/// place.
struct AttentionRule {
  bool is_causal;
  double scale;
  graph::Layout result;
  std::optional<graph::Layout> statistics = {};

  void operator()(record::Backward& pass) const {
    const AttentionOperands operands{pass.input(0),          pass.input(1), pass.input(2),
                                     pass.optional_input(3), is_causal,     scale};
    const Array gradient = record::view(pass.gradient(), result);
    WantedGradients wanted{pass.wants(0) || pass.wants(1) || pass.wants(2), pass.wants(3)};
    const auto give = [&](const AttentionGradients& of) {
      pass.give(0, of.q);
      pass.give(1, of.k);
      pass.give(2, of.v);
    };

    // Higher derivatives need a composition.
    const std::array<record::Input, 5> read{operands.q, operands.k, operands.v, operands.mask,
                                            gradient};
    if (statistics && wanted.operands && !record::is_any_differentiated(read)) {
      const FusedResult forward{record::view(pass.result(1), result),
                                record::reinterpret(pass.result(1), float32, *statistics)};
      const std::optional<AttentionGradients> fused =
          attention_gradients_by_cudnn(operands, forward, gradient, most_fused_scores(operands));
      if (fused) give(*fused);
      wanted.operands = !fused;
    }
    if (!wanted.operands && !wanted.mask) return;
    // Beside the scores and their weights, it holds the gradients of both.
    const AttentionGradients tiled = attention_gradients_by_tiles(
        operands, gradient, wanted, most_tile_scores(gradient.device()) / 2);
    if (wanted.operands) give(tiled);
    if (wanted.mask) pass.give(3, tiled.mask);
  }
};

}  // namespace

Array attend(const AttentionOperands& operands) {
  const std::array<record::Input, 4> inputs{operands.q, operands.k, operands.v, operands.mask};
  if (!record::is_taping() || !record::is_any_differentiated(inputs)) [[likely]] {
    return attend_in_best_form(operands, /*keeps_statistics=*/false).result;
  }
  record::CustomDerivative derivative("attention", inputs, record::Keeps::everything);
  const FusedResult forward = attend_in_best_form(operands, /*keeps_statistics=*/true);
  AttentionRule rule{operands.is_causal, operands.scale, record::layout(forward.result)};
  std::vector results{
      record::view(forward.result, graph::Layout::row_major({forward.result.size()}))};
  if (forward.statistics.size() > 0) {
    rule.statistics = record::layout(forward.statistics);
    results.push_back(forward.both);
  }
  return record::view(derivative.finish(std::move(results), rule).front(), rule.result);
}

}  // namespace ingot::nn
