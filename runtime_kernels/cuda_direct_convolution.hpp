// A convolution by its definition, for one that cuDNN has accepted and then cannot run, or has
// left NaNs in. A thread adds up one element of the result at a time.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/fallback_arguments.hpp"

namespace ingot::kernel {

enum class ConvolutionPass { forward, input_gradient, weight_gradient };

/// The offsets of three elements that a convolution relates: output += input * weight.
struct ConvolutionTerm {
  i64 input;
  i64 weight;
  i64 output;
  /// False in the padding, and between or beyond the windows.
  bool exists;
};

/// Term `step` of the result's element `at`. The steps are an image or a channel, and then a window
/// or a tap along each spatial axis: whichever the result lacks.
template <ConvolutionPass pass>
INGOT_INLINE ConvolutionTerm convolution_term(const DirectConvolution& c,
                                              const i64 (&at)[Volumes::axes], const i64 (&step)[4],
                                              i64 rows_in_group) {
  constexpr bool to_input = pass == ConvolutionPass::input_gradient;
  constexpr bool to_weight = pass == ConvolutionPass::weight_gradient;
  const i64 channels = c.weight.extents[1];
  const i64 image = to_weight ? step[0] : at[0];
  const i64 row = to_input ? at[1] / channels * rows_in_group + step[0] : at[to_weight ? 0 : 1];
  const i64 channel = to_input ? at[1] % channels : to_weight ? at[1] : step[0];
  const i64 input_channel = row / rows_in_group * channels + channel;
  ConvolutionTerm term{image * c.input.strides[0] + input_channel * c.input.strides[1],
                       row * c.weight.strides[0] + channel * c.weight.strides[1],
                       image * c.output.strides[0] + row * c.output.strides[1], true};
  INGOT_UNROLL for (int spatial = 0; spatial < 3; ++spatial) {
    const int axis = 2 + spatial;
    const i64 tap = to_weight ? at[axis] : step[1 + spatial];
    const i64 shift = tap * c.dilation[spatial] - c.padding[spatial];
    const i64 window = to_input    ? (at[axis] - shift) / c.stride[spatial]
                       : to_weight ? step[1 + spatial]
                                   : at[axis];
    const i64 place = window * c.stride[spatial] + shift;
    term.exists &= to_input ? place == at[axis] && 0 <= window && window < c.output.extents[axis]
                            : 0 <= place && place < c.input.extents[axis];
    term.input += place * c.input.strides[axis];
    term.weight += tap * c.weight.strides[axis];
    term.output += window * c.output.strides[axis];
  }
  return term;
}

template <ConvolutionPass pass>
INGOT_INLINE const Volumes& result_of(const DirectConvolution& c) {
  if (pass == ConvolutionPass::forward) return c.output;
  return pass == ConvolutionPass::input_gradient ? c.input : c.weight;
}

template <ConvolutionPass pass>
INGOT_INLINE i64 result_size(const DirectConvolution& c) {
  return result_of<pass>(c).extents[0] * result_of<pass>(c).strides[0];
}

template <class T, ConvolutionPass pass>
INGOT_INLINE void convolve_element(const DirectConvolution& c, i64 index) {
  constexpr bool to_input = pass == ConvolutionPass::input_gradient;
  constexpr bool to_weight = pass == ConvolutionPass::weight_gradient;
  const Volumes& result = result_of<pass>(c);
  i64 at[Volumes::axes];
  INGOT_UNROLL for (int axis = 0; axis < Volumes::axes; ++axis) {
    at[axis] = index / result.strides[axis] % result.extents[axis];
  }

  const i64 rows_in_group = c.weight.extents[0] / (c.input.extents[1] / c.weight.extents[1]);
  const i64 count = to_input ? rows_in_group : to_weight ? c.input.extents[0] : c.weight.extents[1];
  const Volumes& walked = to_weight ? c.output : c.weight;
  f64 sum = 0;
  for (i64 outer = 0; outer < count; ++outer) {
    for (i64 z = 0; z < walked.extents[2]; ++z) {
      for (i64 y = 0; y < walked.extents[3]; ++y) {
        for (i64 x = 0; x < walked.extents[4]; ++x) {
          const i64 step[4] = {outer, z, y, x};
          const ConvolutionTerm term = convolution_term<pass>(c, at, step, rows_in_group);
          if (!term.exists) continue;
          const T first = static_cast<const T*>(c.first)[to_input ? term.weight : term.input];
          const T second =
              static_cast<const T*>(c.second)[to_input || to_weight ? term.output : term.weight];
          sum = op::fma(op::cast<f64>(first), op::cast<f64>(second), sum);
        }
      }
    }
  }
  static_cast<T*>(c.result)[index] = op::cast<T>(sum);
}

template <class T, ConvolutionPass pass>
INGOT_INLINE void convolve_directly(const DirectConvolution& c) {
  if (number_of_thread() < result_size<pass>(c)) convolve_element<T, pass>(c, number_of_thread());
}

template <class T, ConvolutionPass pass>
INGOT_INLINE void recompute_non_finite(const DirectConvolution& c) {
  constexpr int count = DirectConvolution::checked_together;
  const i64 first = i64{blockIdx.x} * fallback_threads * count + threadIdx.x;
  u32 doubted = 0;
  INGOT_UNROLL for (int i = 0; i < count; ++i) {
    const i64 index = first + i64{i} * fallback_threads;
    const T value = index < result_size<pass>(c) ? static_cast<const T*>(c.result)[index] : T{};
    doubted |= u32{!op::isfinite(value)} << i;
  }
  for (i64 index = first; doubted != 0; doubted /= 2, index += fallback_threads) {
    if (doubted % 2 == 1) convolve_element<T, pass>(c, index);
  }
}

}  // namespace ingot::kernel
