// The edges of a histogram's bins along one axis, with the values that NumPy gives them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/data_error.hpp"
#include "ingot/order.hpp"

namespace ingot::ops {

/// What differs between the functions that take Bins.
struct BinRules {
  std::string_view operation;
  /// Whether equal bins over a given range have float64 edges, even among narrower floats.
  bool widens_range;
  DataError falling_edges;
  DataError bad_range;
};

class BinEdges {
 public:
  /// For the real `elements`, which are not weak.
  BinEdges(const BinRules& rules, const Bins& bins, const Array& elements);

  /// Those of equal bins are finite and span some range even if the elements do not, so that no
  /// kernel goes astray. checked() says so instead.
  const Array& values() const { return values_; }
  int64_t bins() const { return values_.size() - 1; }

  /// `result`, which raises if the data gave no proper edges.
  Array checked(const Array& result) const;

  /// For each of `elements`, 1 more than its bin. It is 0 below the bins, and `bins() + 1` above
  /// them or for NaN.
  Array slots(const Array& elements) const;

 private:
  void take_given(const Array& edges, const Array& elements);
  void divide_range(int64_t count, double low, double high, Dtype dtype, Device device);
  void divide_span(int64_t count, const Array& elements, Dtype dtype);

  std::string_view operation_;
  DataError error_;
  Array values_;
  /// A 0-d flag, unless the host has checked the edges.
  std::optional<Array> are_bad_;
};

}  // namespace ingot::ops
