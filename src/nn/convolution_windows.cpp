#include "nn/convolution_windows.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "host/assignment.hpp"
#include "ingot/copies.hpp"
#include "ingot/views.hpp"
#include "nn/strided_view.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

using ops::Factor;
using ops::Labels;
using routines::Convolution;

/// Some of the windows: along the batch and then each spatial axis, `counts` from `firsts` on.
struct WindowBlock {
  Shape firsts;
  Shape counts;
};

/// Calls `visit` for blocks of at most `most` windows, or else of one, that cover `extents`.
void for_each_block(const Shape& extents, int64_t most, const auto& visit) {
  WindowBlock block;
  int64_t inner = element_count(extents);
  for (const int64_t extent : extents) {
    inner /= extent;
    block.firsts.push_back(0);
    block.counts.push_back(ceil_div(extent, ceil_div(extent, std::max<int64_t>(most / inner, 1))));
  }
  const Shape full = block.counts;
  for (int axis = 0; axis >= 0;) {
    visit(block);
    for (axis = rank(extents) - 1; axis >= 0; --axis) {
      block.firsts[axis] += full[axis];
      if (block.firsts[axis] >= extents[axis]) block.firsts[axis] = 0;
      block.counts[axis] = std::min(full[axis], extents[axis] - block.firsts[axis]);
      if (block.firsts[axis] > 0) break;
    }
  }
}

class WindowProducts {
 public:
  WindowProducts(std::string_view operation, const Convolution& convolution, Dtype dtype,
                 int64_t most_elements)
      : operation_(operation),
        convolution_(convolution),
        dtype_(dtype),
        dimensions_(convolution.dimensions()),
        rows_(convolution.weight[0] / convolution.groups()),
        depth_(element_count(convolution.weight) / convolution.weight[0]),
        taps_(ops::consecutive_labels(tap, dimensions_)),
        places_(ops::consecutive_labels(place, dimensions_)),
        extents_{convolution.output[0]} {
    for (int axis = 0; axis < dimensions_; ++axis) {
      extents_.push_back(convolution.output[Convolution::leading_axes + axis]);
    }
    // The windows of a single row are never stored.
    const int64_t allowed = std::max(most_elements, element_count(convolution.input));
    most_windows_ = rows_ == 1 ? element_count(extents_) : allowed / convolution.groups() / depth_;
  }

  Array forward(const Array& input, const Array& weight) const {
    const Labels kept = stored_order({row}, places_);
    const auto sums = [&](const WindowBlock& block) {
      return Factor{
          ops::contract({operation_, dtype_}, as_weight(weight), windows(input, block), kept),
          kept};
    };
    if (!is_split()) return merged(sums(whole()), row, places_, convolution_.output);

    Array result = record::uninitialized(convolution_.output, dtype_, input.device());
    for_each_block(extents_, most_windows_, [&](const WindowBlock& block) {
      const Factor part = outputs(result, block);
      host::assign(operation_, part.array, ops::arranged(sums(block), part.labels));
      result.eval();
    });
    return result;
  }

  /// Each element of the output gives a window of terms, which are then added where they overlap.
  Array input_gradient(const Array& weight, const Array& output) const {
    const ops::Contraction how{operation_, dtype_, /*is_wide=*/depth_ > convolution_.weight[1]};
    const Labels kept = stored_order(window_labels(), places_);
    const auto terms = [&](const WindowBlock& block) {
      return Factor{ops::contract(how, as_weight(weight), outputs(output, block), kept), kept};
    };
    if (!is_split()) {
      const Array sums = fold(terms(whole()), extents_, convolution_.padding, convolution_.input);
      return ops::as_dtype(operation_, sums, dtype_);
    }

    const Array sums = record::filled(
        convolution_.input, Constant().cast(result_type(dtype_, float32)), output.device());
    for_each_block(extents_, most_windows_, [&](const WindowBlock& block) {
      Array part = sums(slice(block.firsts[0], block.firsts[0] + block.counts[0]));
      Shape margins;
      for (int axis = 0; axis < dimensions_; ++axis) {
        const int64_t start = start_of(block, axis);
        const int64_t last = start + (block.counts[1 + axis] - 1) * convolution_.stride[axis];
        part = cut(part, axis, start, last + convolution_.reach(axis) + 1);
        margins.push_back(std::max<int64_t>(-start, 0));
      }
      if (part.size() == 0) return;
      part += fold(terms(block), block.counts, margins, part.shape());
      sums.eval();
    });
    return ops::as_dtype(operation_, sums, dtype_);
  }

  Array weight_gradient(const Array& input, const Array& output) const {
    const Labels kept = joined({{group, row}, window_labels()});
    // With the batch outermost, one product needs its operands rearranged. One for each image does
    // not, and their results are small if the images are large.
    const bool sums_images_apart =
        !convolution_.is_channels_last &&
        element_count(extents_) / extents_[0] >= 2 * std::min(rows_, depth_) && rows_ > 1;
    const Labels partial = sums_images_apart ? joined({{image}, kept}) : kept;
    const ops::Contraction how{operation_, dtype_, /*is_wide=*/sums_images_apart || is_split()};
    std::optional<Array> total;
    for_each_block(extents_, most_windows_, [&](const WindowBlock& block) {
      const Array products =
          ops::contract(how, outputs(output, block), windows(input, block), partial);
      const Array sums = ops::summed(operation_, {products, partial}, kept).array;
      total = total ? *total + sums : sums;
      if (is_split()) total->eval();
    });
    return ops::arranged({ops::as_dtype(operation_, total.value(), dtype_), kept},
                         joined({{group, row, channel}, taps_}))
        .reshape(convolution_.weight);
  }

 private:
  /// `channel` and `row` are the input's and the output's channel within a group. The last three
  /// each start a run of labels, one for each spatial axis.
  enum Label : char8_t { image, group, channel, row, tap, place = tap + 3, phase = place + 3 };

  static Labels joined(std::initializer_list<Labels> parts) {
    Labels all;
    for (const Labels& part : parts) all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  /// The elements from `begin` to `end` along a spatial axis, as far as there are any.
  static Array cut(const Array& a, int axis, int64_t begin, int64_t end) {
    const int along = Convolution::leading_axes + axis;
    const Slice range = slice(std::max<int64_t>(begin, 0), std::max<int64_t>(end, 0));
    return swapaxes(swapaxes(a, 0, along)(range), 0, along);
  }

  bool is_split() const { return element_count(extents_) > most_windows_; }
  WindowBlock whole() const { return {std::vector<int64_t>(extents_.size()), extents_}; }

  /// Of the block's first window along a spatial axis of the input.
  int64_t start_of(const WindowBlock& block, int axis) const {
    return block.firsts[1 + axis] * convolution_.stride[axis] - convolution_.padding[axis];
  }

  // ---- Orders in memory. They follow the images', so that a window of one element needs no copy.

  Labels window_labels() const {
    return convolution_.is_channels_last ? joined({taps_, {channel}}) : joined({{channel}, taps_});
  }

  /// Of an array that has the labels `own` for each image, group and place.
  Labels stored_order(const Labels& own, const Labels& places) const {
    if (convolution_.is_channels_last) return joined({{image}, places, {group}, own});
    // A library takes a batch of groups or of images, but not of both.
    if (convolution_.groups() > 1) return joined({{group}, own, {image}, places});
    return joined({{image, group}, own, places});
  }

  // ---- Between arrays and factors

  Factor in_groups(const Array& a, int split_axis, const Labels& labels) const {
    Shape shape;
    for (int axis = 0; axis < a.ndim(); ++axis) {
      if (axis == split_axis) shape.push_back(convolution_.groups());
      shape.push_back(a.shape(axis) / (axis == split_axis ? convolution_.groups() : 1));
    }
    return {a.reshape(shape), labels};
  }

  Factor as_weight(const Array& weight) const {
    return in_groups(weight, 0, joined({{group, row, channel}, taps_}));
  }

  static Array merged(const Factor& images, Label own, const Labels& places, const Shape& shape) {
    return ops::arranged(images, joined({{image, group, own}, places})).reshape(shape);
  }

  static AxisSplit images_of(const WindowBlock& block) {
    return {image, block.firsts[0], {{image, block.counts[0]}}};
  }

  /// A view of the block's part of the output.
  Factor outputs(const Array& output, const WindowBlock& block) const {
    std::vector<AxisSplit> splits{images_of(block)};
    for (int axis = 0; axis < dimensions_; ++axis) {
      splits.push_back(
          {place + axis, block.firsts[1 + axis], {{place + axis, block.counts[1 + axis]}}});
    }
    return strided_view(in_groups(output, 1, joined({{image, group, row}, places_})), splits);
  }

  // ---- Windows, and their transpose

  /// A dense copy, which a library reads as matrices. It is not stored until one does.
  Factor windows(const Array& input, const WindowBlock& block) const {
    std::vector<AxisSplit> splits{images_of(block)};
    for (int axis = 0; axis < dimensions_; ++axis) {
      const int64_t taps = convolution_.weight[Convolution::leading_axes + axis];
      splits.push_back({place + axis,
                        start_of(block, axis),
                        {{tap + axis, taps, convolution_.dilation[axis]},
                         {place + axis, block.counts[1 + axis], convolution_.stride[axis]}}});
    }
    const Factor view =
        strided_view(in_groups(input, 1, joined({{image, group, channel}, places_})), splits);
    const Labels order = stored_order(window_labels(), places_);
    return {ops::arranged(view, order).copy(), order};
  }

  /// Puts zeros between the taps along a spatial axis, so that a window has no gaps.
  void undilate(Factor& terms, int axis) const {
    const int64_t dilation = convolution_.dilation[axis];
    if (convolution_.reach(axis) == 0 || dilation == 1) return;
    const auto along =
        static_cast<int>(std::ranges::find(terms.labels, tap + axis) - terms.labels.begin());
    Shape shape = terms.array.shape();
    shape[along] = ops::multiply_extents(operation_, shape[along], dilation);
    std::vector<std::pair<int64_t, int64_t>> widths(terms.labels.size() + 1);
    widths[along + 1].second = dilation - 1;
    terms.array = pad(expand_dims(terms.array, along + 1), widths).reshape(shape);
  }

  /// Adds windows of `terms` into images of `shape`, of which each element gathers its own. There
  /// are `counts` of them, and the first starts `margins` before its image.
  Array fold(Factor terms, const Shape& counts, const Shape& margins, const Shape& shape) const {
    std::vector<AxisSplit> splits;
    Labels places;
    Shape covered{shape[0], shape[1]};
    for (int axis = 0; axis < dimensions_; ++axis) {
      const int64_t extent = shape[Convolution::leading_axes + axis];
      const int64_t margin = margins[axis];
      const int64_t reach = convolution_.reach(axis);
      const int64_t stride =
          counts[1 + axis] > 1 ? convolution_.stride[axis] : std::max(margin + extent, reach + 1);
      // Element `cell * stride + phase` lies in a few of the windows around window `cell`.
      const ViewAxis cells{place + axis, ceil_div(extent, stride)};
      const ViewAxis phases{phase + axis, std::min(stride, extent)};
      if (stride == 1) {
        const int64_t taps = convolution_.weight[Convolution::leading_axes + axis];
        splits.push_back(
            {cells.label, margin, {cells, {tap + axis, taps, -convolution_.dilation[axis]}}});
      } else {
        undilate(terms, axis);
        const int64_t last = (margin + phases.count - 1) / stride;
        const int64_t first_tap = margin - last * stride;
        const int64_t covers = std::max<int64_t>(reach - first_tap, 0) / stride + 1;
        splits.push_back({cells.label, last, {cells, {tap + axis, covers, -1}}});
        splits.push_back({tap + axis, first_tap, {phases, {tap + axis, covers, stride}}});
      }
      for (const int label : {cells.label, phases.label}) places.push_back(label);
      covered.push_back(cells.count * phases.count);
    }
    const Factor gathered = strided_view(terms, splits);
    Labels order = stored_order(window_labels(), places);
    std::erase_if(order,
                  [&](int label) { return std::ranges::count(gathered.labels, label) == 0; });
    const Factor sums = ops::summed(operation_, {ops::arranged(gathered, order), order},
                                    stored_order({channel}, places));
    Array images = merged(sums, channel, places, covered);
    for (int axis = 0; axis < dimensions_; ++axis) {
      images = cut(images, axis, 0, shape[Convolution::leading_axes + axis]);
    }
    return images;
  }

  std::string_view operation_;
  const Convolution& convolution_;
  Dtype dtype_;
  int dimensions_;
  /// Each group's weight is a matrix of this shape.
  int64_t rows_;
  int64_t depth_;
  Labels taps_;
  Labels places_;
  /// How many windows there are along the batch and each spatial axis.
  Shape extents_;
  /// In a block.
  int64_t most_windows_ = 0;
};

}  // namespace

Array convolve_by_windows(std::string_view operation, const Convolution& convolution,
                          const Array& first, const Array& second, int64_t most_elements) {
  const WindowProducts products(operation, convolution, first.dtype(), most_elements);
  switch (convolution.pass) {
    case Convolution::Pass::forward: return products.forward(first, second);
    case Convolution::Pass::input_gradient: return products.input_gradient(first, second);
    case Convolution::Pass::weight_gradient: break;
  }
  return products.weight_gradient(first, second);
}

}  // namespace ingot::nn
