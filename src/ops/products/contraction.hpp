// What every product comes down to: multiply two arrays whose axes have labels, and sum over some.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ingot/array.hpp"

namespace ingot::ops {

/// Axes with one label go together. They have one extent, or broadcast from 1. A string holds a
/// few labels with no allocation, which would be most of the cost of recording a product.
using Labels = std::u8string;
using Label = Labels::value_type;
inline constexpr int label_count = 64;

struct Factor {
  Array array;
  /// One for each axis, all different.
  Labels labels;
};

/// `first`, `first + 1`, and so on.
Labels consecutive_labels(int first, int count);

/// A view with the axes in the order of `labels`, and an axis of extent 1 for a label that it
/// lacks. The axes that are left out have extent 1.
Array arranged(const Factor& factor, const Labels& labels);

/// With the axis `label` cut short at `extent`, or padded to it with zeros. If that is a change,
/// the axes come in the order that they have in memory.
Factor resized(const Factor& factor, int label, int64_t extent);

/// Sums over the labels that are not in `kept`. Sums of 16-bit floats stay in float32.
Factor summed(std::string_view operation, const Factor& factor, const Labels& kept);

struct Contraction {
  /// Names the caller in errors.
  std::string_view operation;
  /// What the factors are cast to. It is the result's too, unless the result is wide.
  Dtype dtype;
  /// Whether a product of 16-bit floats stays in float32.
  bool is_wide = false;
  /// Whether what is recorded next under FastMath may skip the product's rounding, even if the
  /// product is not recorded under FastMath itself.
  bool allows_epilogue = false;
  /// Whether the result is a factor of another contraction in `dtype`. Then 16-bit floats are
  /// rounded only on their way into and out of a library.
  bool is_a_step = false;
  /// An element for each along the result's last axis. It is cast to the result's dtype, and added
  /// to the sums before they are rounded.
  std::optional<Array> bias = {};

  /// The same with the `result` that a user asked for, or a TypeError.
  Contraction giving(std::optional<Dtype> result) const;
};

/// A fresh array with the axes `kept`, summed over every other label. The caller has checked that
/// the extents of each label broadcast.
Array contract(const Contraction& how, const Factor& a, const Factor& b, const Labels& kept);

}  // namespace ingot::ops
