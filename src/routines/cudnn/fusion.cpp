#include "routines/cudnn/fusion.hpp"

#include <array>

#include "core/dtype.hpp"
#include "graph/layout.hpp"

namespace ingot::routines {

CudnnFusion::Tensor CudnnFusion::stored(const Shape& extents, Dtype dtype, const Storage& storage) {
  return describe(extents, dtype, storage, Home::device);
}

CudnnFusion::Tensor CudnnFusion::scalar(Dtype dtype, int64_t id) {
  return describe({1, 1, 1, 1}, dtype, {id}, Home::host);
}

CudnnFusion::Tensor CudnnFusion::temporary(const Shape& extents, Dtype dtype,
                                           const Shape& strides) {
  return describe(extents, dtype, {next_id_++, strides}, Home::none);
}

CudnnFusion::Tensor CudnnFusion::map(Cudnn::Pointwise mode, std::initializer_list<Tensor> inputs,
                                     std::optional<Tensor> result) {
  if (!result) result = temporary(inputs.begin()->extents);
  Descriptor settings(cudnn_, Cudnn::Kind::pointwise);
  add_pointwise(settings.set(Cudnn::Attribute::pointwise_mode, mode), inputs, *result);
  return *result;
}

CudnnFusion::Tensor CudnnFusion::map(Cudnn::Pointwise mode, std::initializer_list<Tensor> inputs,
                                     Dtype dtype) {
  return map(mode, inputs, temporary(inputs.begin()->extents, dtype));
}

CudnnFusion::Tensor CudnnFusion::index(const Tensor& model, int64_t axis) {
  Tensor result = temporary(model.extents, int32);
  Descriptor settings(cudnn_, Cudnn::Kind::pointwise);
  settings.set(Cudnn::Attribute::pointwise_mode, Cudnn::Pointwise::index)
      .set(Cudnn::Attribute::pointwise_axis, axis);
  add_pointwise(settings, {model}, result);
  return result;
}

CudnnFusion::Tensor CudnnFusion::multiply(const Tensor& a, const Tensor& b, const Lengths& lengths,
                                          std::optional<Tensor> result) {
  using enum Cudnn::Attribute;
  Shape extents = a.extents;
  extents[-1] = b.extents[-1];
  if (!result) result = temporary(extents);
  Descriptor settings(cudnn_, Cudnn::Kind::product);
  settings.set(product_compute_type, Cudnn::DataType::f32);
  Descriptor& operation = add_operation(Cudnn::Kind::product_operation, product_settings, settings);
  operation.set(product_first, *a.descriptor)
      .set(product_second, *b.descriptor)
      .set(product_result, *result->descriptor);
  if (lengths.rows) operation.set(product_rows, *lengths.rows->descriptor);
  if (lengths.columns) operation.set(product_columns, *lengths.columns->descriptor);
  if (lengths.depth) operation.set(product_depth, *lengths.depth->descriptor);
  operation.finalize();
  return *result;
}

CudnnFusion::Tensor CudnnFusion::reduce(Cudnn::Reduction mode, const Tensor& input,
                                        std::optional<Tensor> result) {
  using enum Cudnn::Attribute;
  Shape extents = input.extents;
  extents[-1] = 1;
  if (!result) result = temporary(extents);
  Descriptor settings(cudnn_, Cudnn::Kind::reduction);
  settings.set(reduction_mode, mode).set(reduction_compute_type, Cudnn::DataType::f32);
  add_operation(Cudnn::Kind::reduction_operation, reduction_settings, settings)
      .set(reduction_input, *input.descriptor)
      .set(reduction_result, *result->descriptor)
      .finalize();
  return *result;
}

CudnnFusion::Tensor CudnnFusion::transpose(const Tensor& input, Dtype dtype) {
  Tensor result = temporary(transposed(input.extents), dtype, transposed(input.strides));
  operations_.emplace_back(cudnn_, Cudnn::Kind::reshape_operation)
      .set(Cudnn::Attribute::reshape_input, *input.descriptor)
      .set(Cudnn::Attribute::reshape_result, *result.descriptor)
      .finalize();
  return result;
}

CudnnFusion::Tensor CudnnFusion::describe(const Shape& extents, Dtype dtype, const Storage& storage,
                                          Home home) {
  using enum Cudnn::Attribute;
  const Shape strides =
      storage.strides.size() > 0 ? storage.strides : graph::Layout::row_major(extents).strides;
  Descriptor& made = parts_.emplace_back(cudnn_, Cudnn::Kind::tensor);
  made.set(tensor_id, storage.id)
      .set(tensor_data_type, cudnn_type(dtype))
      .set(tensor_extents, extents)
      .set(tensor_strides, strides)
      .set(tensor_alignment, storage.alignment)
      .set(tensor_is_virtual, home == Home::none)
      .set(tensor_is_by_value, home == Home::host);
  if (storage.batch_offsets) made.set(tensor_batch_offsets, *storage.batch_offsets->descriptor);
  if (home != Home::none) ids_.push_back(storage.id);
  return {&made.finalize(), extents, strides, dtype};
}

/// Indices are compared and added exactly, and all else is computed in float32.
void CudnnFusion::add_pointwise(Descriptor& settings, std::initializer_list<Tensor> inputs,
                                const Tensor& result) {
  using enum Cudnn::Attribute;
  settings.set(pointwise_compute_type,
               cudnn_type(is_floating(result.dtype) ? float32 : result.dtype));
  Descriptor& operation =
      add_operation(Cudnn::Kind::pointwise_operation, pointwise_settings, settings);
  constexpr std::array places{pointwise_first, pointwise_second, pointwise_third};
  for (size_t index = 0; const Tensor& input : inputs) {
    operation.set(places[index++], *input.descriptor);
  }
  operation.set(pointwise_result, *result.descriptor).finalize();
}

Descriptor& CudnnFusion::add_operation(Cudnn::Kind kind, Cudnn::Attribute attribute,
                                       Descriptor& settings) {
  const Descriptor& kept = parts_.emplace_back(std::move(settings));
  return operations_.emplace_back(cudnn_, kind).set(attribute, kept.finalize());
}

}  // namespace ingot::routines
