#include "models.hpp"

#include <cmath>

#include "families.hpp"

namespace ingot::bench::models {
namespace {

std::uint32_t draws = 0;

Array bits(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  Array x = arange(count).astype(uint32) + ++draws * 0x9E3779B9u;
  x = (x ^ (x >> 16)) * 0x7FEB352Du;
  x = (x ^ (x >> 15)) * 0x846CA68Bu;
  return ((x ^ (x >> 16)) >> 8).reshape(shape);
}

}  // namespace

Array noise(const Shape& shape, double deviation, Dtype dtype, double mean) {
  const Array unit = bits(shape).astype(float32) / (1 << 23) - 1;
  return (unit * (deviation * std::sqrt(3.0)) + mean).astype(dtype).eval();
}

Array integers(const Shape& shape, int high) { return (bits(shape) % high).astype(int64).eval(); }

Call Model::make(bool small) const {
  draws = 0;
  return build(small);
}

std::vector<Model> all() {
  return {
      {"gpt2_prefill", gpt2_prefill},
      {"gpt2_decode", [](bool small) { return gpt2_decode(small, bfloat16); }},
      {"gpt2_decode_float32", [](bool small) { return gpt2_decode(small, float32); }},
      {"gpt2_train_step", gpt2_train_step},
      {"attention", attention},
      {"resnet18",
       [](bool small) {
         return resnet(small, {2, 2, 2, 2}, false);
       }},
      {"resnet50",
       [](bool small) {
         return resnet(small, {3, 4, 6, 3}, true);
       },
       false},
      {"mlp_train_step",
       [](bool small) {
         return small ? training({128, 128, 128, 128, 100}, 256, 1)
                      : training({1024, 1024, 1024, 1024, 1000}, 4096, 1);
       }},
      {"small_mlp_train_step",
       [](bool small) {
         return training({784, 128, 10}, 64, small ? 20 : 200);
       }},
  };
}

double check(const Array& result) {
  return mean(abs(ravel(result)(slice(-16, _)).astype(float32))).item<double>();
}

}  // namespace ingot::bench::models
