// A *position* is an image of the batch and a place in the output. Arrays here have their
// positions as their last axes, so that each group is one product for the whole batch.
#include "nn/convolution_windows.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "eval/record.hpp"
#include "ingot/copies.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/contraction.hpp"

namespace ingot::nn {
namespace {

using graph::Convolution;

/// `count` indices from `first` on, `step` apart.
struct Progression {
  int64_t first;
  int64_t count;
  int64_t step = 1;

  int64_t reach() const { return (count - 1) * step; }
  /// Of the indices' elements, along an axis with that stride. A step that is never taken may be
  /// too large to multiply.
  int64_t stride_along(int64_t stride) const { return count == 1 ? 0 : step * stride; }
};

/// A progression for each of the last axes of an array.
using Block = std::vector<Progression>;

Array part_of(const Array& a, const Block& block) {
  graph::Layout layout = record::layout(a);
  int axis = a.ndim() - static_cast<int>(block.size());
  for (const Progression& indices : block) {
    layout.offset += indices.first * layout.strides[axis];
    layout.shape[axis] = indices.count;
    layout.strides[axis] = indices.stride_along(layout.strides[axis]);
    ++axis;
  }
  return record::view(a, layout);
}

/// Along one spatial axis, a window holds element `start + tap` for each tap. Both may lie outside.
struct Slide {
  Progression starts;
  Progression taps;
};

/// A view of shape (channels, taps..., batch, starts...), over `x` with the zeros that it needs.
Array windows_of(const Array& x, const std::vector<Slide>& slides, bool stores_padding) {
  std::vector<std::pair<int64_t, int64_t>> widths(Convolution::leading_axes);
  for (const auto& [starts, taps] : slides) {
    const int64_t end = starts.first + starts.reach() + taps.reach() + 1;
    widths.emplace_back(std::max<int64_t>(-starts.first, 0),
                        std::max<int64_t>(end - x.shape(static_cast<int>(widths.size())), 0));
  }
  const bool pads = std::ranges::any_of(widths, [](auto pair) { return pair != decltype(pair)(); });
  const Array padded = pads ? pad(x, widths) : x;
  if (stores_padding) padded.eval();

  const graph::Layout& given = record::layout(padded);
  graph::Layout layout{given.offset, {given.shape[1]}, {given.strides[1]}};
  const auto add_axes = [&](Progression Slide::*member) {
    int axis = Convolution::leading_axes;
    for (const Slide& slide : slides) {
      const Progression& indices = slide.*member;
      layout.offset += std::max<int64_t>(indices.first, 0) * given.strides[axis];
      layout.add_axis(indices.count, indices.stride_along(given.strides[axis]));
      ++axis;
    }
  };
  add_axes(&Slide::taps);
  layout.add_axis(given.shape[0], given.strides[0]);
  add_axes(&Slide::starts);
  return record::view(padded, layout);
}

/// Calls `visit` for blocks of at most `most` positions, or else of one, that cover `extents`.
void for_each_block(const Shape& extents, int64_t most, const auto& visit) {
  Block block;
  int64_t inner = element_count(extents);
  for (const int64_t extent : extents) {
    inner /= extent;
    const int64_t parts = ceil_div(extent, std::max<int64_t>(most / inner, 1));
    block.push_back({0, ceil_div(extent, parts)});
  }
  const Block first = block;
  for (int axis = 0; axis >= 0;) {
    visit(block);
    for (axis = rank(extents) - 1; axis >= 0; --axis) {
      Progression& indices = block[axis];
      indices.first += indices.count;
      indices.count = std::min(indices.count, extents[axis] - indices.first);
      if (indices.count > 0) break;
      indices = first[axis];
    }
  }
}

/// Along one axis of a transposed convolution, the places of the result that the same taps reach.
/// They are a plain convolution of the output with those taps in reverse.
struct Phase {
  Progression places;
  Progression taps;
  Slide slide;
};

std::vector<Phase> phases_along(const Convolution& convolution, int axis) {
  const int64_t extent = convolution.input[Convolution::leading_axes + axis];
  const int64_t window = convolution.weight[Convolution::leading_axes + axis];
  const int64_t stride = convolution.stride[axis];
  const int64_t dilation = convolution.dilation[axis];
  const int64_t common = std::gcd(stride, dilation);
  const int64_t period = stride / common;
  std::vector<Phase> phases;
  for (int64_t last = window - 1; last >= 0 && window - last <= period; --last) {
    // From output element i, that tap reaches place `i * stride + shift`.
    const int64_t shift = last * dilation - convolution.padding[axis];
    const int64_t first_place = shift % stride + (shift % stride < 0 ? stride : 0);
    if (first_place >= extent) continue;
    const int64_t places = (extent - first_place - 1) / stride + 1;
    const int64_t taps = last / period + 1;
    phases.push_back({{first_place, places, stride},
                      {last, taps, -period},
                      {{(first_place - shift) / stride, places}, {0, taps, dilation / common}}});
  }
  return phases;
}

class WindowProducts {
 public:
  WindowProducts(std::string_view operation, const Convolution& convolution, Dtype dtype,
                 int64_t most_elements)
      : operation_(operation),
        convolution_(convolution),
        dtype_(dtype),
        groups_(convolution.groups()),
        most_elements_(most_elements) {}

  Array forward(const Array& input, const Array& weight) const {
    return swapaxes(correlate(input, in_groups(weight), slides()), 0, 1);
  }

  Array input_gradient(const Array& weight, const Array& output) const {
    std::vector<std::vector<Phase>> phases;
    Shape counts;
    for (int axis = 0; axis < convolution_.dimensions(); ++axis) {
      counts.push_back(phases.emplace_back(phases_along(convolution_, axis)).size());
    }
    const Array result =
        record::filled(convolution_.input, Constant().cast(dtype_), output.device());
    if (element_count(counts) == 0) return result;
    const Array transposed = swapaxes(in_groups(weight), 1, 2);
    // The windows of all the phases together.
    const int64_t depth = transposed.size() / convolution_.input[1];
    const bool is_large =
        output.size() / output.shape(1) > most_positions(transposed.shape(1), depth);
    for_each_block(counts, 1, [&](const Block& which) {
      Block places;
      Block taps;
      std::vector<Slide> slides;
      for (size_t axis = 0; axis < which.size(); ++axis) {
        const Phase& phase = phases[axis][which[axis].first];
        places.push_back(phase.places);
        taps.push_back(phase.taps);
        slides.push_back(phase.slide);
      }
      record::assign(operation_, part_of(result, places),
                     swapaxes(correlate(output, part_of(transposed, taps), slides), 0, 1));
      if (is_large) result.eval();
    });
    return result;
  }

  Array weight_gradient(const Array& input, const Array& output) const {
    const int64_t rows = convolution_.weight[0] / groups_;
    const int64_t depth = element_count(convolution_.weight) / convolution_.weight[0];
    const Shape positions = positions_of(input, slides());
    const int64_t most = most_positions(rows, depth);
    const bool is_split = element_count(positions) > most;
    const Array windows = windows_of(input, slides(), is_split);
    std::optional<Array> total;
    for_each_block(positions, most, [&](const Block& block) {
      const Array sums = ops::contract(
          {.operation = operation_, .dtype = dtype_, .is_wide = is_split},
          {matrices(part_of(swapaxes(output, 0, 1), block), rows), {group, row, position}},
          {matrices(part_of(windows, block), depth), {group, tap, position}}, {group, row, tap});
      total = total ? *total + sums : sums;
      if (is_split) total->eval();
    });
    return ops::as_dtype(operation_, *total, dtype_).reshape(convolution_.weight);
  }

 private:
  enum Label { group, row, tap, position };

  /// Axis 0 of `weight` becomes two, of which the first is the group.
  Array in_groups(const Array& weight) const {
    Shape shape{groups_};
    for (const int64_t extent : weight.shape()) shape.push_back(extent);
    shape[1] /= groups_;
    return weight.reshape(shape);
  }

  Array matrices(const Array& a, int64_t rows) const { return a.reshape({groups_, rows, -1}); }

  std::vector<Slide> slides() const {
    std::vector<Slide> all;
    for (int axis = 0; axis < convolution_.dimensions(); ++axis) {
      const int place = Convolution::leading_axes + axis;
      all.push_back(
          {{-convolution_.padding[axis], convolution_.output[place], convolution_.stride[axis]},
           {0, convolution_.weight[place], convolution_.dilation[axis]}});
    }
    return all;
  }

  static Shape positions_of(const Array& x, const std::vector<Slide>& slides) {
    Shape positions{x.shape(0)};
    for (const Slide& slide : slides) positions.push_back(slide.starts.count);
    return positions;
  }

  /// In a block, if each group has `rows` sums of `depth` terms. The windows of a single row are
  /// read where they lie.
  int64_t most_positions(int64_t rows, int64_t depth) const {
    if (rows == 1) return std::numeric_limits<int64_t>::max();
    return most_elements_ / groups_ / std::max(rows, depth);
  }

  /// `filters` has shape (groups, rows, channels of a group, taps...), and the result
  /// (groups * rows, positions...).
  Array correlate(const Array& x, const Array& filters, const std::vector<Slide>& slides) const {
    const int64_t rows = filters.shape(1);
    const ops::Factor left{matrices(filters, rows), {group, row, tap}};
    const int64_t depth = left.array.shape(2);
    const Shape positions = positions_of(x, slides);
    const int64_t most = most_positions(rows, depth);
    const bool is_split = element_count(positions) > most;
    const Array windows = windows_of(x, slides, is_split);
    const auto sums_of = [&](const Array& part) {
      return ops::contract({operation_, dtype_}, left,
                           {matrices(part, depth), {group, tap, position}}, {group, row, position});
    };

    Shape shape{groups_ * rows};
    for (const int64_t extent : positions) shape.push_back(extent);
    if (!is_split) return sums_of(windows).reshape(shape);
    const Array result = record::uninitialized(shape, dtype_, x.device());
    for_each_block(positions, most, [&](const Block& block) {
      const Array part = part_of(result, block);
      record::assign(operation_, part, sums_of(part_of(windows, block)).reshape(part.shape()));
      result.eval();
    });
    return result;
  }

  std::string_view operation_;
  const Convolution& convolution_;
  Dtype dtype_;
  int64_t groups_;
  int64_t most_elements_;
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
