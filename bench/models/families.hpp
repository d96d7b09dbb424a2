// What the files of models share.
#pragma once

#include <cstdint>

#include "models.hpp"

namespace ingot::bench::models {

using std::int64_t;

// Data are a hash of the position and of the count of draws, as in data.py. So order matters.
Array noise(const Shape& shape, double deviation, Dtype dtype, double mean = 0);
Array integers(const Shape& shape, int high);

struct Linear {
  Array weight, bias;
  Linear(int64_t in, int64_t out, double deviation, Dtype dtype)
      : weight(noise({in, out}, deviation, dtype)), bias(noise({out}, 0.02, dtype)) {}
  Array operator()(const Array& x) const { return matmul(x, weight) + bias; }
};

Call gpt2_prefill(bool small);
Call gpt2_decode(bool small, Dtype dtype);
Call gpt2_train_step(bool small);
Call attention(bool small);
Call resnet(bool small, const std::vector<int>& depths, bool bottleneck);
Call training(const std::vector<int64_t>& widths, int64_t batch, int64_t steps);

}  // namespace ingot::bench::models
