// The model's editing, bits, order, counting and products. Each refuses what might round in one
// implementation and not in another.
#pragma once

#include <string>

#include "random_programs/eager/tensor.hpp"

namespace eager {

// ---- Editing. `places` is a vector of integers.

/// `values` has a layer for each place, or broadcasts to that.
Tensor insert(const Tensor& a, const Tensor& places, const Tensor& values, int axis);
Tensor without(const Tensor& a, const Tensor& places, int axis);
void put(const Tensor& target, const Tensor& places, const Tensor& values);

// ---- Lines along an axis

/// Replaces each line by what `change` makes of it, which has `length` elements of `type`.
Tensor map_lines(const Tensor& a, int axis, int64_t length, Type type,
                 const std::function<Numbers(Numbers)>& change);

Tensor packed(const Tensor& a, int axis, bool is_big_endian);
Tensor unpacked(const Tensor& a, int axis, bool is_big_endian);
Tensor cumprod(const Tensor& a, int axis);
Tensor sort(const Tensor& a, int axis);
Tensor argsort(const Tensor& a, int axis);
Tensor median(const Tensor& a, int axis);
Tensor nanmedian(const Tensor& a, int axis);
/// `q` is a multiple of a quarter.
Tensor quantile(const Tensor& a, double q, int axis);

// ---- Searching and counting

Tensor unique(const Tensor& a);
Tensor searchsorted(const Tensor& sorted, const Tensor& values);
Tensor interp(const Tensor& x, const Tensor& points, const Tensor& values);
Tensor bincount(const Tensor& a);
Tensor bincount(const Tensor& a, const Tensor& weights);
/// Of bins whose edges every type holds.
Tensor histogram_counts(const Tensor& a, int64_t bins, double low, double high);

// ---- Products

/// An einsum with an explicit output and no ellipsis. A zero comes out positive. 16-bit floats may
/// round on the way, unless the product `rounds_once`.
Tensor contracted(const std::vector<std::string>& inputs, const std::string& output,
                  const std::vector<Tensor>& operands, bool rounds_once);
Tensor cross(const Tensor& a, const Tensor& b, int axis);
/// Of order 1, 2 or infinity.
Tensor norm(const Tensor& a, double order, int axis);
Tensor average(const Tensor& a, int axis, const Tensor& weights);

}  // namespace eager
