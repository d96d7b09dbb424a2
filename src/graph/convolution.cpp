#include "graph/convolution.hpp"

namespace ingot::graph {
namespace {

/// One list of the fields, so that packing and unpacking cannot disagree.
void for_each_shape(auto& convolution, auto visit) {
  for (auto* shape : {&convolution.input, &convolution.weight, &convolution.output,
                      &convolution.stride, &convolution.padding, &convolution.dilation}) {
    visit(*shape);
  }
}

}  // namespace

void pack(const Convolution& convolution, Parameters& parameters) {
  parameters.push_back(static_cast<int64_t>(convolution.pass));
  parameters.push_back(static_cast<int64_t>(convolution.is_channels_last));
  parameters.push_back(static_cast<int64_t>(convolution.is_fast_math));
  for_each_shape(convolution, [&](const Shape& shape) {
    parameters.push_back(rank(shape));
    for (const int64_t extent : shape) parameters.push_back(extent);
  });
}

Convolution unpack_convolution(Words words) {
  Convolution convolution;
  auto word = words.begin();
  convolution.pass = static_cast<Convolution::Pass>(*word++);
  convolution.is_channels_last = *word++ != 0;
  convolution.is_fast_math = *word++ != 0;
  for_each_shape(convolution, [&](Shape& shape) {
    for (int64_t count = *word++; count > 0; --count) shape.push_back(*word++);
  });
  return convolution;
}

}  // namespace ingot::graph
