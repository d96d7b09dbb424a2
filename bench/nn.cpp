#include "nn.hpp"

#include <algorithm>
#include <ingot/nn.hpp>

#include "sampling.hpp"

namespace ingot::bench {
namespace {

std::vector<Layer> row_layers(double scale) {
  const Shape row{4096};
  const Shape rows{shrink(32768, scale), row[0]};
  const std::int64_t size = rows[0] * rows[1];
  return {
      {"softmax", [](const Arrays& in) { return Arrays{nn::softmax(in[0])}; }, {rows}, 2 * size},
  };
}

std::vector<Layer> all_layers(double scale) {
  std::vector<Layer> all;
  for (const auto& group : {row_layers(scale)}) all.insert(all.end(), group.begin(), group.end());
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
