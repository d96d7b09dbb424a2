#include "ops/fft/composed.hpp"

#include <bit>
#include <numbers>

#include "core/dtype.hpp"
#include "ingot/copies.hpp"
#include "ingot/creation.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/reductions.hpp"
#include "ingot/views.hpp"

namespace ingot::ops {
namespace {

/// A step sums this many terms for each element. Beyond it, three longer transforms are cheaper.
constexpr int64_t largest_radix = 31;

/// exp(-2 pi i k / n). Whole quarter turns are taken out in integers, so that they are exact.
Array roots_of_unity(const Array& k, int64_t n, Dtype dtype) {
  const Array quarters = floor_divide(8 * k + n, 2 * n);
  const Array rest = (4 * k - quarters * n) * (std::numbers::pi / 2 / static_cast<double>(n));
  const Array is_odd = (quarters & 1) != 0;
  const Array cosine = where(is_odd, -sin(rest), cos(rest));
  const Array sine = where(is_odd, cos(rest), sin(rest));
  const Array root = make_complex(cosine, -sine);
  return where((quarters & 2) != 0, -root, root).astype(dtype);
}

/// The radices of a length, or none if it has a large prime factor.
std::vector<int64_t> radices_of(int64_t length) {
  std::vector<int64_t> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int64_t radix = 2; radix <= largest_radix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : std::vector<int64_t>();
}

/// Stockham's form, which needs no reordering. Between steps, x(row, k, m) is frequency k of the
/// `done` samples that start at m and lie `rest` apart.
Array stockham(Array x, const std::vector<int64_t>& radices) {
  const Shape shape = x.shape();
  const Dtype dtype = x.dtype();
  int64_t done = 1;
  for (const int64_t radix : radices) {
    const int64_t rest = shape[1] / done / radix;
    const Array terms = arange(radix)(_, newaxis);
    x = x.reshape({shape[0], 1, done, radix, rest});
    if (done > 1)
      x = x * roots_of_unity(arange(done)(_, newaxis, newaxis) * terms, done * radix, dtype);
    x = sum(x * roots_of_unity(terms(_, newaxis, newaxis) * terms, radix, dtype), 3);
    done *= radix;
  }
  return x.reshape(shape);
}

Array forward_rows(const Array& x);

/// Bluestein's form: a convolution with a chirp, by transforms whose length is a power of two.
Array bluestein(const Array& x) {
  const int64_t n = x.shape(1);
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * n - 1)));
  const auto chirp_at = [&](const Array& k) {
    return roots_of_unity(remainder(k * k, 2 * n), 2 * n, x.dtype());
  };
  const Array chirp = chirp_at(arange(n));
  const Array distance = minimum(arange(padded), padded - arange(padded));
  const Array filter = where(distance < n, conj(chirp_at(distance)), 0)(newaxis);
  const Array product = forward_rows(pad(x * chirp, {{0, 0}, {0, padded - n}})) *
                        (forward_rows(filter) / static_cast<double>(padded));
  return conj(forward_rows(conj(product))(_, slice(_, n))) * chirp;
}

/// Of a complex matrix with at least two columns.
Array forward_rows(const Array& x) {
  const std::vector<int64_t> radices = radices_of(x.shape(1));
  return radices.empty() ? bluestein(x) : stockham(x, radices);
}

}  // namespace

Array composed_transform(routines::Transform::Kind kind, const Array& a, int64_t length) {
  using enum routines::Transform::Kind;
  const DeviceScope scope(a.device());
  const Array rows = a.reshape({-1, a.shape(-1)}).astype(result_type(a.dtype(), complex64));
  Array result;
  switch (kind) {
    case forward: result = forward_rows(rows); break;
    case backward: result = conj(forward_rows(conj(rows))); break;
    case from_real: result = forward_rows(rows)(_, slice(_, length / 2 + 1)); break;
    case to_real:
      result =
          real(forward_rows(concatenate({conj(rows), rows(_, slice((length - 1) / 2, 0, -1))}, 1)));
  }
  Shape shape = a.shape();
  shape[-1] = result.shape(1);
  return result.reshape(shape);
}

}  // namespace ingot::ops
