// Attention and its gradients by their definitions, in float64, for operands with four axes.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/shape.hpp"
#include "ingot/attention.hpp"
#include "support/layers.hpp"

namespace ingot::test {

class PlainAttention {
 public:
  /// `gradient` is that of the result.
  PlainAttention(const Array& q, const Array& k, const Array& v,
                 const nn::AttentionOptions& options, const std::optional<Array>& gradient = {})
      : q_(values_of(q)),
        k_(values_of(k)),
        v_(values_of(v)),
        width_(q.shape(3)),
        value_width_(v.shape(3)),
        keys_(k.shape(2)),
        scale_(options.scale.value_or(1 / std::sqrt(static_cast<double>(width_)))) {
    const Shape scores{q.shape(0), q.shape(1), q.shape(2), keys_};
    const int64_t queries = scores[2];
    const int64_t rows = scores[0] * scores[1] * queries;
    const Array mask = options.mask.value_or(array({true}));
    const std::vector<double> masks = values_of(mask);
    result.resize(rows * value_width_);
    incoming_ = gradient ? values_of(*gradient) : result;
    dq.resize(q_.size());
    dk.resize(k_.size());
    dv.resize(v_.size());
    dmask.resize(mask.size());
    for (int64_t row = 0; row < rows; ++row) {
      std::vector<int64_t> places(keys_);
      std::vector<double> biases(keys_);
      for (int64_t key = 0; key < keys_; ++key) {
        places[key] = place_in(mask.shape(), scores, row * keys_ + key);
        biases[key] = masks[places[key]];
        if (mask.dtype() == bool_) biases[key] = std::log(biases[key]);
        if (options.causal && key > row % queries + keys_ - queries) biases[key] = -INFINITY;
      }
      const int64_t first_key = row / queries / (q.shape(1) / k.shape(1)) * keys_;
      add_row(row, first_key, shares_of(row, first_key, biases), places);
    }
  }

  std::vector<double> result;
  std::vector<double> dq;
  std::vector<double> dk;
  std::vector<double> dv;
  std::vector<double> dmask;

 private:
  static std::vector<double> values_of(const Array& a) { return a.to_vector<double>(); }

  /// Of the element that broadcasts to the `index`-th score.
  static int64_t place_in(const Shape& mask, const Shape& scores, int64_t index) {
    int64_t place = 0;
    int64_t stride = 1;
    for (int axis = -1; axis >= -rank(mask); --axis) {
      place += index % scores[axis] % mask[axis] * stride;
      index /= scores[axis];
      stride *= mask[axis];
    }
    return place;
  }

  std::vector<double> shares_of(int64_t row, int64_t first_key, std::vector<double> scores) const {
    for (int64_t key = 0; key < keys_; ++key) {
      for (int64_t i = 0; i < width_; ++i) {
        scores[key] += scale_ * q_[row * width_ + i] * k_[(first_key + key) * width_ + i];
      }
    }
    const double top = std::ranges::max(scores);
    if (top == -INFINITY) return std::vector<double>(keys_);
    double total = 0;
    for (double& score : scores) total += score = std::exp(score - top);
    for (double& score : scores) score /= total;
    return scores;
  }

  void add_row(int64_t row, int64_t first_key, const std::vector<double>& shares,
               const std::vector<int64_t>& places_in_mask) {
    std::vector<double> dshares(keys_);
    double mean = 0;
    for (int64_t key = 0; key < keys_; ++key) {
      for (int64_t i = 0; i < value_width_; ++i) {
        const int64_t out = row * value_width_ + i;
        const int64_t in = (first_key + key) * value_width_ + i;
        result[out] += shares[key] * v_[in];
        dv[in] += shares[key] * incoming_[out];
        dshares[key] += incoming_[out] * v_[in];
      }
      mean += shares[key] * dshares[key];
    }
    for (int64_t key = 0; key < keys_; ++key) {
      const double dscore = shares[key] * (dshares[key] - mean);
      dmask[places_in_mask[key]] += dscore;
      for (int64_t i = 0; i < width_; ++i) {
        dq[row * width_ + i] += scale_ * dscore * k_[(first_key + key) * width_ + i];
        dk[(first_key + key) * width_ + i] += scale_ * dscore * q_[row * width_ + i];
      }
    }
  }

  std::vector<double> q_;
  std::vector<double> k_;
  std::vector<double> v_;
  std::vector<double> incoming_;
  int64_t width_;
  int64_t value_width_;
  int64_t keys_;
  double scale_;
};

/// For operands from coarse_noise(). Libraries round the weights to 16 bits too.
inline double attention_tolerance(Dtype dtype) { return 8 * layer_tolerance(dtype); }

/// Within that tolerance of the largest element, since a gradient's terms cancel.
inline void expect_gradient_of_attention(const Array& actual, const std::vector<double>& expected,
                                         Dtype dtype, Caller caller = Caller()) {
  double largest = 1;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  const std::vector<double> values = actual.to_vector<double>();
  const testing::ScopedTrace trace(caller.file, caller.line, "a gradient");
  ASSERT_EQ(values.size(), expected.size());
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_NEAR(values[i], expected[i], attention_tolerance(dtype) * largest) << "element " << i;
  }
}

inline void expect_attention(const Array& q, const Array& k, const Array& v,
                             const nn::AttentionOptions& options = {}, Caller caller = Caller()) {
  const Array result = nn::attention(q, k, v, options);
  const testing::ScopedTrace trace(caller.file, caller.line, "attention");
  EXPECT_EQ(result.dtype(), q.dtype());
  EXPECT_EQ(result.shape(), (Shape{q.shape(0), q.shape(1), q.shape(2), v.shape(3)}));
  expect_near(result, PlainAttention(q, k, v, options).result, attention_tolerance(q.dtype()),
              caller);
}

/// Stored, of bools or floats. It hides a third of its elements, and all of its second row.
inline Array attention_mask(const Shape& shape, Dtype dtype) {
  std::vector<double> values = coarse_noise(shape, 9).to_vector<double>();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const bool is_hidden = values[i] < -4.0 / 3 || i / shape[-1] == 1;
    if (dtype == bool_) {
      values[i] = is_hidden ? 0 : 1;
    } else if (is_hidden) {
      values[i] = -infinity;
    }
  }
  return array(values, dtype).reshape(shape);
}

}  // namespace ingot::test
