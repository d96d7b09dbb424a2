// Builds a graph of products, reductions and pointwise operations for cuDNN to fuse. It throws
// DeviceError at whatever cuDNN does not support.
#pragma once

#include <deque>
#include <initializer_list>
#include <optional>

#include "routines/cudnn/descriptor.hpp"

namespace ingot::routines {

class CudnnFusion {
 public:
  struct Tensor {
    const Descriptor* descriptor;
    Shape extents;
    Shape strides;
    Dtype dtype;
  };

  struct Storage {
    /// From 1 to 999. The graph's own tensors have higher ones.
    int64_t id;
    /// Row-major if there are none.
    Shape strides = {};
    int64_t alignment = 16;
    /// Where each index of the first axis starts, in place of its stride.
    std::optional<Tensor> batch_offsets = {};
  };

  /// For each of a batch, how much of a product there is. The tensors' extents are then bounds.
  struct Lengths {
    std::optional<Tensor> rows;
    std::optional<Tensor> columns;
    std::optional<Tensor> depth;
  };

  explicit CudnnFusion(const Cudnn& cudnn) : cudnn_(cudnn) {}

  /// An input or an output, in the device's memory.
  Tensor stored(const Shape& extents, Dtype dtype, const Storage& storage);
  /// A number in the host's memory.
  Tensor scalar(Dtype dtype, int64_t id);
  /// A value between two operations.
  Tensor temporary(const Shape& extents, Dtype dtype = float32, const Shape& strides = {});

  // Each gives its `result`, which by default is a temporary of float32.

  Tensor map(Cudnn::Pointwise mode, std::initializer_list<Tensor> inputs,
             std::optional<Tensor> result = {});
  /// The same, for a temporary of another dtype.
  Tensor map(Cudnn::Pointwise mode, std::initializer_list<Tensor> inputs, Dtype dtype);
  Tensor multiply(const Tensor& a, const Tensor& b, const Lengths& lengths,
                  std::optional<Tensor> result = {});
  /// By default, along the last axis.
  Tensor reduce(Cudnn::Reduction mode, const Tensor& input, std::optional<Tensor> result = {});

  /// The index along `axis` of each element of `model`, as int32.
  Tensor index(const Tensor& model, int64_t axis);
  /// With the last two axes swapped.
  Tensor transpose(const Tensor& input, Dtype dtype);

  const std::vector<Descriptor>& operations() const { return operations_; }
  /// Of the stored tensors and the scalars.
  const std::vector<int64_t>& ids() const { return ids_; }

 private:
  enum class Home : uint8_t { device, host, none };

  Tensor describe(const Shape& extents, Dtype dtype, const Storage& storage, Home home);
  /// It takes over the `settings`, which become that attribute.
  Descriptor& add_operation(Cudnn::Kind kind, Cudnn::Attribute attribute, Descriptor& settings);
  void add_pointwise(Descriptor& settings, std::initializer_list<Tensor> inputs,
                     const Tensor& result);

  const Cudnn& cudnn_;
  int64_t next_id_ = 1000;
  std::vector<int64_t> ids_;
  std::vector<Descriptor> operations_;
  /// What the operations refer to.
  std::deque<Descriptor> parts_;
};

/// `shape` with its last two axes swapped.
inline Shape transposed(Shape shape) {
  std::swap(shape[-1], shape[-2]);
  return shape;
}

}  // namespace ingot::routines
