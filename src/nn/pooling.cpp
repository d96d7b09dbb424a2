// Max and average pooling, and their gradients.
#include <limits>

#include "core/dtype.hpp"
#include "eval/record.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/operands.hpp"
#include "nn/pooling_windows.hpp"
#include "nn/unfolding.hpp"
#include "ops/apply.hpp"
#include "ops/arguments.hpp"
#include "ops/basic_indexing.hpp"
#include "ops/positions.hpp"

namespace ingot::nn {
namespace {

using graph::Layout;
using graph::Reducer;
using PoolingMask = std::optional<Array>;

Array pooling_masked(const PoolingMask& mask, const Array& values, const Array& fill) {
  return mask ? where(*mask, values, fill) : values;
}

MaxPoolOptions undilated(const AvgPoolOptions& options) {
  return {.stride = options.stride, .padding = options.padding, .ceil_mode = options.ceil_mode};
}

/// One call, of an input that is not empty.
class Pooling {
 public:
  Pooling(std::string_view operation, const PoolingWindows& windows, Device device)
      : operation_(operation), windows_(windows), device_(device) {}

  /// `reducer` is the maximum or its position.
  Array largest(Reducer reducer, const Array& x) const {
    const Unfolding taps = unfold(windows_.input, &PoolingAxis::window_walk);
    // Without dilation, the element that stands in for padding is in the window anyway.
    PoolingMask mask;
    for (int index = 0; index < axis_count(); ++index) {
      if (axis(index).dilation > 1) taps.keep_inside(mask, index);
    }
    const Array least =
        ops::converted_like(operation_, -std::numeric_limits<double>::infinity(), x);
    return taps.fold(reducer, pooling_masked(mask, taps.elements(x), least), windows_.result);
  }

  Array sums(const Array& x) const {
    const Unfolding taps = unfold(windows_.input, &PoolingAxis::window_walk);
    const Array terms = pooling_masked(inside(taps), widened(operation_, taps.elements(x)), 0);
    return taps.fold(Reducer::sum, terms, windows_.result);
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
      const Array start = starts(index);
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
  Array spread_to_winners(const Array& gradient, const Array& x) const {
    const Unfolding covers = unfold(windows_.result, &PoolingAxis::cover_walk);
    const Array winning_taps = largest(Reducer::arg_maximum, x);
    // A label stands for the depths along all axes. The winners' are stored, so they are narrow.
    Array winner = 0;
    Array candidate = 0;
    int64_t labels = 1;
    for (int index = axis_count() - 1; index >= 0; --index) {
      Layout depths = axis(index).depth_walk();
      const int64_t shift = -depths.lowest();
      const int64_t count = std::max(depths.highest() + 1, axis(index).span()) + shift;
      depths.offset += shift;
      winner = winner + (winning_depths(winning_taps, index) + shift) * labels;
      candidate = candidate + covers.positions(index, depths) * labels;
      labels = ops::multiply_extents(operation_, labels, count);
    }
    const Dtype label = labels <= 1 << 8 ? uint8 : labels <= 1 << 16 ? uint16 : int64;
    const Array wins = covers.elements(winner.astype(label)) == candidate.astype(label);
    const Array offered = pooling_masked(inside(covers), covers.elements(gradient), 0);
    return collect(covers, where(wins, widened(operation_, offered), 0));
  }

 private:
  int axis_count() const { return static_cast<int>(windows_.axes.size()); }
  const PoolingAxis& axis(int index) const { return windows_.axes[index]; }

  Unfolding unfold(const Shape& source, Layout (PoolingAxis::*walk)() const) const {
    std::vector<Layout> walks;
    for (const PoolingAxis& along : windows_.axes) walks.push_back((along.*walk)());
    return {operation_, source, device_, std::move(walks)};
  }

  PoolingMask inside(const Unfolding& unfolding) const {
    PoolingMask mask;
    for (int index = 0; index < axis_count(); ++index) unfolding.keep_inside(mask, index);
    return mask;
  }

  /// Where each window's first tap lies along an axis. It broadcasts to the result's shape.
  Array starts(int index) const {
    const Array window = ops::coordinates(windows_.result, leading_axes + index, device_);
    return window * axis(index).stride - axis(index).padding;
  }

  /// How far each window's winner lies after its first tap, along an axis.
  Array winning_depths(const Array& winning_taps, int index) const {
    const PoolingAxis& along = axis(index);
    Layout depths;
    for (int other = 0; other < axis_count(); ++other) {
      depths.add_axis(axis(other).taps, other == index ? along.dilation : 0);
    }
    Array depth = record::gather(operation_, ops::positions_of(depths, device_), winning_taps);
    if (along.padding == 0) return depth;
    // A tap in the padding wins only in a tie with the first that is inside.
    const Array start = starts(index);
    return maximum(depth, along.dilation == 1 ? -start : start % along.dilation - start);
  }

  /// Sums `terms` over the covers, into the input's shape.
  Array collect(const Unfolding& covers, const Array& terms) const {
    Shape whole_cells = windows_.input;
    for (int index = 0; index < axis_count(); ++index) {
      whole_cells[leading_axes + index] = axis(index).cells() * axis(index).stride;
    }
    Array totals = covers.fold(Reducer::sum, terms, whole_cells);
    for (int index = 0; index < axis_count(); ++index) {
      totals = ops::sliced(totals, leading_axes + index, slice(0, axis(index).extent));
    }
    return totals;
  }

  std::string_view operation_;
  const PoolingWindows& windows_;
  Device device_;
};

}  // namespace

Array max_pool(const Array& x, const Shape& window, const MaxPoolOptions& options) {
  constexpr std::string_view operation = "max_pool";
  if (is_complex(x.dtype()) || x.dtype() == bool_) ops::reject_dtypes(operation, {&x});
  const PoolingWindows windows(operation, x.shape(), window, options);
  if (x.size() == 0) return record::uninitialized(windows.result, x.dtype(), x.device());
  return Pooling(operation, windows, x.device()).largest(Reducer::maximum, x);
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
  constexpr std::string_view operation = "avg_pool";
  check_floating(operation, x);
  const PoolingWindows windows(operation, x.shape(), window, undilated(options));
  if (x.size() == 0) return record::uninitialized(windows.result, x.dtype(), x.device());
  const Pooling pooling(operation, windows, x.device());
  return pooling.averaged(pooling.sums(x), options.count_include_pad).astype(x.dtype());
}

Array avg_pool_backward(const Array& gradient, const Shape& shape, const Shape& window,
                        const AvgPoolOptions& options) {
  constexpr std::string_view operation = "avg_pool_backward";
  const Array incoming = widened(operation, gradient);
  check_shape(operation, shape, incoming.dtype());
  const PoolingWindows windows(operation, shape, window, undilated(options));
  check_gradient_shape(operation, gradient, windows.result);
  if (gradient.size() == 0)
    return record::uninitialized(shape, gradient.dtype(), gradient.device());
  const Pooling pooling(operation, windows, gradient.device());
  const Array shares = pooling.averaged(incoming, options.count_include_pad);
  return pooling.spread(shares).astype(gradient.dtype());
}

}  // namespace ingot::nn
