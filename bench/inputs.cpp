#include "inputs.hpp"

#include <numbers>

namespace ingot::bench {
namespace {

/// Independent streams of random numbers: MurmurHash3's finaliser over a counter.
class Streams {
 public:
  Streams(const Shape& shape, std::uint32_t seed) : next_(seed * streams_per_seed) {
    for (const std::int64_t extent : shape) count_ *= extent;
  }

  Array bits() {
    Array hash = arange(count_, uint32) + ++next_ * 0x9e3779b9U;
    hash = (hash ^ (hash >> 16)) * 0x85ebca6bU;
    hash = (hash ^ (hash >> 13)) * 0xc2b2ae35U;
    return hash ^ (hash >> 16);
  }

  /// Strictly between 0 and 1.
  Array uniform() { return ((bits() >> 9).astype(float32) + 0.5) * 0x1p-23; }

  /// By the Box-Muller transform.
  Array normal() {
    const Array radius = sqrt(-2.0 * log(uniform()));
    return radius * cos(2 * std::numbers::pi * uniform());
  }

 private:
  static constexpr std::uint32_t streams_per_seed = 4;

  std::int64_t count_ = 1;
  std::uint32_t next_;
};

Array draw(const Input& input, Streams streams) {
  if (input.distribution == Input::Distribution::below) return streams.bits() % input.limit;
  if (input.distribution == Input::Distribution::positive) return streams.uniform() + 0.5;
  const Array values = streams.normal();
  return input.dtype == complex64 ? make_complex(values, streams.normal()) : values;
}

}  // namespace

Array generate(const Input& input, std::uint32_t seed) {
  const Array values = draw(input, Streams(input.shape, seed)).reshape(input.shape);
  return values.astype(input.dtype).eval();
}

Arrays generate(const std::vector<Input>& inputs) {
  Arrays arrays;
  for (std::uint32_t seed = 0; seed < inputs.size(); ++seed) {
    arrays.push_back(generate(inputs[seed], seed));
  }
  return arrays;
}

Arrays placeholders(const std::vector<Input>& inputs) {
  Arrays arrays;
  for (const Input& input : inputs) arrays.push_back(empty(input.shape, input.dtype));
  eval(arrays);
  return arrays;
}

}  // namespace ingot::bench
