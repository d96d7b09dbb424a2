#include "nn.hpp"

#include <algorithm>
#include <ingot/nn.hpp>

#include "convolutions.hpp"
#include "sampling.hpp"

namespace ingot::bench {
namespace {

std::vector<Layer> row_layers(double scale) {
  const Shape row{4096};
  const Shape rows{shrink(32768, scale), row[0]};
  const std::int64_t size = rows[0] * rows[1];
  const auto softmax = [](const Arrays& in) { return Arrays{nn::softmax(in[0])}; };
  const auto log_softmax = [](const Arrays& in) { return Arrays{nn::log_softmax(in[0])}; };
  return {
      {"softmax", softmax, {rows}, 2 * size},
      {"softmax_backward",
       [](const Arrays& in) { return Arrays{nn::softmax_backward(in[1], in[2])}; },
       {rows, rows},
       3 * size,
       softmax},
      {"log_softmax", log_softmax, {rows}, 2 * size},
      {"log_softmax_backward",
       [](const Arrays& in) { return Arrays{nn::log_softmax_backward(in[1], in[2])}; },
       {rows, rows},
       3 * size,
       log_softmax},
      {"layer_norm",
       [](const Arrays& in) { return Arrays{nn::layer_norm(in[0], in[1], in[2])}; },
       {rows, row, row},
       2 * size},
      {"layer_norm_backward",
       [](const Arrays& in) {
         const nn::NormGradients of = nn::layer_norm_backward(in[3], in[0], in[1]);
         return Arrays{of.input, of.weight, of.bias};
       },
       {rows, row, row, rows},
       3 * size},
      {"rms_norm",
       [](const Arrays& in) { return Arrays{nn::rms_norm(in[0], in[1])}; },
       {rows, row},
       2 * size},
      {"rms_norm_backward",
       [](const Arrays& in) {
         const nn::NormGradients of = nn::rms_norm_backward(in[2], in[0], in[1]);
         return Arrays{of.input, of.weight};
       },
       {rows, row, rows},
       3 * size},
  };
}

/// Those of ResNet-50 at batch 64, and its first normalisation.
std::vector<Layer> image_layers(double scale) {
  const std::int64_t batch = shrink(64, scale, 2);
  const std::int64_t channels = shrink(64, scale, 2);
  const Shape stem{batch, channels, 112, 112};
  const Shape pooled{batch, channels, 56, 56};
  const Shape features{batch, 32 * channels, 7, 7};
  const Shape means{batch, 32 * channels, 1, 1};
  const std::int64_t size = batch * channels * 112 * 112;
  const std::int64_t mean_count = means[0] * means[1];
  const nn::MaxPoolOptions halving{.stride = 2, .padding = 1};
  return {
      {"max_pool",
       [=](const Arrays& in) { return Arrays{nn::max_pool(in[0], 3, halving)}; },
       {stem},
       size + size / 4},
      {"max_pool_backward",
       [=](const Arrays& in) { return Arrays{nn::max_pool_backward(in[1], in[0], 3, halving)}; },
       {stem, pooled},
       2 * size + size / 4},
      {"avg_pool",
       [](const Arrays& in) { return Arrays{nn::avg_pool(in[0], 7)}; },
       {features},
       50 * mean_count},
      {"avg_pool_backward",
       [=](const Arrays& in) { return Arrays{nn::avg_pool_backward(in[0], features, 7)}; },
       {means},
       50 * mean_count},
      {"batch_norm",
       [](const Arrays& in) { return Arrays{nn::batch_norm(in[0], in[1], in[2])}; },
       {stem, channels, channels},
       3 * size},
      {"batch_norm_backward",
       [](const Arrays& in) {
         const nn::NormGradients of = nn::batch_norm_backward(
             in[3], in[0], in[1], {.batch = nn::BatchStatistics{in[4], in[5]}});
         return Arrays{of.input, of.weight, of.bias};
       },
       {stem, channels, channels, stem},
       5 * size,
       [](const Arrays& in) {
         const nn::BatchStatistics batch_statistics = nn::batch_statistics(in[0]);
         return Arrays{batch_statistics.mean, batch_statistics.deviation};
       }},
  };
}

std::vector<Layer> all_layers(double scale) {
  std::vector<Layer> all;
  for (const auto& group : {row_layers(scale), image_layers(scale), convolution_layers(scale)})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

void check_against_float64(const Layer& layer, const Arrays& inputs, const Arrays& results) {
  Arrays wide_inputs;
  for (const Array& input : inputs) wide_inputs.push_back(input.astype(float64));
  const Arrays expected = layer.run(wide_inputs);
  eval(expected);
  for (std::size_t which = 0; which < results.size(); ++which) {
    const Array& wanted = expected[which];
    const Tolerance tolerance{inputs[0].dtype() == float16 ? 4e-3 : 1e-4,
                              rms(wanted).item<double>()};
    const Reader reader(wanted);
    expect_samples(results[which], wanted.shape(), results[which].dtype(), tolerance,
                   [&](std::int64_t position) { return reader[position]; });
  }
}

Workload as_workload(const Layer& layer, Dtype dtype) {
  Workload workload{
      .name = layer.name + "/" + to_string(dtype),
      .run = [layer](const Arrays& inputs,
                     const Finish& finish) { return finish(layer.run(inputs)); },
      .check = [layer](const Arrays& inputs,
                       const Arrays& results) { check_against_float64(layer, inputs, results); },
      .inputs = {},
      .floor_bytes = layer.floor_elements * itemsize(dtype),
      .saved = layer.saved};
  for (const Shape& shape : layer.shapes) workload.inputs.push_back(normal(shape, dtype));
  return workload;
}

}  // namespace

std::vector<Workload> nn_workloads(double scale, const std::vector<std::string>& parts) {
  std::vector<Workload> chosen;
  for (const Layer& layer : all_layers(scale)) {
    for (const Dtype dtype : {float16, float32}) {
      Workload workload = as_workload(layer, dtype);
      const auto is_in_name = [&](const std::string& part) {
        return workload.name.find(part) != std::string::npos;
      };
      if (parts.empty() || std::any_of(parts.begin(), parts.end(), is_in_name)) {
        chosen.push_back(std::move(workload));
      }
    }
  }
  if (chosen.empty()) throw ValueError("no layer matches; names look like softmax/float16");
  return chosen;
}

}  // namespace ingot::bench
