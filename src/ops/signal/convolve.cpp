// Convolution of two vectors, as products of sliding windows. The windows are a view, so they are
// never stored.
#include <utility>
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/signal.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/products/contraction.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

/// Slides `taps` along `signal`, which is at least as long. The two have one dtype.
class SlidingProducts {
 public:
  SlidingProducts(std::string_view name, Array signal, Array taps)
      : operation_(name), signal_(std::move(signal)), taps_(std::move(taps)) {}

  /// Where the taps lie wholly on the signal.
  Array inside() const { return sums(windows(signal_), taps_); }

  /// For `count` windows from `start` on, which hang over an end.
  Array overhanging(int64_t start, int64_t count) const {
    const int64_t span = count + taps_.size() - 1;
    const Array place = record::iota(span, signal_.device());
    const Array is_inside = start < 0 ? place >= -start : place < signal_.size() - start;
    const Array extended = record::extend(signal_, 0, span, start, graph::Boundary::clamp);
    // Both factors are zero outside, since either might be infinite.
    return sums(windows(where(is_inside, extended, false)),
                where(windows(is_inside), taps_, false));
  }

 private:
  Array windows(const Array& vector) const { return sliding_window_view(vector, taps_.size()); }

  Array sums(const Array& rows, const Array& factors) const {
    enum : ops::Label { window, tap };
    const ops::Labels labels = factors.ndim() == 1 ? ops::Labels{tap} : ops::Labels{window, tap};
    return contract({operation_, taps_.dtype()}, ops::Factor{rows, {window, tap}},
                    {factors, labels}, {window});
  }

  std::string_view operation_;
  Array signal_;
  Array taps_;
};

/// Both operands as vectors of their common dtype, on one device.
std::pair<Array, Array> vectors_to_convolve(std::string_view name, const Array& a, const Array& v) {
  if (a.ndim() > 1 || v.ndim() > 1) {
    fail<ShapeError>("{}: shapes {} and {} are not both vectors", name, a.shape(), v.shape());
  }
  if (a.size() == 0 || v.size() == 0) {
    fail<ValueError>("{}: one of shapes {} and {} is empty", name, a.shape(), v.shape());
  }
  ops::check_same_device(name, a, v);
  const Device device = (record::is_weak(a) ? v : a).device();
  const Dtype dtype = result_type(a.dtype(), v.dtype());
  return {record::copy(name, a, a.size(), dtype, device),
          record::copy(name, v, v.size(), dtype, device)};
}

/// Where the middle results lie between two places, `leans_late` takes the later.
Array convolved(std::string_view name, Array a, Array v, ConvolveMode mode, bool leans_late) {
  if (a.size() < v.size()) std::swap(a, v);
  const int64_t overhang = v.size() - 1;
  int64_t before = mode == ConvolveMode::full ? overhang : 0;
  int64_t after = before;
  if (mode == ConvolveMode::same) {
    after = (overhang + (leans_late ? 1 : 0)) / 2;
    before = overhang - after;
  }
  // The ends go apart, so that the bulk of the work tests no bounds.
  const SlidingProducts products(name, a, flip(v));
  std::vector<Array> parts;
  if (before > 0) parts.push_back(products.overhanging(-before, before));
  parts.push_back(products.inside());
  if (after > 0) parts.push_back(products.overhanging(a.size() - overhang, after));
  return concatenate(parts);
}

}  // namespace

Array convolve(const Array& a, const Array& v, ConvolveMode mode) {
  const auto [first, second] = vectors_to_convolve("convolve", a, v);
  return convolved("convolve", first, second, mode, /*leans_late=*/false);
}

Array correlate(const Array& a, const Array& v, ConvolveMode mode) {
  const auto [first, second] = vectors_to_convolve("correlate", a, v);
  const Array mirrored = flip(ops::conjugate(second));
  // NumPy slides the shorter operand, and reverses the result if that was the first.
  return convolved("correlate", first, mirrored, mode, /*leans_late=*/a.size() < v.size());
}

}  // namespace ingot
