// Max and average pooling, and their gradients.
#include <limits>
#include <utility>

#include "core/dtype.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/operands.hpp"
#include "nn/pooling_windows.hpp"
#include "nn/unfolding.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/indexing/basic.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/reductions/rescaling.hpp"
#include "record/derivative.hpp"
#include "record/memo.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

using graph::Layout;
using graph::Reducer;
using PoolingMask = std::optional<Array>;

Array pooling_masked(const PoolingMask& mask, const Array& values, const Array& fill) {
  return mask ? where(*mask, values, fill) : values;
}

MaxPoolOptions undilated(const AvgPoolOptions& options) {
  return {.stride = options.stride,
          .padding = options.padding,
          .ceil_mode = options.ceil_mode,
          .channels_last = options.channels_last};
}

/// One call, of an input that is not empty.
class Pooling {
 public:
  Pooling(std::string_view operation, const PoolingWindows& windows, Device device)
      : operation_(operation), windows_(windows), device_(device) {}

  Array maxima(const Array& x) const {
    const Unfolding taps = unfold(windows_.input, &PoolingAxis::window_walk);
    return taps.fold(Reducer::maximum, contenders(taps, x), windows_.result);
  }

  Array means(const Array& x, bool counts_padding) const {
    const Unfolding taps = unfold(windows_.input, &PoolingAxis::window_walk);
    const Array terms = pooling_masked(inside(taps), widened(operation_, taps.elements(x)), 0);
    const auto of = [&](const Array& values) {
      return averaged(taps.fold(Reducer::sum, values, windows_.result), counts_padding);
    };
    return ops::sum_in_range(of, terms, x.dtype());
  }

  /// `totals`, which have the result's shape, over the number of taps that count in each window.
  Array averaged(const Array& totals, bool counts_padding) const {
    double whole_axes = 1;
    std::optional<Array> cut_axes;
    for (int index = 0; index < axis_count(); ++index) {
      const PoolingAxis& along = axis(index);
      const int64_t margin = counts_padding ? along.padding : 0;
      const Layout walk = along.window_walk();
      if (walk.lowest() >= -margin && walk.highest() < along.extent + margin) {
        whole_axes *= static_cast<double>(along.taps);
        continue;
      }
      const Array window = ops::coordinates(windows_.result, spatial(index), device_);
      const Array start = window * along.stride - along.padding;
      const Array count =
          minimum(start + along.taps, along.extent + margin) - maximum(start, -margin);
      cut_axes = cut_axes ? *cut_axes * count : count;
    }
    return totals / (cut_axes ? cut_axes->astype(totals.dtype()) * whole_axes : Array(whole_axes));
  }

  /// Gives each element the sum of `shares` over the windows that hold it.
  Array spread(const Array& shares) const {
    const Unfolding covers = unfold(windows_.result, &PoolingAxis::cover_walk);
    PoolingMask holds = inside(covers);
    for (int index = 0; index < axis_count(); ++index) {
      covers.keep_within(holds, index, axis(index).depth_walk(), axis(index).taps);
    }
    return collect(covers, pooling_masked(holds, covers.elements(shares), 0));
  }

  /// Gives each element the sum of `gradient` over the windows that it wins.
  Array spread_to_winners(Array gradient, const Array& x) const {
    const Unfolding taps = unfold(windows_.input, &PoolingAxis::window_walk);
    Array winning_taps = taps.fold(Reducer::arg_maximum, contenders(taps, x), windows_.result);
    if (const PoolingMask is_real = real_taps(taps)) {
      // Padding wins a tie at minus infinity, and may be all that a window has.
      const Array first_real = taps.fold(Reducer::arg_maximum, *is_real, windows_.result);
      winning_taps = maximum(winning_taps, first_real);
      gradient = where(taps.fold(Reducer::maximum, *is_real, windows_.result), gradient, 0);
    }
    const auto [labels, narrow] = element_labels();
    const Array winners = taps.pick(taps.elements(labels), winning_taps).astype(narrow);

    const Unfolding covers = unfold(windows_.result, &PoolingAxis::cover_walk);
    const Array own = unfold(windows_.input, &PoolingAxis::cell_walk).elements(labels);
    const Array offered = pooling_masked(inside(covers), covers.elements(gradient), 0);
    const Array wins = covers.elements(winners) == own.astype(narrow);
    return collect(covers, where(wins, widened(operation_, offered), 0));
  }

 private:
  int axis_count() const { return static_cast<int>(windows_.axes.size()); }
  const PoolingAxis& axis(int index) const { return windows_.axes[index]; }
  int spatial(int index) const { return windows_.image.spatial(index); }

  Unfolding unfold(const Shape& source, Layout (PoolingAxis::*walk)() const) const {
    std::vector<Layout> walks;
    for (const PoolingAxis& along : windows_.axes) walks.push_back((along.*walk)());
    return {operation_, source, windows_.image, device_, std::move(walks)};
  }

  PoolingMask inside(const Unfolding& unfolding) const {
    PoolingMask mask;
    for (int index = 0; index < axis_count(); ++index) unfolding.keep_inside(mask, index);
    return mask;
  }

  /// Along an axis without dilation, the element that stands in for padding is in the window too.
  PoolingMask real_taps(const Unfolding& taps) const {
    PoolingMask mask;
    for (int index = 0; index < axis_count(); ++index) {
      if (axis(index).dilation > 1) taps.keep_inside(mask, index);
    }
    return mask;
  }

  Array contenders(const Unfolding& taps, const Array& x) const {
    const Array least =
        ops::converted_like(operation_, -std::numeric_limits<double>::infinity(), x);
    return pooling_masked(real_taps(taps), taps.elements(x), least);
  }

  /// Numbers that tell each element of the input from the others in its covers, and the narrowest
  /// dtype in which they still do, wrapped around. A stored winner then mostly takes one byte.
  std::pair<Array, Dtype> element_labels() const {
    Layout labels = Layout{}.broadcast_to(windows_.input);
    int64_t count = 1;
    for (int index = axis_count() - 1; index >= 0; --index) {
      const PoolingAxis& along = axis(index);
      const Layout depths = along.depth_walk();
      const int64_t furthest = std::max(depths.highest(), along.span() - 1 - depths.lowest());
      labels.strides[spatial(index)] = count;
      count *= std::min(furthest + 1, along.extent);
    }
    const Dtype narrow = count <= 1 << 8 ? uint8 : count <= 1 << 16 ? uint16 : int64;
    return {ops::positions_of(labels, device_), narrow};
  }

  /// Sums `terms` over the covers, into the input's shape.
  Array collect(const Unfolding& covers, const Array& terms) const {
    Shape whole_cells = windows_.input;
    for (int index = 0; index < axis_count(); ++index) {
      whole_cells[spatial(index)] = axis(index).cells() * axis(index).stride;
    }
    Array totals = covers.fold(Reducer::sum, terms, whole_cells);
    for (int index = 0; index < axis_count(); ++index) {
      totals = ops::sliced(totals, spatial(index), slice(0, axis(index).extent));
    }
    return totals;
  }

  std::string_view operation_;
  const PoolingWindows& windows_;
  Device device_;
};

}  // namespace

Array max_pool(const Array& x, const Shape& window, const MaxPoolOptions& options) {
  const auto compose = [](const Array& input, const Shape& extents, const auto&... given) {
    constexpr std::string_view operation = "max_pool";
    const Dtype dtype = input.dtype();
    if (is_complex(dtype) || dtype == bool_) ops::reject_dtypes(operation, {&input});
    const PoolingWindows windows(operation, input.shape(), extents, MaxPoolOptions{given...});
    if (input.size() == 0) return record::uninitialized(windows.result, dtype, input.device());
    return Pooling(operation, windows, input.device()).maxima(input);
  };
  const auto forward = [&] {
    const auto& [stride, padding, dilation, ceil_mode, channels_last] = options;
    return record::memoised(compose, x, window, stride, padding, dilation, ceil_mode,
                            channels_last);
  };
  const auto backward = [window, options](record::Backward& pass) {
    pass.give(0, max_pool_backward(pass.gradient(), pass.input(0), window, options));
  };
  return record::differentiable("max_pool", {x}, record::Keeps::inputs, forward, backward);
}

Array max_pool_backward(const Array& gradient, const Array& x, const Shape& window,
                        const MaxPoolOptions& options) {
  constexpr std::string_view operation = "max_pool_backward";
  check_floating(operation, x);
  check_floating(operation, gradient);
  ops::check_same_device(operation, x, gradient);
  const PoolingWindows windows(operation, x.shape(), window, options);
  check_gradient_shape(operation, gradient, windows.result);
  if (x.size() == 0) return x.copy();
  return Pooling(operation, windows, x.device()).spread_to_winners(gradient, x).astype(x.dtype());
}

Array avg_pool(const Array& x, const Shape& window, const AvgPoolOptions& options) {
  const auto compose = [](const Array& input, const Shape& extents, const auto&... given) {
    constexpr std::string_view operation = "avg_pool";
    const AvgPoolOptions chosen{given...};
    const Dtype dtype = input.dtype();
    check_floating(operation, input);
    const PoolingWindows windows(operation, input.shape(), extents, undilated(chosen));
    if (input.size() == 0) return record::uninitialized(windows.result, dtype, input.device());
    const Pooling pooling(operation, windows, input.device());
    return pooling.means(input, chosen.count_include_pad).astype(dtype);
  };
  const auto forward = [&] {
    const auto& [stride, padding, ceil_mode, count_include_pad, channels_last] = options;
    return record::memoised(compose, x, window, stride, padding, ceil_mode, count_include_pad,
                            channels_last);
  };
  const auto backward = [window, options](record::Backward& pass) {
    pass.give(0, avg_pool_backward(pass.gradient(), pass.input_shape(0), window, options));
  };
  return record::differentiable("avg_pool", {x}, record::Keeps::nothing, forward, backward);
}

Array avg_pool_backward(const Array& gradient, const Shape& shape, const Shape& window,
                        const AvgPoolOptions& options) {
  constexpr std::string_view operation = "avg_pool_backward";
  const Array incoming = widened(operation, gradient);
  check_shape(operation, shape, incoming.dtype());
  const PoolingWindows windows(operation, shape, window, undilated(options));
  check_gradient_shape(operation, gradient, windows.result);
  if (gradient.size() == 0) {
    return record::uninitialized(shape, gradient.dtype(), gradient.device());
  }
  const Pooling pooling(operation, windows, gradient.device());
  const Array shares = pooling.averaged(incoming, options.count_include_pad);
  return pooling.spread(shares).astype(gradient.dtype());
}

}  // namespace ingot::nn
