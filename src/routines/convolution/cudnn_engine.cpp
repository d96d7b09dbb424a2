#include "routines/convolution/cudnn_engine.hpp"

#include <algorithm>
#include <limits>

#include "core/dtype.hpp"

namespace ingot::routines {
namespace {

/// Each pass is an operation with its own names for the same attributes.
struct PassOperation {
  Cudnn::Kind kind;
  Cudnn::Attribute alpha;
  Cudnn::Attribute beta;
  Cudnn::Attribute convolution;
  /// The input, the weight and the output.
  std::array<Cudnn::Attribute, 3> arrays;
};

PassOperation operation_of(Convolution::Pass pass) {
  using enum Cudnn::Attribute;
  switch (pass) {
    case Convolution::Pass::forward:
      return {Cudnn::Kind::forward, forward_alpha, forward_beta, forward_convolution,
              std::array{forward_x, forward_w, forward_y}};
    case Convolution::Pass::input_gradient:
      return {Cudnn::Kind::backward_data, backward_data_alpha, backward_data_beta,
              backward_data_convolution,
              std::array{backward_data_dx, backward_data_w, backward_data_dy}};
    case Convolution::Pass::weight_gradient: break;
  }
  return {Cudnn::Kind::backward_filter, backward_filter_alpha, backward_filter_beta,
          backward_filter_convolution,
          std::array{backward_filter_x, backward_filter_dw, backward_filter_dy}};
}

/// What a plan knows the input, the weight and the output by: their places in that order, from 1.
constexpr std::array<int64_t, 3> convolved_ids{1, 2, 3};

/// Of the input, the weight and the output.
std::array<const void*, 3> addresses_of(const ConvolutionArguments& given) {
  switch (given.convolution.pass) {
    case Convolution::Pass::forward: return {given.first, given.second, given.result};
    case Convolution::Pass::input_gradient: return {given.result, given.first, given.second};
    case Convolution::Pass::weight_gradient: break;
  }
  return {given.first, given.result, given.second};
}

/// On Hopper, an engine for this pass reads back a part of its workspace that initcheck never sees
/// it write. Zeros are right whether that engine stores there or adds.
bool needs_clear_workspace(const Convolution& convolution) {
  return convolution.pass == Convolution::Pass::weight_gradient && convolution.dimensions() == 3;
}

/// cuDNN takes two or three spatial axes, so a line is an image of one row.
Convolution as_image(Convolution line) {
  for (Shape* shape : {&line.input, &line.weight, &line.output}) {
    *shape = {(*shape)[0], (*shape)[1], 1, (*shape)[2]};
  }
  line.stride = {1, line.stride[0]};
  line.padding = {0, line.padding[0]};
  line.dilation = {1, line.dilation[0]};
  return line;
}

class EngineChooser {
 public:
  EngineChooser(const Cudnn& cudnn, Cudnn::Handle handle, const Convolution& convolution,
                Dtype dtype)
      : cudnn_(cudnn),
        handle_(handle),
        convolution_(convolution.dimensions() == 1 ? as_image(convolution) : convolution),
        dtype_(dtype) {}

  std::optional<Engine> run() const {
    if (!is_in_range()) return {};
    const std::array arrays{tensor(convolution_.input, convolved_ids[0]),
                            tensor(convolution_.weight, convolved_ids[1]),
                            tensor(convolution_.output, convolved_ids[2])};
    const Descriptor steps = geometry();
    if (!std::ranges::all_of(arrays, &Descriptor::try_to_finalize) || !steps.try_to_finalize()) {
      return {};
    }
    const Descriptor pass = operation(arrays, steps);
    if (!pass.try_to_finalize()) return {};
    return first_suitable(EngineRanking(cudnn_, handle_, std::span(&pass, 1)));
  }

 private:
  using enum Cudnn::Attribute;

  /// Many engines count in `int`, and all take the output to hold every window that fits.
  bool is_in_range() const {
    const Convolution& c = convolution_;
    int64_t largest =
        std::max({element_count(c.input), element_count(c.weight), element_count(c.output)});
    for (int axis = 0; axis < c.dimensions(); ++axis) {
      const int place = Convolution::leading_axes + axis;
      if (c.output[place] != c.windows(axis)) return false;
      largest = std::max(
          {largest, c.input[place] + 2 * c.padding[axis], c.stride[axis], c.dilation[axis]});
    }
    return largest <= std::numeric_limits<int32_t>::max();
  }

  /// Fast engines make padded, rearranged copies of the arrays.
  int64_t most_workspace_bytes() const {
    constexpr int64_t always_allowed = int64_t{512} << 20;
    const int64_t elements = element_count(convolution_.input) +
                             element_count(convolution_.weight) +
                             element_count(convolution_.output);
    return std::max(always_allowed, 4 * elements * info(dtype_).bytes);
  }

  Descriptor tensor(const Shape& shape, int64_t id) const {
    Shape strides = graph::Layout::row_major(shape).strides;
    if (convolution_.is_channels_last) {
      strides[1] = 1;
      for (int axis = Convolution::leading_axes; axis < rank(shape); ++axis) {
        strides[axis] *= shape[1];
      }
    }
    Descriptor made(cudnn_, Cudnn::Kind::tensor);
    made.set(tensor_id, id)
        .set(tensor_data_type, cudnn_type(dtype_))
        .set(tensor_extents, shape)
        .set(tensor_strides, strides)
        .set(tensor_alignment, ConvolutionArguments::alignment);
    return made;
  }

  /// cuDNN tells the groups from the channels of the input and the weight.
  Descriptor geometry() const {
    Descriptor made(cudnn_, Cudnn::Kind::convolution);
    made.set(convolution_compute_type, cudnn_type(is_half(dtype_) ? float32 : dtype_))
        .set(convolution_mode, Cudnn::ConvolutionMode::cross_correlation)
        .set(convolution_dimensions, int64_t{convolution_.dimensions()})
        .set(convolution_strides, convolution_.stride)
        .set(convolution_pre_paddings, convolution_.padding)
        .set(convolution_post_paddings, convolution_.padding)
        .set(convolution_dilations, convolution_.dilation);
    return made;
  }

  Descriptor operation(const std::array<Descriptor, 3>& arrays, const Descriptor& steps) const {
    const PassOperation names = operation_of(convolution_.pass);
    Descriptor made(cudnn_, names.kind);
    made.set(names.convolution, steps);
    for (size_t index = 0; index < arrays.size(); ++index) {
      made.set(names.arrays[index], arrays[index]);
    }
    if (dtype_ == float64) {
      made.set(names.alpha, 1.0).set(names.beta, 0.0);
    } else {
      made.set(names.alpha, 1.0F).set(names.beta, 0.0F);
    }
    return made;
  }

  std::optional<Engine> first_suitable(EngineRanking ranking) const {
    while (ranking.next()) {
      const auto has = [&](Cudnn::Note note) { return ranking.has(note); };
      const bool uses_tf32 = has(Cudnn::Note::tensor_core) && dtype_ == float32;
      if (has(Cudnn::Note::down_converts_inputs) || (uses_tf32 && !convolution_.is_fast_math)) {
        continue;
      }
      if (has(Cudnn::Note::nondeterministic)) {
        if (has(Cudnn::Note::tensor_core)) continue;
        // With no tensor cores, the runners-up take up to ten times as long, and gemm does not.
        return {};
      }
      std::optional<Engine> engine = ranking.build({convolved_ids.begin(), convolved_ids.end()});
      if (!engine || engine->workspace_bytes > most_workspace_bytes()) continue;
      engine->uses_transform = has(Cudnn::Note::winograd) || has(Cudnn::Note::fft);
      engine->needs_clear_workspace = needs_clear_workspace(convolution_);
      return engine;
    }
    return {};
  }

  const Cudnn& cudnn_;
  Cudnn::Handle handle_;
  Convolution convolution_;
  Dtype dtype_;
};

}  // namespace

CudnnWork cudnn_work(const ConvolutionArguments& arguments) {
  std::vector<int64_t> key{convolution_routine.code(), static_cast<int64_t>(arguments.dtype)};
  std::ranges::copy(packed(arguments.convolution).words(), std::back_inserter(key));
  return {std::move(key),
          [&](const Cudnn& cudnn, Cudnn::Handle handle) {
            return EngineChooser(cudnn, handle, arguments.convolution, arguments.dtype).run();
          },
          [&](int64_t id) { return addresses_of(arguments)[id - 1]; }};
}

}  // namespace ingot::routines
